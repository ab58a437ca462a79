package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// undo compensates for one completed visit of a node.
type undo struct {
	// pipeline is the scope that the node ran in. It is nil if that was in an
	// earlier process, or in another.
	pipeline   *engine.Scope
	node, path string
	timeout    time.Duration
	run        func(context.Context) error
	slot       *journal.Slot // nil unless the run is durable
	// restored says that each frame around it has taken it from the journal.
	restored bool
}

// owed is the data of journal.KindUndo.
type owed struct {
	storedState
	Pipeline string `json:"pipeline"`
	Node     string `json:"node"`
	Path     string `json:"path"`
}

// keepUndo keeps a copy of the state for the undo, since later nodes own it.
func (x *execution[S]) keepUndo(ctx context.Context, t *token[S], v *vertex[S], state *S) error {
	kept := new(*state)
	u := undo{x.scope, v.name, x.scope.Path() + "/" + v.name, x.undoTimeout, func(ctx context.Context) error { return v.undo(ctx, *kept) }, journal.From(ctx), false}
	frameOf(ctx).add([]undo{u}, nil)
	copied := new(S)
	err := x.states.Copy(copied, state)
	if err == nil {
		kept = copied
	}
	if err == nil && u.slot != nil {
		var stored storedState
		base := t.saved
		if x.book.given != nil { // the pipeline has gained its undos since it began
			base = nil
		}
		if _, stored, err = save(u.slot, base, state); err == nil {
			u.slot.Note(journal.KindUndo, owed{stored, x.name, v.name, u.path})
		}
	}
	return err
}

// undoer runs a pipeline's undos on stored states.
type undoer struct {
	pipeline string
	// serial counts the pipelines with undos that this process has compiled, up to this one.
	serial  int64
	timeout time.Duration
	run     func(ctx context.Context, node string, state *snapshot) error
}

// undoers has the latest pipeline of each name that has undos. It is how a resumed
// run finds those of an inner pipeline whose node will not run again.
var undoers sync.Map // string to weak.Pointer[undoer]

var compiledUndoers atomic.Int64

// errLateUndos refuses an inner pipeline that may be one of many with its name, each with closures of its own.
var errLateUndos = errors.New("it has undos and was compiled during a durable run, so a resume could not tell them from another's; " +
	"compile it at start-up, and keep what varies in its state")

// undoerOf returns nil if there is none.
func undoerOf(pipeline string) *undoer {
	latest, _ := undoers.Load(pipeline)
	pointer, _ := latest.(weak.Pointer[undoer])
	return pointer.Value()
}

func (p *Pipeline[S]) registerUndos() {
	if !slices.ContainsFunc(p.vertices, func(v vertex[S]) bool { return v.undo != nil }) {
		return
	}
	p.undoer = &undoer{p.name, compiledUndoers.Add(1), p.undoTimeout, func(ctx context.Context, node string, stored *snapshot) error {
		undo := p.vertices[p.index[node]].undo
		if undo == nil {
			return errors.New("the node no longer has an undo")
		}
		state, err := decode[S](stored)
		if err != nil {
			return err
		}
		return undo(ctx, *state)
	}}
	undoers.Store(p.name, weak.Make(p.undoer))
}

// restore gives f the undos that were recorded within slot.
func (f *frame) restore(slot *journal.Slot) { f.undos = f.recordedUndos(slot, 0, true) }

// inherit gives f the undos that another worker has recorded within slot, from an entry on.
func (f *frame) inherit(slot *journal.Slot, from int) { f.add(f.recordedUndos(slot, from, false), nil) }

func (f *frame) recordedUndos(slot *journal.Slot, from int, restored bool) (undos []undo) {
	own := f.undoer
	for _, e := range slot.Below(journal.KindUndo) {
		// A part that has run an undo has reported what came of it.
		if e.Seq < from || !restored && e.Slot.At("undo").Last(journal.KindUndone) != nil {
			continue
		}
		o, err := e.Decode[owed]()
		by := own
		if by == nil || by.pipeline != o.Pipeline {
			by = undoerOf(o.Pipeline)
		}
		if by == nil {
			by = &undoer{timeout: defaultUndoTimeout}
			err = errors.Join(err, fmt.Errorf("this program has not compiled the pipeline %q with undos", o.Pipeline))
		}
		undos = append(undos, undo{nil, o.Node, o.Path, by.timeout, func(ctx context.Context) error {
			if err != nil {
				return err
			}
			state, err := recall(slot.Journal(), e)
			if err != nil {
				return err
			}
			return by.run(ctx, o.Node, state)
		}, e.Slot, restored})
	}
	return undos
}

// failing returns the error for which the work of slot has begun to be undone, or nil.
func failing(slot *journal.Slot) error {
	e := slot.Last(journal.KindFailing)
	if e == nil {
		return nil
	}
	cause, err := e.Decode[journal.Error]()
	if err != nil {
		return err
	}
	return cause.Err()
}

// rollBack runs every undo of the work in ctx, latest first, and returns cause with
// their errors beside it. In a durable run, which has a slot for that work, an error
// that only suspends the run undoes nothing.
func (f *frame) rollBack(ctx context.Context, slot *journal.Slot, cause error) error {
	if slot != nil && engine.Suspends(ctx, cause) || slot.IsGuest() {
		f.commit(nil)
		return cause
	}
	undos := f.takeUndos()
	if slot != nil && len(undos) > 0 && slot.Last(journal.KindFailing) == nil {
		if err := slot.Commit(journal.KindFailing, slot.ErrorOf(cause)); err != nil {
			return err
		}
	}
	errs := []error{cause}
	for _, u := range slices.Backward(undos) {
		switch err := u.once(ctx); {
		case slot != nil && errors.Is(err, run.ErrSuspended):
			return err
		case err != nil:
			errs = append(errs, &UndoError{u.path, err})
		}
	}
	if len(errs) == 1 {
		return cause
	}
	return errors.Join(errs...)
}

// once runs the undo, unless a durable run has already.
func (u undo) once(ctx context.Context) error {
	if u.pipeline != nil {
		ctx = u.pipeline
	}
	if u.slot == nil {
		return u.call(ctx)
	}
	slot := u.slot.At("undo")
	if e := slot.Last(journal.KindUndone); e != nil {
		outcome, err := e.Decode[journal.Outcome]()
		return errors.Join(err, outcome.Err.Err())
	}
	// Each frame around a recorded undo has restored it.
	if !u.slot.Claim(true) {
		return nil
	}
	err := u.call(slot.Within(ctx))
	if errors.Is(err, run.ErrSuspended) {
		u.slot.Claim(false)
		return err
	}
	if lost := slot.Commit(journal.KindUndone, journal.Outcome{Err: slot.ErrorOf(err)}); lost != nil {
		return lost
	}
	return err
}

func (u undo) call(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), u.timeout)
	defer cancel()
	// A frame with nothing around it: what an undo does is never undone.
	scope, err := engine.Begin(&frame{Context: ctx}, engine.Undo, u.node, engine.Options{})
	if err != nil {
		return err
	}
	defer func() { scope.End(err) }()
	defer engine.Recover(&err)
	return scope.Conclude(u.run(scope))
}
