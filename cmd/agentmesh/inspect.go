package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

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
	// named are the folders of the files that it names.
	named []string
	// servers are the MCP servers that it names. started, if set, has those that are running.
	servers []string
	started func(name string) (workflow.Server, error)
}

// reading is the flags of every command that reads a workflow file.
type reading struct {
	types   types
	folders []string
}

func (r *reading) register(cmd *cobra.Command) {
	r.types.register(cmd)
	cmd.Flags().StringArrayVar(&r.folders, "allow-read", nil, "let the file read below `DIR`, as it may below its own and the working folder (repeatable)")
	_ = cmd.MarkFlagDirname("allow-read")
}

// inspect loads a file, which can name others only where it may read.
func (r *reading) inspect(path string) (*inspection, error) {
	readable, err := realFolders(slices.Concat(r.folders, ownFolders(path)))
	if err != nil {
		return nil, err
	}
	var named []string
	check := func(name string) error {
		dir := filepath.Dir(realPath(name))
		if named = append(named, dir); !within(readable, dir) {
			return fmt.Errorf("reading %s is %w", name, workflow.ErrNotGranted)
		}
		return nil
	}
	file, err := inspect(r.types, func(host workflow.Host) (*workflow.Workflow, error) {
		host.CheckFile = check
		return workflow.LoadFile(path, host)
	})
	_, faulty := errors.AsType[*workflow.LoadError](err)
	switch missing := beyond(readable, named); {
	case err == nil:
		file.path, file.named = path, named
		return file, nil
	case errors.Is(err, syscall.EISDIR) && !faulty:
		return nil, failf(exitUsage, "%s is a folder; name the workflow file, such as %s", path, filepath.Join(path, "workflow.yaml"))
	case !faulty:
		return nil, &exitError{exitUsage, err}
	case len(missing) > 0:
		return nil, notGranted(err, grants{Read: missing})
	case errors.Is(err, workflow.ErrNoType):
		return nil, fmt.Errorf("%w\nGive the JSON Schema of each type with --type NAME=FILE", err)
	}
	return nil, err
}

func inspect(types types, load func(workflow.Host) (*workflow.Workflow, error)) (_ *inspection, err error) {
	file := &inspection{load: load}
	file.host = workflow.Host{Chat: noChat{}, Types: types.schemas(), Ceiling: grants{Network: true}.ceiling(), OpenWorkspace: file.describe, OpenServer: file.server}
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
	cfg := workspace.Config{DefaultRoot: asked.DefaultRoot}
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

// needs returns what a run from the working folder must be granted.
func (file *inspection) needs() (g grants) {
	read := slices.Clone(file.named)
	for _, root := range file.roots {
		read = append(read, realPath(root.Path))
	}
	g.Write = file.writable()
	g.Read = beyond(slices.Concat(ownFolders(file.path), g.Write), read)
	g.Shell = slices.ContainsFunc(file.Tools(), func(spec tool.Spec) bool { return spec.Name == shellTool.Spec().Name })
	g.Network = file.failsWith(func(host *workflow.Host) { host.Ceiling = nil })
	g.Servers = slices.Sorted(slices.Values(file.servers))
	return g
}

func (file *inspection) writable() (folders []string) {
	for _, root := range file.roots {
		if workspace.Access(root.Access) == workspace.ReadWrite {
			folders = append(folders, realPath(root.Path))
		}
	}
	return beyond(nil, folders)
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
