package harness

import (
	"context"
	"slices"
	"time"
)

// patience is how long a budget waits for a caller's own code, which may in turn
// be waiting for the budget.
const patience = time.Second

// hasWaiterBefore keeps a run of small calls from starving a large one. While a
// stream is in its caller's hands, a call that fits may overtake: it may be that
// caller's, and then the others are waiting for it.
func (a *account) hasWaiterBefore(r *reservation) bool {
	return len(a.waiting) > 0 && a.waiting[0].ticket < r.ticket && a.books.paused.Load() == 0
}

// wait lets go of the lock until there may be room in a. Only the first in a
// queue is woken, and wakes the next as it leaves, so that the work of a release
// does not grow with the queue.
func (r *reservation) wait(ctx context.Context, a *account) {
	r.joinQueue(a)
	var impatient <-chan time.Time
	if a.waiting[0] == r {
		impatient = time.After(patience)
	}
	a.books.Unlock()
	select {
	case <-r.wake:
	case <-ctx.Done():
	case <-impatient:
	}
	a.books.Lock()
}

func (r *reservation) joinQueue(a *account) {
	if r.queue != a {
		r.leaveQueue()
		r.queue, r.wake = a, make(chan struct{}, 1)
		a.waiting = slices.Insert(a.waiting, a.placeOf(r), r)
	}
}

// placeOf returns the index of the first waiter that did not come before r.
func (a *account) placeOf(r *reservation) int {
	i, _ := slices.BinarySearchFunc(a.waiting, r.ticket, func(other *reservation, ticket int) int { return other.ticket - ticket })
	return i
}

func (r *reservation) leaveQueue() {
	a := r.queue
	if a == nil {
		return
	}
	if r.queue = nil; a.waiting[0] == r {
		a.waiting[0], a.waiting = nil, a.waiting[1:]
		a.wakeFirst()
		return
	}
	i := a.placeOf(r)
	i += slices.Index(a.waiting[i:], r) // the parts of one call share its ticket
	a.waiting = slices.Delete(a.waiting, i, i+1)
}

func (a *account) wakeFirst() {
	if len(a.waiting) > 0 {
		select {
		case a.waiting[0].wake <- struct{}{}:
		default:
		}
	}
}

func (r *reservation) wakeWaiters() {
	for a := range r.account.chain() {
		a.wakeFirst()
	}
}

// handOver records that a stream goes into its caller's hands, or comes back. It
// needs no lock.
func (r *reservation) handOver() {
	r.account.books.paused.Add(r.handovers.Add(1)%2*2 - 1)
}

// stalled returns what is reserved by streams that have been in their callers'
// hands for a while. Such a caller may be the very one who waits, so they are
// taken never to settle. Until it finds one, it looks only now and then.
func (a *account) stalled() (sum amount) {
	if !a.stalling && len(a.waiting) == 0 {
		return sum
	}
	now := time.Now()
	if !a.stalling && now.Sub(a.scanned) < patience {
		return sum
	}
	for r := range a.running {
		switch n := r.handovers.Load(); {
		case n%2 == 0:
		case n != r.stalledAt:
			r.stalledAt, r.stalledSince = n, now
		case now.Sub(r.stalledSince) >= patience:
			sum.add(r.amount, +1)
		}
	}
	a.stalling, a.scanned = sum != amount{}, now
	return sum
}
