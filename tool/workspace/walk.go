package workspace

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/tool"
)

// entry is something that a walk has found.
type entry struct {
	dir  *os.Root // that holds it
	name string
	path string // from the root
	kind fs.FileMode
}

// label is the entry's path, quoted if it could pass for several lines of output.
func (e entry) label() string {
	if strings.ContainsFunc(e.path, unicode.IsControl) {
		return strconv.Quote(e.path)
	}
	return e.path
}

// walker visits what policy lets it read, in order of name. It follows no link.
type walker struct {
	root  *root
	visit func(entry) (more bool)
	// unread counts what policy allows, but could not be read.
	unread int
	done   bool
}

// walk visits p if it is a file, and else what is in it, down to depth.
func (w *walker) walk(ctx context.Context, p place, depth int) error {
	dir, name, err := p.openParent(false)
	if err != nil {
		return err
	}
	defer dir.Close()
	info, err := dir.Lstat(name)
	if err != nil {
		return err
	}
	w.root = p.root
	top := entry{dir, name, strings.Join(p.parts, "/"), info.Mode().Type()}
	if !info.IsDir() {
		w.done = !w.visit(top)
		return nil
	}
	if err := w.descend(ctx, top, depth); err != nil {
		return err
	}
	return ctx.Err()
}

func (w *walker) descend(ctx context.Context, folder entry, depth int) error {
	dir, err := openFolder(folder.dir, folder.name)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := namesIn(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if w.done || ctx.Err() != nil {
			break
		}
		info, err := dir.Lstat(name)
		if err != nil {
			continue // it has gone meanwhile
		}
		e := entry{dir, name, strings.TrimPrefix(folder.path+"/"+name, "/"), info.Mode().Type()}
		permitted := harness.Permits(ctx, w.root.ID+"/"+e.path, tool.Read)
		w.done = permitted && !w.visit(e)
		// A folder that is denied may hold something that is not.
		if info.IsDir() && !w.done && depth > 1 && name != ".git" && w.descend(ctx, e, depth-1) != nil && permitted {
			w.unread++
		}
	}
	return nil
}

func namesIn(dir *os.Root) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// conclude returns the page with what the model must know of its gaps.
func (w *walker) conclude(out *page, ifEmpty, ifFull string) string {
	if out.text.Len() == 0 {
		out.note("%s", ifEmpty)
	}
	if w.done {
		out.note("%s", ifFull)
	}
	if w.unread > 0 {
		out.note("Left out as too large or unreadable: %d.", w.unread)
	}
	return out.text.String()
}
