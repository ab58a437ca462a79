package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/retry"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

var errGoexit = errors.New("its goroutine exited, as by runtime.Goexit or a test's Fatal")

// try does the work of a node or an item, as often as the policy allows.
func (p *policy) try(ctx context.Context, work func(context.Context) error) (err error) {
	defer engine.Recover(&err)
	if p == nil {
		return work(ctx)
	}
	scope, r := engine.From(ctx), &p.retry
	delays := retry.NewDelays(r.InitialDelay, r.MaxDelay)
	var jobs *journal.Shelf
	if r.MaxAttempts > 1 {
		jobs = journal.Keep(ctx, r.RepeatWrites)
		ctx = jobs
	}
	for n := 1; ; n++ {
		jobs.Again()
		slot := attemptSlot(ctx, n)
		if slot.Last(journal.KindRetried) != nil {
			slot.RecallAll(ctx)
			continue
		}
		err := p.attempt(slot.Within(ctx), slot, n, work)
		if err != nil {
			err = scope.Conclude(err)
		}
		if err == nil || n >= r.MaxAttempts || ctx.Err() != nil || isSignal(err) || !r.admits(err) {
			return err
		}
		if tool := cmp.Or(scope.Wrote(), slot.Wrote()); tool != "" && !r.RepeatWrites {
			return fmt.Errorf("%w (not retried, because tool %q has made a change that a retry could repeat; "+
				"declare the tool read-only, idempotent or keyed, or set RetryConfig.RepeatWrites)", err, tool)
		}
		delay, allowed := delays.Next(err)
		if !allowed {
			return err
		}
		if slot != nil {
			slot.Note(journal.KindRetried, journal.ErrorOf(err))
		}
		scope.Emit(run.Event{Kind: run.Retrying, Name: scope.Name(), Attempt: n, Delay: delay, Err: err})
		if ended := ctxerr.Sleep(ctx, delay); ended != nil {
			return fmt.Errorf("%w (not retried: %w)", err, ended)
		}
	}
}

// attemptSlot returns nil unless the run is durable.
func attemptSlot(ctx context.Context, n int) *journal.Slot {
	return journal.From(ctx).At(strconv.Itoa(n))
}

func (r *RetryConfig) admits(err error) bool {
	_, timedOut := errors.AsType[*TimeoutError](err)
	if _, notUndone := errors.AsType[*UndoError](err); notUndone || errors.Is(err, context.Canceled) && !timedOut {
		return false
	}
	chosen := len(r.Errors) == 0 || slices.ContainsFunc(r.Errors, func(target error) bool { return errors.Is(err, target) })
	return chosen && (!r.OnlyTransient || IsTransient(err)) && (r.When == nil || r.When(err))
}

// attempt has a frame of its own, so that what completed inside an attempt that
// fails is undone with it.
func (p *policy) attempt(ctx context.Context, slot *journal.Slot, n int, work func(context.Context) error) error {
	f := &frame{attempt: true}
	f.open(ctx)
	f.hooked = f.hooked || len(p.hooks) > 0
	f.restore(slot)
	err := failing(slot)
	if err == nil {
		err = p.hooked(f, n, p.hooks, work)
	}
	if err != nil {
		return f.rollBack(ctx, slot, err)
	}
	f.commit(f.tolerated())
	return nil
}

func (p *policy) hooked(ctx context.Context, n int, hooks []AttemptHook, work func(context.Context) error) (err error) {
	defer engine.Recover(&err)
	if len(hooks) == 0 {
		return p.timed(ctx, work)
	}
	path := engine.From(ctx).Path()
	inner, release, err := hooks[0](ctx, Attempt{path, n})
	if err != nil {
		return fmt.Errorf("attempt hook: %w", err)
	}
	if inner == nil {
		inner = ctx
	}
	if release != nil {
		defer func() {
			if failed := release(err); failed != nil && !errors.Is(err, failed) {
				err = errors.Join(err, &releaseError{path, failed})
			}
		}()
	}
	if frameOf(inner) != frameOf(ctx) {
		// The node would lose its cancellation, its bill and its undo.
		return errors.New("attempt hook: the context that it returns must derive from the one that it was given")
	}
	err = errGoexit // stands if the next line never returns
	err = p.hooked(inner, n, hooks[1:], work)
	return err
}

func (p *policy) timed(ctx context.Context, work func(context.Context) error) error {
	if p.timeout == 0 {
		return work(ctx)
	}
	late := &TimeoutError{p.timeout}
	limited, cancel := context.WithTimeoutCause(ctx, p.timeout, late)
	defer cancel()
	err := work(limited)
	switch {
	case !errors.Is(context.Cause(limited), late), errors.Is(err, late):
		return err
	case err == nil:
		return late
	}
	return fmt.Errorf("%w: %w", late, err)
}

// IsTransient reports whether err may be gone on the next try: a model's error
// that is retryable, a timeout, or an error wrapped by [Transient].
func IsTransient(err error) bool {
	if _, marked := errors.AsType[*transientError](err); marked {
		return true
	}
	if failed, ok := errors.AsType[*model.Error](err); ok {
		return failed.Retryable
	}
	timeout, ok := errors.AsType[interface {
		error
		Timeout() bool
	}](err)
	return ok && timeout.Timeout()
}

// Transient marks err as one that may be gone on the next try. It returns nil
// for nil.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return &transientError{err}
}

type transientError struct{ Err error }

func (e *transientError) Error() string { return e.Err.Error() }
func (e *transientError) Unwrap() error { return e.Err }
