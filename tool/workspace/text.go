package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const (
	bom = "\uFEFF"
	// sniffBytes is how far Git, too, looks for a NUL.
	sniffBytes = 8000
	// noteRoom is kept free on a page for the note at its end.
	noteRoom = 256
)

var (
	errBinary   = errors.New("it is a binary file, or text that is not UTF-8")
	errTooLarge = errors.New("it is too large")
)

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffBytes)], 0) >= 0 }

func tooLarge(limit int) error { return fmt.Errorf("%w: the limit is %d bytes", errTooLarge, limit) }

// load returns the whole of a text file.
func (w *Workspace) load(dir *os.Root, name string) ([]byte, error) {
	file, info, err := openRegular(dir, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > int64(w.maxFile) {
		return nil, tooLarge(w.maxFile)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, int64(w.maxFile))); err != nil {
		return nil, err
	}
	if n, _ := file.Read(make([]byte, 1)); n > 0 { // it has grown meanwhile
		return nil, tooLarge(w.maxFile)
	}
	if isBinary(data.Bytes()) {
		return nil, errBinary
	}
	return data.Bytes(), nil
}

// page is output of a limited size.
type page struct {
	text strings.Builder
	room int
}

func (w *Workspace) newPage() *page { return &page{room: w.maxOutput - noteRoom} }

// add reports whether there was room for the line. There always is for the first,
// which is cut if need be, so that paging gets past it.
func (p *page) add(line string) bool {
	line = strings.ToValidUTF8(line, "\uFFFD")
	if len(line) > p.room {
		if p.text.Len() > 0 {
			return false
		}
		line = strings.ToValidUTF8(line[:p.room], "") + " [the rest of this line is left out]\n"
	}
	p.text.WriteString(line)
	p.room -= len(line)
	return true
}

func (p *page) note(format string, args ...any) { fmt.Fprintf(&p.text, "["+format+"]\n", args...) }
