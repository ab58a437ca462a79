package mesh

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// start is a new durable run, whose journal may be seeded with the steps of another.
func (p *Pipeline[S]) start(ctx context.Context, state S, options []RunOption, seed []run.Entry) (Result[S], error) {
	if p.cluster != nil {
		ctx = quiet(ctx)
	}
	return p.conduct(ctx, state, p.runOptions(options), func(x *execution[S]) error { return x.create(seed) })
}

func (x *execution[S]) create(seed []run.Entry) error {
	j, err := journal.New(x.scope, x.store, x.cancel, seed)
	if err == nil {
		err = x.openBook(j.Root)
	}
	var documents []run.Document
	if t := x.tapped(); t != nil {
		documents = t.Founding(x.scope, x.scope.ID())
	}
	if err == nil {
		j.Spread = x.cluster != nil
		err = j.Create(x.name, x.leaseTTL, documents...)
	}
	if err != nil {
		return fmt.Errorf("run %q: %w", x.scope.ID(), err)
	}
	x.journal, x.dispatched = j, j.Spread
	return nil
}

// completeDurably is complete for the outermost pipeline of a durable run.
func (x *execution[S]) completeDurably(caller context.Context) (res Result[S], err error) {
	f, err := x.follower()
	if err != nil {
		return res, x.finish(caller, res, &Error{Pipeline: x.name, Err: err})
	}
	if f != nil {
		defer f.Left()
	}
	relay := x.journal.RelayToCaller()
	if relay != nil {
		x.scope.Listen(relay.Add)
	}
	if x.journal.Spread || x.cluster != nil {
		defer x.heedWishes()()
	}
	if res.State, res.Failures, err = x.complete(); f != nil {
		f.End(res)
	}
	relay.Close()
	return res, x.finish(caller, res, err)
}

// finish records how the run ended in this process.
func (x *execution[S]) finish(caller context.Context, res Result[S], err error) error {
	status, cancelled := run.Failed, errors.Is(context.Cause(x.scope), errCancelled)
	switch suspended := engine.Suspends(x.scope, err); {
	case err == nil:
		status = run.Completed
	case errors.Is(err, run.ErrPaused) && (x.scope.Err() == nil || cancelled) && x.scope.HandedOver() == nil: // an undo can pause too
		status = run.Paused
	case suspended && !errors.Is(err, run.ErrSuspended):
		err = &Error{x.name, "", &run.SuspendedError{Err: errors.Join(context.Cause(x.scope), err)}}
		fallthrough
	case suspended:
		status = run.Suspended
	case cancelled || errors.Is(caller.Err(), context.Canceled) && errors.Is(err, context.Canceled):
		status = run.Cancelled
	}
	// A run that cannot be marked as suspended is one whose lease will run out.
	if lost := x.journal.Finish(status, err, x.ending(status, res, err)); lost != nil && status != run.Suspended {
		return errors.Join(&Error{Pipeline: x.name, Err: lost}, err)
	}
	return err
}
