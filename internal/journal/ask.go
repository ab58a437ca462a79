package journal

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// asking is the data of [KindAsked]. It holds until the run next pauses or ends.
type asking struct {
	ID string `json:"id"`
	// Harness is what governs a caller who resumes the run, and so narrows it.
	Harness json.RawMessage `json:"harness,omitempty"`
	// Watched says that the caller wants the run's events.
	Watched bool `json:"watched,omitempty"`
}

// Narrow puts the stored rules of a caller into a context. Package harness sets it.
var Narrow func(ctx context.Context, j *Journal, stored json.RawMessage) (context.Context, error)

func (j *Journal) noteAsking(scope *engine.Scope, rules Rules) {
	j.scope, j.asked = scope, &asking{ID: run.NewID(), Harness: rules.Harness, Watched: scope.Streamed()}
	j.Root.Note(KindAsked, j.asked)
}

// Ask marks a stored run as running, and lets go of it for a worker. That narrows it by what
// governs caller. The process waits for the run in scope.
func (j *Journal) Ask(caller context.Context, scope *engine.Scope, spent model.Usage) error {
	rules, err := j.snapshot(caller, true)
	if err != nil {
		return err
	}
	j.noteAsking(scope, rules)
	return j.flush(run.Batch{Progress: &run.Progress{Status: run.Running, Usage: spent}, Release: true})
}

// IsAwaited reports whether a caller may be waiting for the run in another process.
func (j *Journal) IsAwaited() bool { return j.asked != nil }

// AsAsked returns ctx under the rules of that caller.
func (j *Journal) AsAsked(ctx context.Context) (context.Context, error) {
	switch {
	case j.asked == nil || j.asked.Harness == nil:
		return ctx, nil
	case Narrow == nil:
		return nil, errNoHarness
	}
	return Narrow(ctx, j, j.asked.Harness)
}

// Refuse suspends a run that a worker has opened and cannot go on with, so that its caller learns
// why. It leaves alone one that has been finished.
func (j *Journal) Refuse(spent model.Usage, cause error, ending json.RawMessage) {
	j.Root.Note(KindSession, Rules{})
	_ = j.flush(run.Batch{ // else the next worker tries
		Progress: &run.Progress{Status: run.Suspended, Usage: spent, Error: cause.Error()},
		Entries:  []run.Entry{j.Root.entry(KindEnd, End{run.Suspended, ending})}, Release: true,
	})
}

// Answer returns how the run has ended or stopped since this process asked for it, or nil if it is
// to go on. With that, the scope and the budgets that wait for it get what it has spent and seen.
func (j *Journal) Answer(ctx context.Context) (*End, error) {
	now, err := Read(ctx, j.Store, j.RunID)
	if err != nil {
		return nil, err
	}
	for _, e := range now.Root.entries {
		if e.Kind != KindEnd || e.Seq < j.size {
			continue
		}
		end, err := e.Decode[End]()
		if err != nil {
			return nil, err
		}
		if end.Status == run.Suspended && end.Ending == nil {
			continue
		}
		j.absorb(now)
		j.answered = end.Status
		return &end, nil
	}
	return nil, nil
}

func (j *Journal) absorb(now *Journal) {
	now.Restore(j.scope)
	if g := guardOf(j.scope); g != nil {
		g.Absorb(slices.DeleteFunc(now.calls, func(c *Call) bool { return c.seq < j.size }))
	}
}

// StopWaiting ends this process's time with a run that it has asked for. Without an [Journal.Answer],
// it gives the scope and the budgets what has been spent so far.
func (j *Journal) StopWaiting(ctx context.Context) error {
	if j.answered.Ended() {
		return nil
	}
	if g := guardOf(j.scope); g != nil {
		if err := g.Outlast(ctx); err != nil {
			return err
		}
	}
	if j.answered != "" {
		return nil
	}
	now, err := Read(ctx, j.Store, j.RunID)
	if err != nil {
		return err
	}
	if j.absorb(now); !j.asked.Watched {
		return nil
	}
	return j.stopWatching(ctx)
}
