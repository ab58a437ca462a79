package mesh

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/storable"
	"github.com/agentmesh/agentmesh/run"
)

// book is where a pipeline keeps its part of a durable run.
type book struct {
	slot *journal.Slot
	// keepsState is false for an inner pipeline whose state cannot be stored. Its
	// nodes run again on a resume, with their calls answered from the journal.
	keepsState bool
	// closed says that the run has completed, and is only being read.
	closed bool
	// given is the first state, where that is not stored. The node around an inner
	// pipeline makes it again, and only an undo can need it without that node.
	given *snapshot
}

// knownUndoers finds how many pipelines with undos there were as this process took the run up.
type knownUndoers struct{}

// openBook begins the pipeline's record in slot, or checks the one that is there.
func (x *execution[S]) openBook(slot *journal.Slot) (err error) {
	shape, unfit := storable.Of[S]()
	x.book = &book{slot: slot, keepsState: unfit == nil}
	x.frame.undoer = x.undoer
	engine.Shared(x.scope, knownUndoers{}, func() *int64 { return new(compiledUndoers.Load()) })
	x.frame.restore(slot)
	switch {
	case unfit != nil && x.undoer != nil:
		return fmt.Errorf("its undos need a state that a durable run can store, but %w", unfit)
	case unfit != nil:
		return nil
	}
	e, outermost := slot.Last(journal.KindBegin), slot == slot.Journal().Root
	if e != nil && outermost {
		x.first.saved, err = recall(slot.Journal(), e)
		x.first.unread = true
		return err
	}
	text, err := journal.Encode("the state", &x.state)
	if err != nil {
		return err
	}
	start := begun{Exit: x.vertices[startIndex].signature(), Shape: shape}
	if e != nil {
		start, err = e.Decode[begun]()
	} else {
		if outermost || x.undoer != nil {
			start.Whole = text
		}
		slot.Note(journal.KindBegin, start)
	}
	if x.first.saved = (&snapshot{slot.Key(), text}); start.Whole == nil {
		x.book.given = x.first.saved
	}
	return err
}

// openInnerBook finds the place of a pipeline that runs inside a durable run.
func (x *execution[S]) openInnerBook(outer *journal.Slot) error {
	var state json.RawMessage
	if _, unfit := storable.Of[S](); unfit == nil {
		state, _ = storable.Marshal(&x.state) // openBook reports a failure
	}
	slot, err := outer.Open(x.scope, "pipeline "+x.name, journal.DigestOf(state))
	if err != nil {
		return err
	}
	if err := x.undoer.mustStay(x.scope, slot); err != nil {
		return err
	}
	if x.undoer != nil && x.undoer.serial > *engine.Shared[knownUndoers, *int64](x.scope, knownUndoers{}, nil) {
		return errLateUndos
	}
	if err := x.checkRecord(slot); err != nil {
		return engine.Raise(x.scope, &run.SuspendedError{Err: err})
	}
	return x.openBook(slot)
}

// callDurably is call in a durable run.
func (x *execution[S]) callDurably(ctx context.Context, t *token[S], v *vertex[S]) error {
	name := x.vertices[t.at].name
	if v.recovery {
		name += ">" + v.name // it may stand in for several nodes at once
	}
	slot := x.book.slot.Child(name)
	done, err := v.policy.outcome(ctx, slot, slot, 1, false)
	switch {
	case err != nil:
		return err
	case done != nil && done.Err != nil:
		return done.Err.Err()
	case done != nil:
		return x.skipTo(t, v, slot)
	case x.book.closed:
		return &run.IncompatibleError{Changes: []string{fmt.Sprintf("it completed without node %q", v.name)}}
	}
	if err := x.read(t); err != nil {
		return err
	}
	if slot.IsDestination() {
		return (&place{ctx, slot, func(scope *engine.Scope, slot *journal.Slot, _ string) error {
			t.saved = nil // the owner may not have that at hand
			return x.performDurably(scope, t, v, slot)
		}}).stay()
	}
	return x.performDurably(ctx, t, v, slot)
}

// performDurably does and records the work of v, and gives t its state.
func (x *execution[S]) performDurably(ctx context.Context, t *token[S], v *vertex[S], slot *journal.Slot) (err error) {
	var next *S
	work := func(ctx context.Context) (err error) {
		next, err = x.perform(ctx, t, v)
		return err
	}
	saved := t.saved
	if x.book.keepsState {
		err = record(ctx, slot, v.policy, work, func(done *finished) (err error) {
			if done.Node, done.Exit = v.name, v.signature(); done.Err == nil {
				saved, done.storedState, err = save(slot, t.saved, next)
			}
			return err
		})
	} else {
		err = v.policy.tryDurably(slot.Within(ctx), work)
	}
	if err != nil {
		return err
	}
	t.saved = saved
	return x.advance(t, v.name, next)
}

// skipTo gives t the recorded output of v. Along a chain that is not even decoded
// until something needs it, so that a long run resumes quickly.
func (x *execution[S]) skipTo(t *token[S], v *vertex[S], slot *journal.Slot) (err error) {
	if t.saved, err = recall(slot.Journal(), slot.Last(journal.KindNode), t.saved, x.book.given); err != nil {
		return err
	}
	if t.opened == nil {
		t.unread = true
		return nil
	}
	// Both states go through JSON, or what that blurs would pass for the node's writes.
	defer engine.Recover(&err)
	text, err := journal.Encode("the state", t.state)
	if err != nil {
		return err
	}
	before, err := decode[S](&snapshot{text: text})
	if err != nil {
		return err
	}
	next, err := decode[S](t.saved)
	if err != nil {
		return err
	}
	changes, err := x.states.DiffDecoded(before, next)
	if err == nil {
		x.leaveMark(t, v.name, changes)
		t.state = next
	}
	return err
}

// read makes t.state that of the last node which was replayed.
func (x *execution[S]) read(t *token[S]) error {
	if !t.unread {
		return nil
	}
	state, err := decode[S](t.saved)
	if err == nil {
		t.state, t.unread = state, false
	}
	return err
}

// chooseDurably is choose in a durable run, which keeps to the way that it took.
func (x *execution[S]) chooseDurably(t *token[S], v *vertex[S]) ([]int, error) {
	slot := x.book.slot.Child(v.name + ">")
	if e := slot.Last(journal.KindRoute); e != nil {
		way, err := e.Decode[routed]()
		if err != nil {
			return nil, err
		}
		return v.resolve(way.Targets)
	}
	if err := x.read(t); err != nil {
		return nil, err
	}
	chosen, err := v.choose(t.state)
	if err == nil {
		slot.Note(journal.KindRoute, routed{v.name, x.names(chosen)})
	}
	return chosen, err
}
