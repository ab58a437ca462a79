package catalog

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// coldRetry bounds the pause after a failure that leaves nothing to serve,
// since every caller fails until the next try.
const coldRetry = 2 * time.Second

// cached is one value that is fetched on demand, by the rules of [Cache].
type cached[T any] struct {
	what  string
	ttl   time.Duration
	cfg   *CacheConfig
	fetch func(context.Context) (T, error)

	// answer is nil at first. It is read without mu, and written under it.
	answer atomic.Pointer[answer[T]]

	mu     sync.Mutex
	flight *flight
}

// answer is what callers are told until the next fetch is due.
type answer[T any] struct {
	value T
	err   error // set only if no fetch has ever succeeded
	due   time.Time
}

func (a *answer[T]) current() bool  { return a != nil && time.Now().Before(a.due) }
func (a *answer[T]) hasValue() bool { return a != nil && a.err == nil }

// flight is a fetch under way. It belongs to no one caller, and so runs in a
// goroutine that the last of its waiters stops.
type flight struct {
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
	err     error // may be read once done is closed
}

func (c *cached[T]) get(ctx context.Context) (value T, err error) {
	if a := c.answer.Load(); a.current() {
		return a.value, a.err
	}
	if err := ctx.Err(); err != nil {
		return value, c.wrap(err)
	}

	c.mu.Lock()
	if a := c.answer.Load(); a.current() || a.hasValue() && c.flight != nil {
		c.mu.Unlock()
		return a.value, a.err
	}
	f := c.join(ctx)
	c.mu.Unlock()

	if err := c.wait(ctx, f); err != nil {
		return value, err
	}
	a := c.answer.Load()
	return a.value, a.err
}

func (c *cached[T]) refresh(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return c.wrap(err)
	}
	c.mu.Lock()
	f := c.join(ctx)
	c.mu.Unlock()

	if err := c.wait(ctx, f); err != nil {
		return err
	}
	return f.err
}

// join adds a waiter to the flight, starting one if need be. mu must be held.
func (c *cached[T]) join(ctx context.Context) *flight {
	if c.flight == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.cfg.Timeout)
		c.flight = &flight{cancel: cancel, done: make(chan struct{})}
		go c.fly(ctx, c.flight)
	}
	c.flight.waiters++
	return c.flight
}

// wait returns nil when f has ended, or an error when ctx has.
func (c *cached[T]) wait(ctx context.Context, f *flight) error {
	select {
	case <-f.done:
		return nil
	case <-ctx.Done():
	}

	c.mu.Lock()
	f.waiters--
	last := f.waiters == 0
	if last && c.flight == f {
		// Whoever comes next must not join a fetch that is being cancelled.
		c.flight = nil
		// A source that hangs for longer than callers wait would otherwise
		// fail them one after the other, with stale data at hand.
		if a := c.answer.Load(); a.hasValue() {
			c.keep(a)
		}
	}
	c.mu.Unlock()

	if last {
		f.cancel()
		<-f.done
	}
	return c.wrap(ctx.Err())
}

func (c *cached[T]) fly(ctx context.Context, f *flight) {
	defer close(f.done)
	defer f.cancel()

	value, err := c.fetchSafely(ctx)
	if err != nil {
		f.err = c.wrap(err)
	}
	if c.land(f, value) && f.err != nil && c.cfg.OnError != nil {
		c.cfg.OnError(f.err)
	}
}

// fetchSafely contains a panic, which no caller could recover from here.
func (c *cached[T]) fetchSafely(ctx context.Context) (value T, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the source panicked: %v", r)
		}
	}()
	return c.fetch(ctx)
}

// land records how f ended. It reports false if f had been abandoned.
func (c *cached[T]) land(f *flight, value T) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.flight != f {
		return false
	}
	c.flight = nil
	switch old := c.answer.Load(); {
	case f.err == nil:
		c.answer.Store(&answer[T]{value: value, due: time.Now().Add(c.ttl)})
	case old.hasValue():
		c.keep(old)
	default:
		c.answer.Store(&answer[T]{err: f.err, due: time.Now().Add(min(c.cfg.RetryAfter, coldRetry))})
	}
	return true
}

// keep serves a stale answer until the next try. mu must be held.
func (c *cached[T]) keep(a *answer[T]) {
	if !a.current() {
		c.answer.Store(&answer[T]{value: a.value, due: time.Now().Add(c.cfg.RetryAfter)})
	}
}

func (c *cached[T]) wrap(err error) error { return fmt.Errorf("fetching %s: %w", c.what, err) }
