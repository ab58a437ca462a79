package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/cmd/agentmesh/internal/advice"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/workflow"
)

// statusRefused is that of a report on a run that did not begin or go on.
const statusRefused run.Status = "refused"

// maxListed is how many failures, denials or pauses stderr names. JSON has all.
const maxListed = 20

// report is what --json prints for a run.
type report struct {
	RunID    string                     `json:"run_id,omitempty"`
	Workflow string                     `json:"workflow,omitempty"`
	Status   run.Status                 `json:"status"`
	ExitCode exitCode                   `json:"exit_code"`
	Offline  bool                       `json:"offline"`
	Notice   string                     `json:"notice,omitempty"`
	Final    []string                   `json:"final"`
	Outputs  map[string]json.RawMessage `json:"outputs"`
	Failures []failure                  `json:"failures"`
	Denials  []run.Denial               `json:"denials"`
	Pauses   []harness.Pause            `json:"pauses"`
	Usage    model.Usage                `json:"usage"`
	Bill     run.Bill                   `json:"bill"`
	Error    string                     `json:"error,omitempty"`
}

type failure serve.Failure

func failuresOf(res result) []failure {
	all := make([]failure, len(res.Failures))
	for i, f := range res.Failures {
		all[i] = failure{Node: f.Node, Path: f.Path, Error: advice.ForFile(fmt.Sprint(f.Err)), Skipped: f.Skipped, RecoveredBy: f.RecoveredBy}
	}
	return all
}

func (f failure) String() string {
	switch {
	case f.Skipped:
		return f.Path + " was skipped, since a node before it failed"
	case f.RecoveredBy != "":
		return fmt.Sprintf("%s failed, and %s stood in: %s", f.Path, f.RecoveredBy, f.Error)
	}
	return f.Path + " failed: " + f.Error
}

func (s *session) newReport(ctx context.Context, res result, err error) *report {
	r := &report{
		RunID: res.RunID, ExitCode: codeOf(ctx, err), Final: []string{}, Outputs: map[string]json.RawMessage{},
		Failures: failuresOf(res), Denials: listed(res.Denials), Pauses: []harness.Pause{}, Usage: res.Usage, Bill: listed(res.Bill),
	}
	if !r.Usage.Cost.IsSet() {
		r.Usage.Cost = model.MustUSD("0")
	}
	if s.recipe != nil && s.recipe.Offline {
		r.Offline, r.Notice = true, offlineNotice
	}
	if err != nil {
		r.Error = advice.ForFile(err.Error())
	}
	return r
}

// refused gives --json a report also if the run did not begin.
func (s *session) refused(ctx context.Context, err error) error {
	if refusedInput(err) {
		err = failf(exitUsage, "%w\nThe input is the arguments after the file, --input-file, or what is piped in.", err)
	}
	if s.asJSON && !s.settled && err != nil {
		r := s.newReport(ctx, result{}, err)
		r.Status = statusRefused
		_ = s.printJSON(r) // err matters more
	}
	return err
}

// finish says how the run has ended in this process.
func (s *session) finish(ctx context.Context, res result, pauses []harness.Pause, err error) error {
	r := s.newReport(ctx, res, err)
	s.settled, r.Workflow, r.Final, r.Pauses = true, s.workflow.Name(), s.workflow.Final(), listed(pauses)
	ctx = context.WithoutCancel(ctx)
	r.Status = s.statusAfter(ctx, err)
	if err == nil && slices.ContainsFunc(res.Failures, func(f mesh.Failure) bool { return f.RecoveredBy == "" }) {
		r.ExitCode = exitPartial
	}
	// After an error, the result's state is only that of the branch that had it.
	if err != nil && s.asJSON {
		if all, unread := stateSoFar(ctx, s.pipeline, s.id); unread == nil {
			res.State = all
		}
	}
	r.Outputs = s.workflow.Values(res.State)

	// Piped text may lack its last newline, so nothing may follow it where the streams meet.
	if !s.outIsTerminal {
		s.summarize(r)
	}
	var unwritten error
	if s.asJSON {
		unwritten = s.printJSON(r)
	} else if err == nil {
		unwritten = s.print(resultText(s.workflow, res.State, s.outIsTerminal))
	}
	if s.outIsTerminal {
		s.summarize(r)
	}
	if unwritten != nil {
		return failf(exitFailed, "%w; to print the result again: %s", unwritten, s.place.command("resume", shortID(s.id)))
	}
	return &exitError{code: r.ExitCode}
}

