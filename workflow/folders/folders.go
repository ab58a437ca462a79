// Package folders lets workflow files name workspace roots, within folders that the
// host grants.
//
//	grant := &folders.Grant{Read: []string{"/srv/evidence"}, Write: []string{"/srv/reports"}}
//	defer grant.Close()
//	w, err := workflow.LoadFile(path, workflow.Host{Chat: chat, OpenWorkspace: grant.Open})
package folders

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/shell"
	"github.com/agentmesh/agentmesh/tool/workspace"
	"github.com/agentmesh/agentmesh/workflow"
)

// Grant is the most that the workspace of a file may have. The zero value grants nothing.
type Grant struct {
	// Read and Write are folders, each with all that is below it. Links are followed
	// before a root is compared with them. What may be written may be read.
	Read, Write []string
	// Shell, if set, adds the tool run_command in such a sandbox.
	Shell *shell.Config

	mu     sync.Mutex
	opened []*workspace.Workspace
}

// Open is for workflow.Host.OpenWorkspace. It returns the tools of package workspace
// for the roots, which stay open until [Grant.Close].
func (g *Grant) Open(asked workflow.Workspace) ([]tool.Tool, error) {
	cfg := workspace.Config{DefaultRoot: asked.DefaultRoot}
	for _, r := range asked.Roots {
		cfg.Roots = append(cfg.Roots, workspace.Root{ID: r.ID, Path: r.Path, Access: workspace.Access(r.Access)})
	}
	ws, err := workspace.Open(cfg)
	if err != nil {
		return nil, err
	}
	tools, err := g.tools(ws)
	if err != nil {
		return nil, errors.Join(err, ws.Close())
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opened = append(g.opened, ws)
	return tools, nil
}

func (g *Grant) tools(ws *workspace.Workspace) ([]tool.Tool, error) {
	for _, r := range ws.Roots() {
		switch {
		case slices.ContainsFunc(g.Write, r.Within):
		case r.Access == workspace.ReadWrite:
			return nil, fmt.Errorf("root %q: writing to %s is %w", r.ID, r.Path, workflow.ErrNotGranted)
		case !slices.ContainsFunc(g.Read, r.Within):
			return nil, fmt.Errorf("root %q: reading %s is %w", r.ID, r.Path, workflow.ErrNotGranted)
		}
	}
	if g.Shell == nil {
		return ws.Tools(), nil
	}
	sandbox, err := shell.New(context.Background(), ws, *g.Shell)
	if err != nil {
		return nil, err
	}
	return append(ws.Tools(), sandbox.Tool()), nil
}

// Close releases every workspace that has been opened.
func (g *Grant) Close() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, ws := range g.opened {
		err = errors.Join(err, ws.Close())
	}
	g.opened = nil
	return err
}
