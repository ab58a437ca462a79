package mesh

import (
	"context"
	"errors"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/deep"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
)

// walk moves t from node to node until it ends, fails, forks, or must wait for
// other tokens.
func (x *execution[S]) walk(t *token[S]) {
	for t.at != endIndex {
		at, err := x.visit(t)
		onward := false
		if err == nil {
			at = t.at
			onward, err = x.leave(t)
		}
		if err != nil {
			x.stop(t, at, err)
		}
		if !onward {
			return
		}
	}
	if err := x.read(t); err != nil {
		x.stop(t, endIndex, err)
	}
	x.outcome = t.state // every other token has been joined into this one
}

// visit runs the node that t is at, and deals with its failure. If the run must
// stop, it returns the vertex to blame.
func (x *execution[S]) visit(t *token[S]) (at int, err error) {
	at = t.at
	v := &x.vertices[at]
	if err := ctxerr.Of(x.scope.Context); err != nil {
		return at, x.scope.Conclude(err)
	} else if at == startIndex {
		return at, nil
	}
	if t.skipping != nil && !v.collects() {
		x.note(t, at, t.skipping.Err, true)
		x.scope.Emit(run.Event{Kind: run.NodeSkipped, Path: v.name, Name: v.name, Err: t.skipping.Err})
		return at, nil
	}
	t.skipping = nil
	if x.visits[at]++; int(x.visits[at]) > x.maxSteps {
		return at, &StepLimitError{x.maxSteps}
	}

	before := t.failures
	for {
		if err = x.call(t, v); err == nil {
			for _, f := range t.failures.since(before) {
				f.RecoveredBy = v.name
			}
			return at, nil
		}
		if stopping(x.scope, err) || isSignal(err) {
			return at, err
		}
		failure := x.note(t, at, err, false)
		switch mode := v.policy.mode(); {
		case mode == Stop || x.scope.Err() != nil:
			return at, err
		case mode == Isolate:
			return at, nil
		case mode == SkipDependents:
			t.skipping = failure
			return at, nil
		}
		at = v.fallback
		v = &x.vertices[at]
	}
}

// stopping reports whether err only says that the work was told to stop.
func stopping(ctx context.Context, err error) bool {
	return ctx.Err() != nil && errors.Is(err, ctx.Err())
}

func isSignal(err error) bool {
	_, ok := errors.AsType[run.Signal](err)
	return ok
}

// call runs v on the token's state, and changes the token only if it succeeds.
func (x *execution[S]) call(t *token[S], v *vertex[S]) (err error) {
	scope := x.scope.Enter(engine.Node, v.name)
	defer func() {
		if err != nil {
			err = scope.Conclude(err) // a panic or a hook may have hidden a signal
		}
		scope.End(err)
	}()
	var ctx context.Context = scope
	if t.failures != nil {
		ctx = context.WithValue(ctx, upstreamKey{}, t.failures)
	}

	if x.book != nil {
		return x.callDurably(ctx, t, v)
	}
	var next *S
	err = v.policy.try(ctx, func(ctx context.Context) (err error) {
		next, err = x.perform(ctx, t, v)
		return err
	})
	if err != nil {
		return err
	}
	return x.advance(t, v.name, next)
}

// perform is one attempt of v, and returns the state that it made.
func (x *execution[S]) perform(ctx context.Context, t *token[S], v *vertex[S]) (next *S, err error) {
	scope := engine.From(ctx)
	if err := ctxerr.Of(ctx); err != nil {
		return nil, scope.Conclude(err)
	}
	if next = t.state; t.opened != nil || v.policy.discardsWrites() {
		next = new(S)
		if err := x.states.Copy(next, t.state); err != nil {
			return nil, err
		}
	}
	out, err := v.node.Run(ctx, *next)
	concluded := scope.Conclude(err)
	if err != nil || concluded != nil && engine.Holds(concluded) {
		return nil, concluded
	}
	if next == t.state && (v.policy != nil || v.undo != nil || x.book != nil || concluded != nil) {
		next = new(S) // the attempt can still fail
	}
	if *next = out; v.undo != nil {
		err = x.keepUndo(ctx, t, v, next)
	}
	if concluded != nil {
		return nil, concluded
	}
	return next, err
}

// advance gives t the state that a node made.
func (x *execution[S]) advance(t *token[S], node string, next *S) error {
	if t.opened != nil {
		changes, err := x.diff(t.state, next)
		if err != nil {
			return err
		}
		x.leaveMark(t, node, changes)
	}
	t.state = next
	return nil
}

func (x *execution[S]) leaveMark(t *token[S], node string, changes []deep.Change) {
	if len(changes) > 0 {
		t.trail = t.trail.thenNew(write{node, changes, int(x.writes.Add(1))})
	}
}

func (x *execution[S]) diff(before, after *S) (_ []deep.Change, err error) {
	defer engine.Recover(&err) // it calls the state's Clone methods
	return x.states.Diff(before, after)
}
