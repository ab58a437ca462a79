package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/tool/shell"
	"github.com/agentmesh/agentmesh/workflow"
	"github.com/agentmesh/agentmesh/workflow/folders"
)

// grants are the most that a file may do.
type grants struct {
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	Shell   bool     `json:"shell,omitempty"`
	Network bool     `json:"network,omitempty"`
}

func (g *grants) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&g.Read, "allow-read", nil, "let the file read below `DIR`, as it may below its own and the working folder (repeatable)")
	flags.StringArrayVar(&g.Write, "allow-write", nil, "let the file read and write below `DIR` (repeatable)")
	flags.BoolVar(&g.Shell, "allow-shell", false, "let the file run commands in a sandbox (Linux, with bubblewrap)")
	flags.BoolVar(&g.Network, "allow-network", false, "let commands and the service's own tools reach the network")
	_ = cmd.MarkFlagDirname("allow-read")
	_ = cmd.MarkFlagDirname("allow-write")
}

// forFile adds what the file has by default, and makes the folders absolute.
func (g grants) forFile(path string) (_ grants, err error) {
	if g.Read, err = absolute(slices.Concat(g.Read, []string{filepath.Dir(path), "."})); err == nil {
		g.Write, err = absolute(g.Write)
	}
	return g, err
}

func absolute(dirs []string) (all []string, _ error) {
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, failf(exitUsage, "%q cannot be granted: there is no such folder", dir)
		}
		path, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(all, path) {
			all = append(all, path)
		}
	}
	return all, nil
}

func (g grants) ceiling() *harness.Policy {
	return &harness.Policy{Tools: []string{"**"}, Resources: []string{"**"}, Network: g.Network}
}

func (g grants) folders() *folders.Grant {
	grant := &folders.Grant{Read: g.Read, Write: g.Write}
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
	return strings.Join(flags, " ")
}

// withGrantHint adds the flags that a valid file needs to the faults of loading it without them.
func withGrantHint(err error, file *inspection) error {
	if !errors.Is(err, workflow.ErrNotGranted) {
		return err
	}
	return failf(exitNotGranted, "%w\nIf you trust the file, run it with: %v", err, file.needs())
}
