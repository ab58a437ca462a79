// Package retry spaces the attempts of whatever is tried again.
package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
)

// Delays are those between the attempts of one call.
type Delays struct{ backoff backoff.ExponentialBackOff }

// NewDelays returns delays that double from initial up to most, with jitter.
func NewDelays(initial, most time.Duration) Delays {
	return Delays{backoff.ExponentialBackOff{InitialInterval: initial, MaxInterval: most, Multiplier: 2, RandomizationFactor: 0.25}}
}

// Next returns how long to wait after err. It reports false if the service has asked for
// longer than is allowed.
func (d *Delays) Next(err error) (delay time.Duration, ok bool) {
	delay = min(d.backoff.NextBackOff(), d.backoff.MaxInterval)
	if e, typed := errors.AsType[*model.Error](err); typed {
		delay = max(delay, e.RetryAfter)
	}
	return delay, delay <= d.backoff.MaxInterval
}

// Wait returns nil once it is time to try again after err. Otherwise it returns the error
// that ends the call.
func (d *Delays) Wait(ctx context.Context, err error) error {
	delay, ok := d.Next(err)
	if !ok {
		return err
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < delay {
		return fmt.Errorf("%w (no time left to retry: %w)", err, context.DeadlineExceeded)
	}
	if ended := ctxerr.Sleep(ctx, delay); ended != nil {
		return fmt.Errorf("%w (not retried: %w)", err, ended)
	}
	return nil
}
