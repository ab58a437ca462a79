package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

// The kinds of evidence that the tools return. It has the exit code and, if a
// limit stopped the command, the field "limit": "time", "cpu" or "memory".
const (
	// EvidenceCommand is that of [Sandbox.Tool]. Its subject is the command.
	EvidenceCommand = "command"
	// EvidenceCheck is that of [Sandbox.Check]. Its subject is the check's name.
	EvidenceCheck = "check"
)

// maxCommandBytes is a little below what Linux takes for one argument.
const maxCommandBytes = 120 << 10

type commandArgs struct {
	Command string `json:"command" jsonschema:"minLength=1" jsonschema_description:"A script for /bin/sh"`
}

// Tool returns run_command, with which a model runs whatever it likes.
//
// A command cannot be held to part of a root, so a policy must allow "<root>/**".
// A root that it allows only for reading is mounted read-only, and one that it
// allows in part or not at all is left out. With no root left, the call is denied.
func (s *Sandbox) Tool() tool.Tool {
	effects := tool.Read | tool.Write
	if s.network {
		effects |= tool.Network
	}
	places := make([]string, len(s.roots))
	for i, r := range s.roots {
		places[i] = mountPoint(r)
	}
	description := fmt.Sprintf("Runs a shell command in a sandbox for up to %v, and returns its output and exit code. "+
		"It starts in the first of the roots that it may see: %s. Only files in the roots outlast the command.",
		s.limits.Timeout, strings.Join(places, ", "))
	return tool.New("run_command", description, s.command, tool.WithEffects(effects), tool.Touches(s.commandTouches))
}

func (s *Sandbox) command(ctx context.Context, in commandArgs) (tool.Result, error) {
	if len(in.Command) > maxCommandBytes || strings.ContainsRune(in.Command, 0) {
		return tool.Result{}, fmt.Errorf("a command has at most %d bytes, and no NUL", maxCommandBytes)
	}
	roots := s.permitted(ctx)
	if len(roots) == 0 {
		return tool.Result{}, errors.New("the policy allows no root as a whole")
	}
	j := job{[]string{"/bin/sh", "-c", "--", in.Command}, roots, s.network && harness.GrantsNetwork(ctx), s.limits}
	return s.report(ctx, j, EvidenceCommand, in.Command)
}

// commandTouches leaves out a root that policy allows only for reading. The gate
// takes all that a writing tool touches as written to, and would deny the call.
func (s *Sandbox) commandTouches(ctx context.Context, _ commandArgs) (resources []string, _ error) {
	roots := s.permitted(ctx)
	if len(roots) == 0 {
		return []string{tree(s.roots[0])}, nil // for the gate to deny, and record
	}
	for _, r := range roots {
		if harness.Permits(ctx, tree(r), tool.Write) {
			resources = append(resources, tree(r))
		}
	}
	return resources, nil
}

// permitted returns the roots with the access that the policies of ctx leave them.
func (s *Sandbox) permitted(ctx context.Context) (roots []workspace.Root) {
	for _, r := range s.roots {
		if !harness.Permits(ctx, tree(r), tool.Write) {
			r.Access = workspace.ReadOnly
		}
		if harness.Permits(ctx, tree(r), tool.Read) {
			roots = append(roots, r)
		}
	}
	return roots
}

func tree(r workspace.Root) string { return r.ID + "/**" }

// Check returns a tool of that name, without parameters, which runs one program
// in the default root. Every root is read-only to it, and it has no network. A
// policy must allow reading every root.
//
// harness.Passed(shell.EvidenceCheck, name) is satisfied if the latest run ended
// with exit code 0, and no tool has written to a root since.
func (s *Sandbox) Check(name, description, program string, args ...string) tool.Tool {
	j := job{argv: append([]string{program}, args...), limits: s.limits}
	var resources []string
	for _, r := range s.roots {
		r.Access = workspace.ReadOnly
		j.roots, resources = append(j.roots, r), append(resources, tree(r))
	}
	return tool.New(name, description,
		func(ctx context.Context, _ struct{}) (tool.Result, error) {
			return s.report(ctx, j, EvidenceCheck, name)
		},
		tool.WithEffects(tool.Read), tool.Idempotent(),
		tool.Touches(func(context.Context, struct{}) ([]string, error) { return slices.Clone(resources), nil }))
}

// report runs a job. A command that fails is a result, not an error, so that its
// evidence counts.
func (s *Sandbox) report(ctx context.Context, j job, kind, subject string) (tool.Result, error) {
	out, err := s.run(ctx, j)
	if ctx.Err() != nil {
		return tool.Result{}, ctx.Err()
	}
	if err != nil {
		// This is for the host's people: no model can mend it, and it has host paths.
		return tool.Result{}, tool.Abort(fmt.Errorf("the sandbox failed: %w", err))
	}
	evidence := run.Evidence{Kind: kind, Subject: subject, ExitCode: &out.exitCode}
	text := out.output
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if out.stopped != "" {
		evidence.Fields = map[string]string{"limit": string(out.stopped)}
		text += fmt.Sprintf("[killed at its %v]\n", out.stopped)
	}
	return tool.Result{Text: text + fmt.Sprintf("[exit code %d]", out.exitCode), Evidence: []run.Evidence{evidence}}, nil
}
