package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/agentmesh/agentmesh/tool"
)

type editArgs struct {
	Root string `json:"root,omitempty"`
	Path string `json:"path" jsonschema_description:"Relative to the root"`
	Old  string `json:"old" jsonschema:"minLength=1" jsonschema_description:"The exact text to replace"`
	New  string `json:"new"`
	All  bool   `json:"all,omitempty" jsonschema_description:"Replace every occurrence"`
}

func (a editArgs) where() (root, path string) { return a.Root, a.Path }

func (w *Workspace) editTool() tool.Tool {
	return w.newTool("edit_file", "Replaces text in a file. The old text must occur exactly once, unless all is set.", tool.Read|tool.Write, w.edit)
}

func (w *Workspace) edit(_ context.Context, p place, in editArgs) (tool.Result, error) {
	dir, name, err := p.openParent(false)
	if err != nil {
		return tool.Result{}, err
	}
	defer dir.Close()
	defer p.lock()()
	content, err := w.load(dir, name)
	if err != nil {
		return tool.Result{}, err
	}
	content, count, err := substitute(content, in, w.maxFile)
	if err == nil {
		err = replace(dir, name, content)
	}
	if err != nil {
		return tool.Result{}, err
	}
	return written(p, content, fmt.Sprintf("Edited %s. Replacements: %d.", p.resource(), count)), nil
}

var crlf, lf = []byte("\r\n"), []byte("\n")

// substitute matches against the text as read_file shows it, with CRLF as LF, and
// leaves every byte outside the matches as it was.
func substitute(content []byte, in editArgs, limit int) (edited []byte, count int, err error) {
	shown := bytes.ReplaceAll(content, crlf, lf)
	old, fresh := bytes.ReplaceAll([]byte(in.Old), crlf, lf), bytes.ReplaceAll([]byte(in.New), crlf, lf)
	if end := bytes.IndexByte(content, '\n'); end > 0 && content[end-1] == '\r' {
		fresh = bytes.ReplaceAll(fresh, lf, crlf)
	}
	switch first := bytes.Index(shown, old); {
	case first < 0:
		return nil, 0, errors.New("the old text is not in it; read the file, and copy the text exactly")
	case !in.All && bytes.Contains(shown[first+1:], old):
		return nil, 0, errors.New("the old text is in it more than once; include more of the text around it, or set all")
	}

	// take moves past n bytes of what is shown, and returns them as they are stored.
	take := func(n int) (stored []byte) {
		end := n
		if len(content) > len(shown) { // a CRLF is still to come
			end = 0
			for range n {
				if content[end] == '\r' && bytes.HasPrefix(content[end:], crlf) {
					end++
				}
				end++
			}
		}
		stored, content, shown = content[:end], content[end:], shown[n:]
		return stored
	}
	edited = make([]byte, 0, len(content)+len(fresh))
	for at := bytes.Index(shown, old); at >= 0 && len(edited) <= limit; at = bytes.Index(shown, old) {
		edited = append(append(edited, take(at)...), fresh...)
		take(len(old))
		count++
	}
	if len(edited)+len(content) > limit {
		return nil, 0, tooLarge(limit)
	}
	return append(edited, content...), count, nil
}
