package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/shell"
	"github.com/agentmesh/agentmesh/tool/workspace"
	"github.com/agentmesh/agentmesh/workflow"
)

// shellTool is that of a sandbox with no roots, which is good only for its Spec.
var shellTool = new(shell.Sandbox).Tool()

// inspection is a workflow that has been loaded as if all were granted. It is for looking
// at, and cannot run.
type inspection struct {
	*workflow.Workflow
	load  func(workflow.Host) (*workflow.Workflow, error)
	host  workflow.Host
	path  string
	roots []workflow.Root
}

func inspectFile(path string, types types) (*inspection, error) {
	file, err := inspect(types, func(host workflow.Host) (*workflow.Workflow, error) { return workflow.LoadFile(path, host) })
	if _, faulty := errors.AsType[*workflow.LoadError](err); err != nil && !faulty {
		return nil, &exitError{exitUsage, err}
	} else if errors.Is(err, workflow.ErrNoType) {
		return nil, fmt.Errorf("%w\nGive the JSON Schema of each type with --type NAME=FILE", err)
	}
	if file != nil {
		file.path = path
	}
	return file, err
}

func inspect(types types, load func(workflow.Host) (*workflow.Workflow, error)) (_ *inspection, err error) {
	file := &inspection{load: load}
	file.host = workflow.Host{Chat: noChat{}, Types: types.schemas(), Ceiling: grants{Network: true}.ceiling(), OpenWorkspace: file.describe}
	if file.Workflow, err = load(file.host); err != nil {
		return nil, err
	}
	return file, nil
}

type noChat struct{}

func (noChat) Complete(context.Context, model.Request) (model.Response, error) {
	return model.Response{}, errNoKey
}

// describe returns the tools of a workspace like the one asked for, on empty folders that
// are gone by then.
func (file *inspection) describe(asked workflow.Workspace) ([]tool.Tool, error) {
	scratch, err := os.MkdirTemp("", "agentmesh-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	cfg := workspace.Config{DefaultRoot: asked.DefaultRootID}
	for i, root := range asked.Roots {
		for _, other := range asked.Roots[:i] {
			if below(root.Path, other.Path) || below(other.Path, root.Path) {
				return nil, fmt.Errorf("the roots %q and %q overlap; a file may be in one root only", other.ID, root.ID)
			}
		}
		path := filepath.Join(scratch, strconv.Itoa(i))
		if err := os.Mkdir(path, 0o700); err != nil {
			return nil, err
		}
		cfg.Roots = append(cfg.Roots, workspace.Root{ID: root.ID, Path: path, Access: workspace.Access(root.Access)})
	}
	ws, err := workspace.Open(cfg)
	if err != nil {
		return nil, err
	}
	defer ws.Close()
	file.roots = append(file.roots, asked.Roots...)
	return append(ws.Tools(), shellTool), nil
}

func below(outer, inner string) bool {
	rel, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(rel)
}

// realPath follows the links of a path that exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// needs returns what a run from the working folder must be granted.
func (file *inspection) needs() (g grants) {
	for _, root := range file.roots {
		path := realPath(root.Path)
		if workspace.Access(root.Access) == workspace.ReadWrite {
			g.Write = append(g.Write, path)
		} else if !below(realPath(filepath.Dir(file.path)), path) && !below(realPath("."), path) {
			g.Read = append(g.Read, path)
		}
	}
	g.Read, g.Write = slices.Compact(slices.Sorted(slices.Values(g.Read))), slices.Compact(slices.Sorted(slices.Values(g.Write)))
	g.Shell = slices.ContainsFunc(file.Tools(), func(spec tool.Spec) bool { return spec.Name == shellTool.Spec().Name })
	g.Network = file.failsWith(func(host *workflow.Host) { host.Ceiling = nil })
	return g
}

func (file *inspection) needsModel() bool {
	return file.failsWith(func(host *workflow.Host) { host.Chat = nil })
}

// failsWith asks the loader, which alone knows all the ways in which a file can need something.
func (file *inspection) failsWith(change func(*workflow.Host)) bool {
	host := file.host
	change(&host)
	export, err := file.Export()
	if err == nil {
		_, err = workflow.Load(export, host)
	}
	return err != nil
}
