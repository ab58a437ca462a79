package middleware

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/time/rate"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
)

var errNoTurn = fmt.Errorf("middleware: the rate limit has no turn for this call in time: %w", context.DeadlineExceeded)

// RateLimit makes each call wait for a token of limiter, before anything is reserved for it.
// A call whose deadline would pass first fails at once, with [context.DeadlineExceeded].
// The retries that a client makes by itself take no token.
func RateLimit(limiter *rate.Limiter) Layer {
	if limiter == nil || limiter.Burst() < 1 && limiter.Limit() != rate.Inf {
		return misfit{"RateLimit", errors.New("it needs a limiter with a burst of at least 1")}
	}
	return aroundLayer{"RateLimit", func(ctx context.Context, next func(context.Context) error) error {
		if limiter.Wait(ctx) != nil {
			return cmp.Or(ctxerr.Of(ctx), errNoTurn)
		}
		return next(ctx)
	}}
}
