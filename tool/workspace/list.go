package workspace

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/agentmesh/agentmesh/tool"
)

type listArgs struct {
	Root      string `json:"root,omitempty"`
	Path      string `json:"path,omitempty" jsonschema_description:"A folder, relative to the root"`
	Recursive bool   `json:"recursive,omitempty" jsonschema_description:"Also list what is in its folders, except .git"`
	Skip      int    `json:"skip,omitempty" jsonschema:"minimum=0" jsonschema_description:"How many entries to leave out at the start"`
}

func (a listArgs) where() (root, path string) { return a.Root, a.Path }

func (w *Workspace) listTool() tool.Tool {
	return w.newTool("list_files", "Lists a folder. Folders end in /, and links in @.", tool.Read, w.list, tool.Idempotent())
}

var marks = map[fs.FileMode]string{fs.ModeDir: "/", fs.ModeSymlink: "@"}

func (w *Workspace) list(ctx context.Context, p place, in listArgs) (string, error) {
	depth := 1
	if in.Recursive {
		depth = maxDepth
	}
	out, seen := w.newPage(), 0
	walk := walker{visit: func(e entry) bool {
		seen++
		return seen <= in.Skip || out.add(e.label()+marks[e.kind]+"\n")
	}}
	if err := walk.walk(ctx, p, depth); err != nil {
		return "", err
	}
	return walk.conclude(out, "There is nothing to list.", fmt.Sprintf("There is more: continue with skip %d.", seen-1)), nil
}
