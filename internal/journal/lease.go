package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/run"
)

const (
	// DefaultTTL is how long a dead owner keeps others waiting.
	DefaultTTL = 10 * time.Second
	// commitTimeout takes a store that does not answer for one that has failed.
	commitTimeout = time.Minute
)

// Lease is a lease that renews itself until it is released.
type Lease struct {
	store run.Store
	lease run.Lease
	lost  func(error)

	mu      sync.Mutex // one commit at a time
	renewal *time.Timer
	renewed time.Time
	err     error // why nothing more can be committed
}

var errReleased = errors.New("the lease has been released")

// Acquire commits first under a new lease on id. While somebody else has it,
// Acquire waits for up to patience, and then fails with [run.ErrBusy].
//
// lost is called once if the lease is lost or the store fails.
func Acquire(ctx context.Context, store run.Store, id string, ttl, patience time.Duration, first run.Batch, lost func(error)) (*Lease, error) {
	return acquire(ctx, store, run.Lease{RunID: id, TTL: ttl}, patience, first, lost)
}

func acquire(ctx context.Context, store run.Store, lease run.Lease, patience time.Duration, first run.Batch, lost func(error)) (*Lease, error) {
	lease.Token, first.Acquire = rand.Text(), true
	l := &Lease{store: store, lease: lease, lost: lost}
	for began, delay := time.Now(), 5*time.Millisecond; ; delay = min(2*delay, 250*time.Millisecond) {
		if err := ctxerr.Of(ctx); err != nil {
			return nil, err
		}
		last := time.Since(began) >= patience
		err := l.send(first)
		if err == nil {
			break
		}
		if !errors.Is(err, run.ErrBusy) || last {
			return nil, err
		}
		if err := ctxerr.Sleep(ctx, delay); err != nil {
			return nil, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if first.Release {
		l.err = errReleased
	} else {
		l.renewal = time.AfterFunc(lease.TTL/3, l.renew)
	}
	return l, nil
}

// send is not cancelled with the run: what has been paid for must be recorded.
func (l *Lease) send(b run.Batch) error {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	b.Lease = l.lease
	began := time.Now()
	err := l.store.Commit(ctx, b)
	if err == nil {
		l.renewed = began
	}
	return err
}

// Commit writes the batch that next returns, once it is this caller's turn. If
// next returns false there is nothing left to write. After any error but
// [run.ErrConflict], every later commit fails too.
func (l *Lease) Commit(next func() (run.Batch, bool)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	b, needed := next()
	var err error
	if needed {
		err = l.send(b)
	}
	// A process that was frozen meanwhile must not act on what it knew before.
	if err == nil && !b.Release && time.Since(l.renewed) > l.lease.TTL {
		err = l.send(run.Batch{})
	}
	switch {
	case errors.Is(err, run.ErrConflict):
	case err != nil:
		l.err = err
		l.renewal.Stop()
		l.lost(err)
	case b.Release:
		l.err = errReleased
		l.renewal.Stop()
	}
	return err
}

// Release gives the lease up, if it is still held, without writing anything.
func (l *Lease) Release() {
	_ = l.Commit(func() (run.Batch, bool) { return run.Batch{Release: true}, true }) // else it runs out
}

func (l *Lease) renew() {
	_ = l.Commit(func() (run.Batch, bool) { // a failure goes to lost
		l.renewal.Reset(l.lease.TTL / 3)
		return run.Batch{}, time.Since(l.renewed) >= l.lease.TTL/4
	})
}
