package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool/shell"
	"github.com/agentmesh/agentmesh/workflow/folders"
)

// grants are the most that a file may do.
type grants struct {
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	Shell   bool     `json:"shell,omitempty"`
	Network bool     `json:"network,omitempty"`
	// Servers is only for saying what a file needs. A [binding] grants them.
	Servers []string `json:"mcp_servers,omitempty"`
}

// register leaves --allow-read to [reading].
func (g *grants) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&g.Write, "allow-write", nil, "let the file read and write below `DIR` (repeatable)")
	flags.BoolVar(&g.Shell, "allow-shell", false, "let the file run commands in a sandbox (Linux, with bubblewrap)")
	flags.BoolVar(&g.Network, "allow-network", false, "let commands, MCP servers with a URL and the service's own tools reach the network")
	_ = cmd.MarkFlagDirname("allow-write")
}

// forFile adds what the file has by default, and follows the links to each folder.
func (g grants) forFile(path string) (_ grants, err error) {
	if g.Read, err = realFolders(slices.Concat(g.Read, ownFolders(path))); err == nil {
		g.Write, err = realFolders(g.Write)
	}
	return g, err
}

func (g grants) ceiling() *harness.Policy {
	return &harness.Policy{Tools: []string{"**"}, Resources: []string{"**"}, Network: g.Network}
}

// folders leaves out one that has become a link since it was granted, and so leads to another.
func (g grants) folders() *folders.Grant {
	moved := func(dir string) bool { return realPath(dir) != dir }
	grant := &folders.Grant{Read: slices.DeleteFunc(slices.Clone(g.Read), moved), Write: slices.DeleteFunc(slices.Clone(g.Write), moved)}
	if g.Shell {
		grant.Shell = &shell.Config{Network: g.Network, Env: map[string]string{"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp"}}
	}
	return grant
}

// String returns the flags that give g.
func (g grants) String() string {
	var flags []string
	for _, dir := range g.Read {
		flags = append(flags, "--allow-read "+shellWord(dir))
	}
	for _, dir := range g.Write {
		flags = append(flags, "--allow-write "+shellWord(dir))
	}
	if g.Shell {
		flags = append(flags, "--allow-shell")
	}
	if g.Network {
		flags = append(flags, "--allow-network")
	}
	if len(g.Servers) > 0 {
		flags = append(flags, "--mcp-config FILE (with "+strings.Join(g.Servers, ", ")+")")
	}
	return strings.Join(flags, " ")
}

func notGranted(err error, needed grants) error {
	return failf(exitNotGranted, "%w\nIf you trust the file, give it: %v", err, needed)
}

// checkModel refuses a default model that every call would be denied.
func (g grants) checkModel(ctx context.Context, id string) error {
	_, err := harness.Complete(harness.WithPolicy(ctx, *g.ceiling()), noChat{}, &model.Request{Model: id})
	if _, denied := errors.AsType[*harness.DeniedError](err); denied {
		return failf(exitNotGranted, "the model %q searches the web, and so needs --allow-network", id)
	}
	return nil
}
