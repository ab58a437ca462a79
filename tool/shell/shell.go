// Package shell gives a model tools that run commands in a sandbox.
//
// [New] makes a [Sandbox] over the roots of a workspace. [Sandbox.Tool] lets the
// model run any command there. [Sandbox.Check] runs one command of your choosing,
// such as the tests, where it can change nothing, and returns its exit code as
// evidence for a verifier.
//
// Each command gets a fresh bubblewrap sandbox. It sees the roots, at
// /workspace/<id>, the system's programs and libraries, and an empty /tmp. It has
// no variables and no network unless you give it them, keeps within its [Limits],
// and leaves no process behind.
//
// This needs Linux, bubblewrap 0.8 or later, and prlimit. Where commands cannot be
// confined, New fails with [ErrUnavailable]: nothing ever runs unconfined.
package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/agentmesh/agentmesh/tool/workspace"
)

// ErrUnavailable is matched by the error of [New] on a host where commands cannot
// be confined. The error's text has the remedy.
var ErrUnavailable = errors.New("commands cannot be confined")

// Sandbox runs commands. It is safe for concurrent use, and holds nothing that
// needs closing.
type Sandbox struct {
	roots   []workspace.Root // the default one first
	folders []folder
	env     map[string]string
	network bool
	limits  Limits
	jail    jail
}

// New returns a sandbox over the roots of ws. It starts a trial command, so that a
// host which cannot confine one is found out now.
func New(ctx context.Context, ws *workspace.Workspace, cfg Config) (*Sandbox, error) {
	if ws == nil {
		return nil, errors.New("shell: the workspace is nil")
	}
	s := &Sandbox{roots: ws.Roots(), env: maps.Clone(cfg.Env), network: cfg.Network, limits: cfg.withDefaults()}
	var err error
	s.folders, err = resolveFolders(cfg.ReadOnlyFolders, s.roots)
	if err = errors.Join(err, cfg.validate()); err != nil {
		return nil, fmt.Errorf("shell: %w", err)
	}
	if err := s.prepare(ctx); ctx.Err() != nil {
		return nil, fmt.Errorf("shell: %w", ctx.Err())
	} else if err != nil {
		return nil, fmt.Errorf("shell: %w: %w", ErrUnavailable, err)
	}
	return s, nil
}

// job is one command, and what it may reach.
type job struct {
	argv    []string
	roots   []workspace.Root // it starts in the first
	network bool
	limits  Limits
}

// outcome is what came of a job.
type outcome struct {
	output   string
	exitCode int
	// stopped names the limit for which the job was killed, if it was.
	stopped limitError
}

// limitError is why a job was killed.
type limitError string

const (
	errTime   limitError = "time"
	errCPU    limitError = "cpu"
	errMemory limitError = "memory"
)

func (l limitError) Error() string { return string(l) + " limit" }

// mountPoint is where a command finds a root.
func mountPoint(r workspace.Root) string { return "/workspace/" + r.ID }
