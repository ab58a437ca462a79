package mesh

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/storable"
)

// The data of this package's entries. Their JSON is stored, and so cannot change
// without a migration.
type (
	// begun is that of journal.KindBegin.
	begun struct {
		storedState
		Exit  string         `json:"exit"`
		Shape storable.Shape `json:"shape"`
	}
	// finished is that of journal.KindNode: a node or an item that gave an output,
	// or failed in a way that the run got past.
	finished struct {
		storedState
		Node  string          `json:"node,omitempty"`
		Exit  string          `json:"exit,omitempty"`
		Value json.RawMessage `json:"value,omitempty"`
		Err   *journal.Error  `json:"error,omitempty"`
		// Inner are the failures that were tolerated within it.
		Inner []storedFailure `json:"inner,omitempty"`
	}
	// routed is that of journal.KindRoute.
	routed struct {
		Node    string   `json:"node"`
		Targets []string `json:"targets"`
	}
	storedFailure struct {
		Node        string         `json:"node"`
		Path        string         `json:"path"`
		Err         *journal.Error `json:"error"`
		Skipped     bool           `json:"skipped,omitempty"`
		RecoveredBy string         `json:"recovered_by,omitempty"`
	}
)

func storeFailures(slot *journal.Slot, failures []Failure) (stored []storedFailure) {
	for _, f := range failures {
		stored = append(stored, storedFailure{f.Node, f.Path, slot.ErrorOf(f.Err), f.Skipped, f.RecoveredBy})
	}
	return stored
}

func recallFailures(stored []storedFailure) (failures []Failure) {
	for _, f := range stored {
		failures = append(failures, Failure{Node: f.Node, Path: f.Path, Err: f.Err.Err(), Skipped: f.Skipped, RecoveredBy: f.RecoveredBy})
	}
	return failures
}

// replay returns what came of the node or item in slot, or nil if it has to run.
func replay(ctx context.Context, slot *journal.Slot) (*finished, error) {
	if slot.Last(journal.KindNode) == nil {
		return nil, cmp.Or(slot.Astray(ctx), engine.From(ctx).HandedOver())
	}
	engine.From(ctx).MarkReplayed()
	return recorded(ctx, slot)
}

// recorded returns what slot has of that, or nil, and gives the work around it what it spent and tolerated.
func recorded(ctx context.Context, slot *journal.Slot) (*finished, error) {
	e := slot.Last(journal.KindNode)
	if e == nil {
		return nil, nil
	}
	done, err := e.Decode[finished]()
	slot.RecallAll(ctx)
	frameOf(ctx).add(nil, recallFailures(done.Inner))
	return &done, err
}

// tryDurably gives even a node with no options a slot for its attempt, so that it
// still finds its calls after it has been given some.
func (p *policy) tryDurably(ctx context.Context, work func(context.Context) error) error {
	if p == nil {
		ctx = attemptSlot(ctx, 1).Within(ctx)
	}
	return p.try(ctx, func(ctx context.Context) error {
		if err := work(ctx); err != nil {
			return err
		}
		return journal.From(ctx).CaughtUp(ctx)
	})
}

// record does the work of a node or an item in slot, and commits what came of it.
// describe adds the output. A failure is recorded only if it will be tolerated: one
// that stops the run is tried again if that is resumed.
func record(ctx context.Context, slot *journal.Slot, p *policy, work func(context.Context) error, describe func(*finished) error) error {
	f := &frame{attempt: true}
	f.open(slot.Within(ctx))
	err := p.tryDurably(f, work)
	inner := f.tolerated()
	f.commit(inner)

	switch {
	case err != nil && (p.mode() == Stop || !journal.Final(ctx, err)):
		return err
	case ctx.Err() != nil && slot.WasInterrupted():
		return context.Cause(ctx) // it made do without a call that the resume can make
	}
	done := finished{Err: slot.ErrorOf(err)}
	done.Inner = storeFailures(slot, inner)
	if unfit := describe(&done); unfit != nil {
		return unfit
	}
	if lost := slot.Commit(journal.KindNode, done); lost != nil {
		return lost
	}
	return err
}
