package openrouter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
)

// Retry is the client's one retry policy. A call is sent again if its error is
// [model.Error.Retryable] and none of its output has reached the caller.
//
// The service has no idempotency key, so each attempt is a new generation. A
// call that was lost on the way back (a timeout, a dropped connection, a cut
// stream) may have been billed in full, and is therefore sent again only once.
type Retry struct {
	// MaxAttempts counts the first attempt too: 1 turns retries off. The
	// default is 3, since OpenRouter has already tried other providers.
	MaxAttempts int
	// InitialDelay doubles with each attempt, with jitter. The default is
	// 500 ms.
	InitialDelay time.Duration
	// MaxDelay bounds the wait. If the service asks for a longer one, the call
	// fails at once and its error says how long. The default is 1 minute.
	MaxDelay time.Duration
}

// retrier is the policy's state for one call.
type retrier struct {
	Retry
	// lookups is how many more times to ask for what was not found.
	lookups  int
	attempts int
	lost     int
	delays   backoff.ExponentialBackOff
}

func (p Retry) start() retrier {
	return retrier{Retry: p, delays: backoff.ExponentialBackOff{
		InitialInterval: p.InitialDelay, MaxInterval: p.MaxDelay, Multiplier: 2, RandomizationFactor: 0.25,
	}}
}

// allows counts a failure, and reports whether another attempt may follow it.
func (r *retrier) allows(e *model.Error) bool {
	if e.Kind == model.ErrNotFound && r.lookups > 0 {
		r.lookups--
		return true
	}
	r.attempts++
	if lost(e) {
		r.lost++
	}
	return e.Retryable && r.attempts < r.MaxAttempts && r.lost <= 1
}

// wait returns nil once it is time to try again after err. Otherwise it returns
// the error that ends the call.
func (r *retrier) wait(ctx context.Context, err error) error {
	e, typed := errors.AsType[*model.Error](err)
	// What the gate refused may wrap an error of ours, but is not ours to retry.
	if _, refused := err.(interface{ Signal() }); refused || !typed || !r.allows(e) || e.RetryAfter > r.MaxDelay {
		return err
	}
	delay := max(min(r.delays.NextBackOff(), r.MaxDelay), e.RetryAfter)
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < delay {
		return fmt.Errorf("%w (no time left to retry: %w)", err, context.DeadlineExceeded)
	}
	if ended := ctxerr.Sleep(ctx, delay); ended != nil {
		return fmt.Errorf("%w (not retried: %w)", err, ended)
	}
	return nil
}
