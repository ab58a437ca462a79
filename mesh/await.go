package mesh

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/agentmesh/agentmesh/internal/beside"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/portable"
	"github.com/agentmesh/agentmesh/run"
)

// A caller looks at its run after a tenth of the time that it has waited, within these bounds.
const (
	quickestLook        = 10 * time.Millisecond
	slowestLook         = time.Second
	slowestStreamedLook = 100 * time.Millisecond
)

// overtime is how long a caller whose budget's time is up leaves the worker to see that too, so
// that the run fails of it and is not cancelled.
const overtime = 2 * time.Second

// ending is a result for a caller in another process. Its JSON is stored, and so cannot change
// without a migration.
type ending struct {
	State    json.RawMessage `json:"state,omitempty"`
	Failures []storedFailure `json:"failures,omitempty"`
	Err      *portable.Error `json:"error,omitempty"`
	TraceID  string          `json:"trace_id,omitempty"`
}

// ending returns nil if nobody waits for the run, or it is only passing to another worker.
func (x *execution[S]) ending(status run.Status, res Result[S], err error) json.RawMessage {
	if !x.journal.IsAwaited() || status == run.Suspended && !isStuck(err) {
		return nil
	}
	end := ending{Failures: storeFailures(x.journal.Root, res.Failures), Err: portable.Of(err), TraceID: x.scope.Record().TraceID}
	end.State, _ = journal.Encode("the state", &res.State) // only a node that has failed can have left one that cannot be
	text, _ := journal.Marshal(end)
	return text
}

// isStuck reports whether err suspends a run that the same code would suspend again.
func isStuck(err error) bool {
	_, diverged := errors.AsType[*run.DivergenceError](err)
	_, changed := errors.AsType[*run.IncompatibleError](err)
	return diverged || changed
}

// quiet keeps the host from seeing the events of work that a worker's host sees.
func quiet(ctx context.Context) context.Context { return context.WithValue(ctx, ctxkey.Quiet{}, true) }

// await waits for the workers to end or stop the run that this process has left to them.
func (x *execution[S]) await() (res Result[S], err error) {
	id, detached := x.scope.ID(), context.WithoutCancel(x.scope)
	t := x.tapped()
	own := t != nil && t.Dispatched(x.scope, id)
	defer beside.Go(detached, func(ctx context.Context) {
		journal.Insist(ctx, func(ctx context.Context) error { return x.cluster.Dispatch(ctx, Task{Pipeline: x.name, RunID: id}) })
	})()

	res.State = x.state
	wanted, release := x.scope.UntilHandOver(x.scope)
	defer release()
	ended, err := x.watch(wanted, &res)
	if !ended {
		err = x.giveUp(detached, &res)
	}
	if own {
		return res, err
	}
	ctx, cancel := context.WithTimeout(detached, x.leaseTTL)
	defer cancel()
	if failed := x.journal.StopWaiting(ctx); failed != nil {
		err = errors.Join(err, &Error{Pipeline: x.name, Err: failed})
	}
	return res, err
}

// giveUp is for a caller who wants the run no longer. It cancels that and waits a while for its
// undos, unless the caller is only being suspended.
func (x *execution[S]) giveUp(detached context.Context, res *Result[S]) error {
	cause := cmp.Or(ctxerr.Of(x.scope), x.scope.HandedOver())
	if engine.Suspends(x.scope, cause) {
		return &Error{Pipeline: x.name, Err: &run.SuspendedError{Err: errors.Join(errLeft, cause)}}
	}
	if isSignal(cause) {
		late, cancel := context.WithTimeout(detached, overtime)
		defer cancel()
		if ended, err := x.watch(late, res); ended {
			return err
		}
	}
	undoing, cancel := context.WithTimeout(detached, x.leaseTTL)
	defer cancel()
	if err := journal.WishCancelled(undoing, x.store, x.scope.ID()); err != nil {
		return &Error{Pipeline: x.name, Err: errors.Join(cause, errLeft, err)}
	}
	ended, err := x.watch(undoing, res)
	if !ended || err != nil && !errors.Is(err, cause) {
		err = errors.Join(&Error{Pipeline: x.name, Err: cause}, err)
	}
	return err
}

var errLeft = errors.New("this process waits for it no longer, and the workers go on with it")

// watch fills in res once the run has ended or stopped, unless ctx ends first. It waits out a
// store that fails, as the workers do.
func (x *execution[S]) watch(ctx context.Context, res *Result[S]) (ended bool, err error) {
	slowest := slowestLook
	if x.scope.Streamed() {
		slowest = slowestStreamedLook
	}
	var seen time.Time
	for began := time.Now(); ctxerr.Sleep(ctx, min(max(time.Since(began)/10, quickestLook), slowest)) == nil; {
		info, err := x.store.Run(ctx, x.scope.ID())
		if errors.Is(err, run.ErrNotFound) {
			return true, &Error{Pipeline: x.name, Err: err}
		}
		// The status is read before the events: if it is not "running", they are all stored.
		if err == nil && x.scope.Streamed() {
			err = x.journal.RelayedEvents(context.WithoutCancel(ctx), x.scope.Relay)
		}
		if err != nil || info.Status == run.Running || info.Status == run.Suspended && info.Updated.Equal(seen) {
			continue
		}
		switch end, err := x.journal.Answer(ctx); {
		case isSignal(err):
			return true, &Error{Pipeline: x.name, Err: err}
		case end != nil:
			return true, res.take(end, info)
		case err == nil:
			seen = info.Updated
		}
	}
	return false, nil
}

// take fills in res from the end of its run, and returns the error of that.
func (res *Result[S]) take(end *journal.End, info run.Info) error {
	if end.Ending == nil { // an adopter has given it up
		return &Error{Pipeline: info.Pipeline, Err: errors.New(info.Error)}
	}
	var stored ending
	if err := json.Unmarshal(end.Ending, &stored); err != nil {
		return &Error{Pipeline: info.Pipeline, Err: damaged(err)}
	}
	res.TraceID, res.Failures = stored.TraceID, recallFailures(stored.Failures)
	if stored.State != nil {
		state, err := decode[S](&snapshot{text: stored.State})
		if err != nil {
			return &Error{Pipeline: info.Pipeline, Err: err}
		}
		res.State = *state
	}
	return stored.Err.Err()
}
