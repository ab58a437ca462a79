// Package beside runs work for as long as its caller is at something else.
package beside

import (
	"context"
	"sync"
)

// Go starts work. stop ends its context, and returns once it has.
func Go(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	working.Go(func() { work(ctx) })
	return func() {
		cancel()
		working.Wait()
	}
}
