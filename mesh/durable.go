package mesh

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

var errNoStore = errors.New("it has no store; compile it with mesh.WithStore")

// create stores a new run, whose journal may be seeded with the steps of another.
func (x *execution[S]) create(seed []run.Entry) error {
	j, err := journal.New(x.scope, x.store, x.cancel, seed)
	if err == nil {
		err = x.openBook(j.Root)
	}
	var documents []run.Document
	if t := x.tap.Load(); t != nil {
		documents = t.Founding(x.scope, x.scope.ID())
	}
	if err == nil {
		err = j.Create(x.name, x.leaseTTL, documents...)
	}
	if err != nil {
		return fmt.Errorf("run %q: %w", x.scope.ID(), err)
	}
	x.journal = j
	return nil
}

// completeDurably is complete for the outermost pipeline of a durable run.
func (x *execution[S]) completeDurably(caller context.Context, res *Result[S]) error {
	f, err := x.follower()
	if err != nil {
		return x.finish(caller, &Error{Pipeline: x.name, Err: err})
	}
	if f != nil {
		defer f.Left()
	}
	if res.State, res.Failures, err = x.complete(); f != nil {
		f.End(*res)
	}
	return x.finish(caller, err)
}

// finish records how the run ended in this process.
func (x *execution[S]) finish(caller context.Context, err error) error {
	status, cancelled := run.Failed, errors.Is(context.Cause(x.scope), errCancelled)
	switch suspended := run.Suspends(x.scope, err); {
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
	if lost := x.journal.Finish(status, err); lost != nil && status != run.Suspended {
		return errors.Join(&Error{Pipeline: x.name, Err: lost}, err)
	}
	return err
}

// Resume goes on with a stored run: one that is paused or suspended, whose process
// died, or that failed or was cancelled with nothing to undo. Of a completed run it
// returns the result, and of one that was undone, the error.
//
// Nodes that finished do not run again. The code of those that had not does, and the
// model calls and tool calls that it had made are answered from the journal. The
// run keeps the identity, policies and budgets that it began with, and those of ctx
// can only narrow them.
//
// If another process has the run, Resume waits as long as the lease of a dead one
// could last, and then fails with [run.ErrBusy]. A run that the pipeline no longer
// fits is left as it is, with a [*run.IncompatibleError].
func (p *Pipeline[S]) Resume(ctx context.Context, id string) (Result[S], error) {
	return p.resume(ctx, id, false)
}

// ResumeStream is [Pipeline.Resume] with events, as [Pipeline.Stream] has them. What
// is replayed shows too, but has no [run.ModelCalled] events, since nothing is paid.
func (p *Pipeline[S]) ResumeStream(ctx context.Context, id string) iter.Seq2[run.Event, error] {
	return run.Stream(ctx, run.Options{ID: id}, func(ctx context.Context) (Result[S], error) { return p.Resume(ctx, id) })
}

// resume, when it adopts, neither waits for an owner nor retries a run that has ended.
func (p *Pipeline[S]) resume(ctx context.Context, id string, adopting bool) (Result[S], error) {
	refuse := func(err error) (Result[S], error) {
		return Result[S]{RunID: id}, &Error{Pipeline: p.name, Err: fmt.Errorf("run %q: %w", id, err)}
	}
	if _, err := p.stored(ctx, id); err != nil {
		return refuse(err)
	}
	if scope := run.From(ctx); scope != nil && scope.ID() != id {
		return refuse(errors.New("it cannot be resumed inside another run"))
	}
	patience, t := p.leaseTTL+min(p.leaseTTL/4, time.Second), p.tap.Load()
	if adopting || t != nil && t.Impatient(ctx, id) {
		patience = 0
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	j, err := journal.Open(ctx, p.store, id, p.leaseTTL, patience, cancel)
	if err != nil {
		return refuse(err)
	}
	defer j.Abandon()

	info, err := p.stored(ctx, id) // the last owner may have moved it on
	if err == nil && adopting && info.Status.Ended() {
		return Result[S]{RunID: id}, nil
	}
	if err == nil {
		err = p.checkRecord(j.Root)
	}
	completed := info.Status == run.Completed
	if err == nil && !completed && t != nil {
		ctx, err = t.Readmit(ctx, info)
	}
	if err == nil && !completed {
		var release context.CancelFunc
		if ctx, release, err = j.Governed(ctx); err == nil {
			defer release()
		}
	}
	if err != nil {
		return refuse(err)
	}
	var none S
	return p.conduct(ctx, none, run.Options{ID: id, Host: p.host}, func(x *execution[S]) error {
		if err := x.openBook(j.Root); err != nil {
			return err
		}
		if x.book.closed = completed; completed {
			j.Restore(x.scope)
			return nil
		}
		if x.journal = j; adopting && j.Stalls >= maxStalls {
			j.Restore(x.scope)
			return errors.Join(errStalled, j.Finish(run.Failed, errStalled))
		}
		return j.Resume(x.scope)
	})
}

// stored returns the run, if it is one of this pipeline.
func (p *Pipeline[S]) stored(ctx context.Context, id string) (run.Info, error) {
	if p.store == nil {
		return run.Info{}, errNoStore
	}
	info, err := p.store.Run(ctx, id)
	if err == nil && info.Pipeline != p.name {
		err = fmt.Errorf("it is a run of the pipeline %q", info.Pipeline)
	}
	return info, err
}
