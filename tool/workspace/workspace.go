// Package workspace gives a model tools for the files in folders that you name:
// read_file, write_file, edit_file, list_files and search_files.
//
// [Open] takes the folders, called roots, each either [ReadOnly] or [ReadWrite],
// and [Workspace.Tools] returns the tools. No path or symbolic link leads out of
// a root, and the model never learns where a root is on the host.
//
// A policy can narrow this further. It knows a file as "<root>/<path>" with its
// links resolved, so "repo/src/**" means the files that really are below src.
//
// To run commands on the same roots, see package shell.
package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/tool"
)

// Workspace is a set of open roots. It is safe for concurrent use.
type Workspace struct {
	roots              []*root // the default one first
	maxOutput, maxFile int
}

type root struct {
	Root
	dir *os.Root
}

// Open checks cfg and opens its roots. Close the workspace when done.
func Open(cfg Config) (*Workspace, error) {
	if err := cfg.validate(); err != nil {
		return nil, fmt.Errorf("workspace: %w", err)
	}
	w := &Workspace{maxOutput: cmp.Or(cfg.MaxOutputBytes, defaultMaxOutput), maxFile: cmp.Or(cfg.MaxFileBytes, defaultMaxFile)}
	for _, r := range cfg.Roots {
		if err := w.add(r, r.ID == cfg.DefaultRoot); err != nil {
			return nil, errors.Join(fmt.Errorf("workspace: root %q: %w", r.ID, err), w.Close())
		}
	}
	return w, nil
}

func (w *Workspace) add(r Root, first bool) (err error) {
	if r.Path, err = filepath.Abs(r.Path); err != nil {
		return err
	}
	if r.Path, err = filepath.EvalSymlinks(r.Path); err != nil {
		return err
	}
	if info, err := os.Stat(r.Path); err != nil || !info.IsDir() {
		return cmp.Or(err, fmt.Errorf("%s is not a folder", r.Path))
	}
	for _, other := range w.roots {
		if encloses(r.Path, other.Path) || encloses(other.Path, r.Path) {
			return fmt.Errorf("%s overlaps root %q at %s; a file may be in one root only", r.Path, other.ID, other.Path)
		}
	}
	dir, err := os.OpenRoot(r.Path)
	if err != nil {
		return err
	}
	at := len(w.roots)
	if first {
		at = 0
	}
	w.roots = slices.Insert(w.roots, at, &root{r, dir})
	return nil
}

// Within reports whether r is folder or lies below it. Its path must be free of links,
// as those of [Workspace.Roots] are.
func (r Root) Within(folder string) bool { return encloses(folder, r.Path) }

// encloses compares folders, not names, of which a folder has several if its file
// system ignores case or it is mounted twice.
func encloses(outer, inner string) bool {
	want, _ := os.Stat(outer) // SameFile takes nil to match nothing
	for {
		if info, err := os.Stat(inner); err == nil && os.SameFile(want, info) {
			return true
		}
		parent := filepath.Dir(inner)
		if parent == inner {
			return false
		}
		inner = parent
	}
}

// Close releases the roots. The file tools fail from then on.
func (w *Workspace) Close() (err error) {
	for _, r := range w.roots {
		err = errors.Join(err, r.dir.Close())
	}
	return err
}

// Roots returns the roots, the default one first. Their paths are absolute and
// free of links.
func (w *Workspace) Roots() []Root {
	roots := make([]Root, len(w.roots))
	for i, r := range w.roots {
		roots[i] = r.Root
	}
	return roots
}

// Tools returns read_file, list_files and search_files and, if any root can be
// written to, write_file and edit_file.
func (w *Workspace) Tools() []tool.Tool {
	tools := []tool.Tool{w.readTool(), w.listTool(), w.searchTool()}
	if slices.ContainsFunc(w.roots, func(r *root) bool { return r.Access == ReadWrite }) {
		tools = append(tools, w.writeTool(), w.editTool())
	}
	return tools
}

func (w *Workspace) describeRoots() string {
	names := make([]string, len(w.roots))
	for i, r := range w.roots {
		if names[i] = r.ID; r.Access == ReadOnly {
			names[i] += " (read-only)"
		}
	}
	return fmt.Sprintf("The roots are: %s. The default is %s.", strings.Join(names, ", "), w.roots[0].ID)
}
