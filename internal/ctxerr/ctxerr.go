// Package ctxerr says why a context ended.
package ctxerr

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Of returns nil while ctx is live. Afterwards its error matches both
// ctx.Err() and the cause of the cancellation.
func Of(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// Sleep returns nil after d, or why ctx ended before that.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return Of(ctx)
	}
}
