package journal

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
)

// Rules is what governed a run as it began.
type Rules struct {
	Subject string `json:"subject,omitempty"`
	// Harness is in the harness's own form.
	Harness json.RawMessage `json:"harness,omitempty"`
	// Spread is as in [Journal].
	Spread bool `json:"spread,omitempty"`
}

// guard is the harness's part in durable runs.
type guard interface {
	// Snapshot, if spread is set, also has the budgets of ctx kept in the store from now on.
	Snapshot(ctx context.Context, j *Journal, spread bool) (Rules, error)
	// Absorb charges calls of another process to the budgets that were set outside the run.
	Absorb(calls []*Call)
	// Outlast keeps the budgets that Snapshot has stored beyond the run, which may spend more than they absorb.
	Outlast(ctx context.Context) error
	// Recall charges replayed calls to the budgets that were set inside the run.
	Recall(calls []*Call)
}

func guardOf(ctx context.Context) guard {
	g, _ := ctx.Value(ctxkey.Guard{}).(guard)
	return g
}

func (j *Journal) snapshot(ctx context.Context, spread bool) (Rules, error) {
	if g := guardOf(ctx); g != nil {
		return g.Snapshot(ctx, j, spread)
	}
	return Rules{}, nil
}

var errNoHarness = errors.New("the run is under an identity, a policy or a budget, and this program does not import package harness")

// Govern puts stored rules, with what has been spent under them, into a context.
// Package harness sets it: mesh, which resumes runs, is below that one.
var Govern func(ctx context.Context, j *Journal, stored json.RawMessage) (context.Context, context.CancelFunc, error)

// Rules returns those that the run began with.
func (j *Journal) Rules() (Rules, error) {
	first := slices.IndexFunc(j.Root.entries, func(e *Entry) bool { return e.Kind == KindSession })
	if first < 0 {
		return Rules{}, errors.New("the run has no journal")
	}
	return j.Root.entries[first].Decode[Rules]()
}

// Governed returns ctx under the rules that the run began with, beside its own.
func (j *Journal) Governed(ctx context.Context) (context.Context, context.CancelFunc, error) {
	rules, err := j.Rules()
	switch {
	case err != nil:
		return nil, nil, err
	case rules.Harness == nil && guardOf(ctx) == nil:
		return ctx, func() {}, nil
	case Govern == nil:
		return nil, nil, errNoHarness
	}
	return Govern(ctx, j, rules.Harness)
}

// Calls returns every call that was recorded, in order.
func (j *Journal) Calls() []*Call { return j.calls }

// Restore gives the run's scope all that the run has spent and seen, whether or
// not the replay will come by it.
func (j *Journal) Restore(scope *engine.Scope) {
	j.scope = scope
	for _, c := range j.calls {
		scope.Restore(&c.Past, nil)
	}
}

// Recall gives the scopes and budgets within the run, which the replay makes
// anew, what was spent and seen in s itself.
func (s *Slot) Recall(ctx context.Context) {
	s.recallJob(ctx)
	s.recall(ctx, slices.Clone(s.calls))
}

func (s *Slot) recallJob(ctx context.Context) {
	if s.job != nil {
		shelfOf(ctx).put(s.job)
	}
}

// RecallAll is Recall for a slot whose work will not run again.
func (s *Slot) RecallAll(ctx context.Context) {
	var calls []*Call
	s.walk(func(s *Slot) {
		s.recallJob(ctx)
		calls = append(calls, s.calls...)
	})
	s.recall(ctx, calls)
}

func (s *Slot) recall(ctx context.Context, calls []*Call) {
	if calls = inOrder(calls); len(calls) == 0 {
		return
	}
	scope := engine.From(ctx)
	for _, c := range calls {
		scope.Restore(&c.Past, s.journal.scope)
	}
	if g := guardOf(ctx); g != nil {
		g.Recall(calls)
	}
}
