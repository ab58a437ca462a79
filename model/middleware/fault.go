package middleware

import (
	"context"
	"errors"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Outage reports whether err is the service's fault, and not the request's or the
// account's. It is the default for [Breaker] and [Failover]. An error that has no
// [model.ErrorKind] counts as an outage, since clients of another make give none.
func Outage(err error) bool {
	if err == nil || final(err) || errors.Is(err, errNoTurn) {
		return false
	}
	kind := kindOf(err)
	switch kind {
	case model.ErrRateLimited, model.ErrTimeout, model.ErrUnavailable, model.ErrConnection, model.ErrTruncated,
		model.ErrBadResponse, model.ErrOutcomeUnknown:
		return true
	default:
		return kind == ""
	}
}

func kindOf(err error) model.ErrorKind {
	if e, ok := errors.AsType[*model.Error](err); ok {
		return e.Kind
	}
	kind, _ := errors.AsType[model.ErrorKind](err)
	return kind
}

// final reports whether err ends a call whatever the caller's policy would say: a signal, a
// cancellation, a refusal by the harness, or a panic.
func final(err error) bool {
	return is[run.Signal](err) || is[*harness.DeniedError](err) || is[*run.PanicError](err) ||
		errors.Is(err, context.Canceled) || errors.Is(err, harness.ErrNoIdentity) || errors.Is(err, harness.ErrNoProvider)
}

// recoverable reports whether a policy may be asked about err.
func recoverable(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !final(err)
}

// repeatable is recoverable for a layer that would pay for the work again. A job that may
// be running, as when a wait for it was given up, is not bought twice. Nor is one that
// an earlier process bought in slot, which a breaker may have kept this one from coming to.
func repeatable(ctx context.Context, slot *journal.Slot, err error) bool {
	if !recoverable(ctx, err) || errors.Is(err, model.ErrOutcomeUnknown) {
		return false
	}
	if job, waited := errors.AsType[*model.JobError](err); waited {
		return job.Status.Ended() && job.Status != model.JobCompleted
	}
	return !slot.HasJob()
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// noting returns show with a flag that says whether any output has reached the caller.
func noting[E any](show func(E) bool, shown *bool) func(E) bool {
	if show == nil {
		return nil
	}
	return func(e E) bool {
		*shown = true
		return show(e)
	}
}
