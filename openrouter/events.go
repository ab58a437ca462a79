package openrouter

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"strings"
)

// events yields the data of each server-sent event in r, up to limit bytes a line.
//
// The SSE libraries at hand scan an event anew after each read, which is quadratic
// for one that holds an image, and took a third of the time of a stream.
func events(r io.Reader, limit int) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, limit)
		lines.Split(new(lineSplitter).split)
		var data []string // nearly always one line, which is then copied only once
		for first := true; lines.Scan(); first = false {
			line := lines.Bytes()
			if first {
				line = bytes.TrimPrefix(line, []byte("\uFEFF"))
			}
			if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
				data = append(data, string(bytes.TrimPrefix(value, []byte(" "))))
			} else if len(line) == 0 && len(data) > 0 {
				if !yield(strings.Join(data, "\n"), nil) {
					return
				}
				data = data[:0]
			}
		}
		if err := lines.Err(); err != nil {
			yield("", err)
		}
	}
}

// lineSplitter splits at CR, LF or CRLF, reading each byte once. It drops a last line
// that has no end, since that may be cut off.
type lineSplitter struct {
	scanned int
	afterCR bool
}

func (s *lineSplitter) split(data []byte, _ bool) (advance int, line []byte, err error) {
	if s.afterCR && len(data) > 0 && data[0] == '\n' {
		advance = 1
	}
	rest := data[max(s.scanned, advance):]
	end := bytes.IndexByte(rest, '\n')
	if end >= 0 {
		rest = rest[:end]
	}
	if cr := bytes.IndexByte(rest, '\r'); cr >= 0 {
		end = cr
	}
	if end < 0 {
		s.scanned = len(data)
		return 0, nil, nil
	}
	end += max(s.scanned, advance)
	s.scanned, s.afterCR = 0, data[end] == '\r'
	return end + 1, data[advance:end], nil
}
