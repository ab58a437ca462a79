package openrouter

import (
	"context"
	"errors"
	"time"

	"github.com/agentmesh/agentmesh/internal/retry"
	"github.com/agentmesh/agentmesh/model"
)

// RetryConfig is the client's one retry policy. A call is sent again if its error is
// [model.Error.Retryable] and none of its output has reached the caller.
//
// The service has no idempotency key, so each attempt is a new generation. A
// call that was lost on the way back (a timeout, a dropped connection, a cut
// stream) may have been billed in full, and is therefore sent again only once.
type RetryConfig struct {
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
	// lookups is how many more times to ask for what was not found.
	lookups int
	left    int // attempts
	lost    int
	delays  retry.Delays
}

func (p RetryConfig) start() retrier {
	return retrier{left: p.MaxAttempts, delays: retry.NewDelays(p.InitialDelay, p.MaxDelay)}
}

// do makes attempts until one succeeds or the policy gives up. An attempt is final if it
// must not be repeated whatever its error, as when the caller has seen some of its output.
func (r retrier) do(ctx context.Context, attempt func() (final bool, err error)) error {
	for {
		final, err := attempt()
		if err == nil || final || !r.allows(err) {
			return err
		}
		if err := r.delays.Wait(ctx, err); err != nil {
			return err
		}
	}
}

// allows counts a failure, and reports whether another attempt may follow it.
func (r *retrier) allows(err error) bool {
	e, typed := errors.AsType[*model.Error](err)
	// What the gate refused may wrap an error of ours, but is not ours to retry.
	if _, refused := err.(interface{ Signal() }); refused || !typed {
		return false
	}
	if e.Kind == model.ErrNotFound && r.lookups > 0 {
		r.lookups--
		return true
	}
	r.left--
	if lost(e) {
		r.lost++
	}
	return e.Retryable && r.left > 0 && r.lost <= 1
}
