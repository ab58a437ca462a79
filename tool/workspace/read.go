package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/agentmesh/agentmesh/tool"
)

type readArgs struct {
	Root   string `json:"root,omitempty"`
	Path   string `json:"path" jsonschema_description:"Relative to the root"`
	Offset int    `json:"offset,omitempty" jsonschema:"minimum=0" jsonschema_description:"The first line to read, counting from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"minimum=0" jsonschema_description:"The most lines to read"`
}

func (a readArgs) where() (root, path string) { return a.Root, a.Path }

func (w *Workspace) readTool() tool.Tool {
	return w.newTool("read_file", "Reads a text file. A long one comes in parts.", tool.Read, w.read, tool.Idempotent())
}

func (w *Workspace) read(ctx context.Context, p place, in readArgs) (string, error) {
	dir, name, err := p.openParent(false)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	file, _, err := openRegular(dir, name)
	if err != nil {
		return "", err
	}
	defer file.Close()

	text := bufio.NewReaderSize(file, sniffBytes)
	start, _ := text.Peek(sniffBytes) // an error comes again on reading
	if isBinary(start) {
		return "", errBinary
	}
	if bytes.HasPrefix(start, []byte(bom)) {
		_, _ = text.Discard(len(bom)) // it is in the buffer
	}

	out, first := w.newPage(), max(in.Offset, 1)
	var line []byte
	for n := 1; ; n++ {
		line, err = nextLine(ctx, text, line[:0], w.maxOutput)
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return "[The file is empty.]", nil
		case errors.Is(err, io.EOF) && n <= first:
			return "", fmt.Errorf("it ends at line %d", n-1)
		case errors.Is(err, io.EOF):
			return out.text.String(), nil
		case err != nil:
			return "", err
		case n < first:
		case in.Limit > 0 && n-first == in.Limit || !out.add(string(line)):
			out.note("Lines %d to %d. There is more: continue with offset %d.", first, n-1, n)
			return out.text.String(), nil
		}
	}
}

// nextLine appends to line about the first keep bytes of the next line, with
// CRLF as LF. However long the line is, it takes no more memory than that.
func nextLine(ctx context.Context, text *bufio.Reader, line []byte, keep int) ([]byte, error) {
	for ctx.Err() == nil {
		piece, err := text.ReadSlice('\n')
		if len(line) < keep {
			line = append(line, piece...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if bare, crlf := bytes.CutSuffix(line, []byte("\r\n")); crlf {
			return append(bare, '\n'), nil
		}
		if errors.Is(err, io.EOF) && len(line) > 0 {
			return line, nil
		}
		return line, err
	}
	return nil, ctx.Err()
}