func (s *session) statusAfter(ctx context.Context, err error) run.Status {
	switch {
	case err == nil:
		return run.Completed
	case !errors.Is(err, run.ErrSuspended):
		return run.Failed
	}
	if info, err := s.store.Run(ctx, s.id); err == nil && info.Status == run.Paused {
		return run.Paused
	}
	return run.Suspended
}

// resultText is the output of the final node or, if there are several, a section for each.
func resultText(w *workflow.Workflow, state workflow.State, indent bool) string {
	values := w.Values(state)
	text := func(node string) string {
		var indented bytes.Buffer
		if value := values[node]; indent && !bytes.HasPrefix(value, []byte(`"`)) && json.Indent(&indented, value, "", "  ") == nil {
			return indented.String()
		}
		return state.Outputs[node]
	}
	if len(w.Final()) == 1 {
		return text(w.Final()[0])
	}
	var sections []string
	for _, node := range w.Final() {
		if values[node] != nil {
			sections = append(sections, "## "+plain.Line(node)+"\n\n"+ended(text(node)))
		}
	}
	return strings.Join(sections, "\n")
}

func (s *session) summarize(r *report) {
	// The failure that ended the run is in its error.
	others := slices.DeleteFunc(slices.Clone(r.Failures), func(f failure) bool { return strings.Contains(r.Error, fmt.Sprintf("%q: %s", f.Node, f.Error)) })
	noteSome(s.console, others, func(f failure) string { return plain.Line(f.String()) })
	noteSome(s.console, r.Denials, func(d run.Denial) string { return plain.Line(fmt.Sprintf("%s was denied: %s", d.Path, d.Reason)) })
	spent, resume := r.Usage.String(), s.place.command("resume", shortID(s.id))
	if r.Offline {
		spent += " (offline, not real)"
	}
	// No line of a server's or a model's text may pass for the program's own.
	why, show := strings.ReplaceAll(r.Error, "\n", "\n  | "), s.place.command("show", shortID(s.id))
	switch {
	case r.Status == run.Completed:
		if !slices.ContainsFunc(r.Final, func(node string) bool { return r.Outputs[node] != nil }) {
			s.notef("No final node gave an output. For those of the others: %s", show)
		}
		if r.ExitCode == exitPartial {
			s.notef("Completed with failures: %s", spent)
		} else if !s.quiet {
			s.notef("Completed: %s", spent)
		}
	case r.Status == run.Paused:
		s.notef("Paused: %s", spent)
		noteSome(s.console, r.Pauses, func(p harness.Pause) string { return "\n" + describePause(p) + s.place.decisionCommands(p) })
		s.notef("Then go on with:\n  %s", resume)
	case r.Status == run.Suspended:
		if r.ExitCode != exitInterrupted {
			s.notef("agentmesh: %s", why)
		}
		s.notef("Suspended: %s\nGo on with:\n  %s", spent, resume)
	case r.ExitCode == exitBudget:
		s.notef("agentmesh: %s\nOut of budget: %s\nFor the outputs so far:\n  %s", why, spent, show)
	default:
		s.notef("agentmesh: %s\nFailed: %s\nFor the outputs so far:\n  %s\nTo try again, unless the cause is in the file or an answer, or its work was undone:\n  %s", why, spent, show, resume)
	}
}

func noteSome[T any](c *console, items []T, line func(T) string) {
	for _, item := range items[:min(len(items), maxListed)] {
		c.notef("%s", line(item))
	}
	if len(items) > maxListed {
		c.notef("and %d more, which --json lists", len(items)-maxListed)
	}
}
