package mesh

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/portable"
	"github.com/agentmesh/agentmesh/run"
)

var errNoStore = errors.New("it has no store; compile it with mesh.WithStore")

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
	return p.resume(ctx, id, byCaller)
}

// ResumeStream is [Pipeline.Resume] with events, as [Pipeline.Stream] has them. What
// is replayed shows too, but has no [run.ModelCalled] events, since nothing is paid.
func (p *Pipeline[S]) ResumeStream(ctx context.Context, id string) iter.Seq2[run.Event, error] {
	return engine.Stream(ctx, engine.Options{ID: id}, func(ctx context.Context) (Result[S], error) { return p.Resume(ctx, id) })
}

// resumer is who goes on with a run. Only a caller waits for an owner, or retries a run that has ended.
type resumer uint8

const (
	byCaller resumer = iota
	byAdopter
	byWorker
)

// errRefused marks the error of a run that a worker has opened, and has suspended instead of going on.
var errRefused = errors.New("a worker cannot go on with it")

func (p *Pipeline[S]) resume(ctx context.Context, id string, by resumer) (res Result[S], err error) {
	refuse := func(err error) (Result[S], error) {
		return Result[S]{RunID: id}, &Error{Pipeline: p.name, Err: fmt.Errorf("run %q: %w", id, err)}
	}
	if _, err := p.stored(ctx, id); err != nil {
		return refuse(err)
	}
	if scope := engine.From(ctx); scope != nil && scope.ID() != id {
		return refuse(errors.New("it cannot be resumed inside another run"))
	}
	patience := p.leaseTTL + min(p.leaseTTL/4, time.Second)
	if t := p.tapped(); by != byCaller || t != nil && t.Impatient(ctx, id) {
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
	if err != nil {
		return refuse(err)
	} else if by != byCaller && info.Status.Ended() {
		return Result[S]{RunID: id}, nil
	}
	caller := ctx
	ctx, release, err := p.readmit(ctx, j, info, by)
	began := false
	if err != nil {
		res, err = refuse(err)
	} else {
		defer release()
		if by == byCaller && p.cluster != nil && info.Status != run.Completed {
			ctx = quiet(ctx)
		}
		var none S
		res, err = p.conduct(ctx, none, engine.Options{ID: id, Host: p.host}, func(x *execution[S]) error {
			if err := x.openBook(j.Root); err != nil {
				return err
			}
			began = true
			return x.reopen(caller, j, info, by)
		})
	}
	if by == byWorker && !began && !errors.Is(err, run.ErrStopped) {
		err = &Error{Pipeline: p.name, Err: &run.SuspendedError{Err: fmt.Errorf("%w: %w", errRefused, errors.Unwrap(err))}}
		refusal, _ := journal.Marshal(ending{Err: portable.Of(err)})
		j.Refuse(info.Usage, err, refusal)
	}
	return res, err
}

// readmit checks that a stored run fits the pipeline, and returns ctx under the run's rules.
func (p *Pipeline[S]) readmit(ctx context.Context, j *journal.Journal, info run.Info, by resumer) (_ context.Context, release context.CancelFunc, err error) {
	if err = p.checkRecord(j.Root); err != nil || info.Status == run.Completed {
		return ctx, func() {}, err
	}
	if by != byCaller {
		ctx, err = j.AsAsked(ctx)
	}
	if t := p.tapped(); err == nil && t != nil {
		ctx, err = t.Readmit(ctx, info)
	}
	if err != nil {
		return nil, nil, err
	}
	return j.Governed(ctx)
}

// reopen makes x the run of j: to read its result, to wait for a worker, or to go on with it.
func (x *execution[S]) reopen(caller context.Context, j *journal.Journal, info run.Info, by resumer) error {
	if x.book.closed = info.Status == run.Completed; x.book.closed {
		j.Restore(x.scope)
		return nil
	}
	if (x.cluster != nil || j.Spread) && info.Status.Ended() {
		if err := journal.ForgetWish(caller, x.store, info.ID); err != nil {
			return err
		}
	}
	switch x.journal = j; {
	case by == byCaller && x.cluster != nil:
		x.dispatched = true
		return j.Ask(caller, x.scope, info.Usage)
	case by == byAdopter && j.Stalls >= maxStalls:
		j.Restore(x.scope)
		return errors.Join(errStalled, j.Finish(run.Failed, errStalled, nil))
	case by == byWorker:
		j.Dispatch = func(ctx context.Context, lane string) error {
			return x.cluster.Dispatch(ctx, Task{x.name, info.ID, lane})
		}
	}
	return j.Resume(x.scope)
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
