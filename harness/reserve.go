package harness

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
)

// patience is how often a call that waits for room looks whether that can come.
const patience = time.Second

// reservation is one attempt's claim on a chain of accounts. Except where it
// says otherwise, it is guarded by their lock.
type reservation struct {
	account *account
	bound   bound

	// Once admitted:
	admitted bool
	output   int // the limit that goes on the wire
	amount   amount
	lowered  Limit // that made output less than the call wanted

	// While it waits:
	blockedBy *account
	wake      chan struct{}

	// handovers is odd while a stream is in its caller's hands. stalledAt is the
	// count at which a waiter last saw it so, and stalledSince when that began.
	handovers    atomic.Int64
	stalledAt    int64
	stalledSince time.Time

	// Once it has ended with its cost unknown:
	pending *pending
}

// verdict is what the accounts say to a reservation. If neither blockedBy nor
// refusal is set, it fits with the output limit given.
type verdict struct {
	output    int
	lowered   Limit
	blockedBy *account
	refusal   *BudgetError
	// short is an account that has less room than the call wants, even with
	// nothing in flight. Looking up its unknown costs may make some.
	short *account
}

// judge applies the rule of a cap. A call that does not fit beside the calls in
// flight waits for them. Only against what is settled is its output limit
// lowered, and never below its floor.
func (r *reservation) judge(stalled func(*account) amount) (v verdict) {
	v.output = r.bound.output
	for a := range r.account.chain() {
		if a.overrun != nil {
			return verdict{refusal: a.overrun}
		}
		if a.MaxModelCalls != 0 && a.modelCalls >= a.MaxModelCalls {
			return verdict{refusal: a.exceeded(LimitModelCalls, "all %d are used", a.modelCalls)}
		}
		for measure, capped := range a.capped {
			if !capped {
				continue
			}
			var stuck int64
			if stalled != nil {
				stuck = stalled(a)[measure]
			}
			room, settling := a.room(measure)-stuck, a.inFlight[measure]-stuck
			fits := r.bound.outputWithin(measure, room)
			if fits < r.bound.output {
				v.short = a
			}
			switch {
			case fits < r.bound.floor:
				v.refusal = a.exceeded(limitOf[measure], "%s of %s is left, and the next call may take %s even with a short answer",
					format(measure, max(room, 0)), format(measure, a.limit[measure]), format(measure, r.bound.with(r.bound.floor)[measure]))
				return v
			case settling > 0 && r.bound.outputWithin(measure, room-settling) < r.bound.output:
				v.blockedBy = a
			}
			if fits < v.output {
				v.output, v.lowered = fits, limitOf[measure]
			}
		}
	}
	return v
}

// reserve returns once the reservation is admitted, or cannot be.
func (r *reservation) reserve(ctx context.Context) error {
	mu := r.account.mu
	mu.Lock()
	defer mu.Unlock()
	var stalled func(*account) amount
	for !r.admitted {
		v := r.judge(stalled)
		switch {
		case v.short != nil && v.short.lookUp(ctx):
		case v.refusal != nil && (v.short == nil || !v.short.lookingUp()):
			return v.refusal
		case v.refusal == nil && v.blockedBy == nil:
			r.admit(v)
		default:
			if v.blockedBy == nil {
				v.blockedBy = v.short
			}
			if stalled = nil; r.wait(ctx, v.blockedBy) {
				stalled = (*account).stalled
			}
		}
		// One that was admitted meanwhile is settled by its caller, as never sent.
		if err := ctxerr.Of(ctx); err != nil && !r.admitted {
			return err
		}
	}
	return nil
}

// wait lets go of the lock until there may be room in a, and reports whether it
// ran out of patience instead.
func (r *reservation) wait(ctx context.Context, a *account) (impatient bool) {
	r.blockedBy, r.wake = a, make(chan struct{})
	a.waiting = append(a.waiting, r)
	timer := time.NewTimer(patience)
	defer timer.Stop()

	a.mu.Unlock()
	select {
	case <-r.wake:
	case <-ctx.Done():
	case <-timer.C:
		impatient = true
	}
	a.mu.Lock()
	if r.blockedBy != nil {
		a.waiting, r.blockedBy = slices.DeleteFunc(a.waiting, func(other *reservation) bool { return other == r }), nil
	}
	return impatient
}

// wakeWaiters goes through the waiting calls in their order, until one must wait
// on. Those that fit are admitted here, before a newcomer can take their room.
func (a *account) wakeWaiters() {
	for len(a.waiting) > 0 {
		r := a.waiting[0]
		v := r.judge(nil)
		if v.blockedBy == a && v.refusal == nil {
			return
		}
		if v.refusal == nil && v.blockedBy == nil && (v.short == nil || len(v.short.unknown) == 0) {
			r.admit(v)
		}
		a.waiting[0], a.waiting, r.blockedBy = nil, a.waiting[1:], nil
		close(r.wake)
	}
}

// stalled returns what is reserved by streams that have been in their callers'
// hands for a while. Such a caller may be the very one who waits, so they are
// taken never to settle.
func (a *account) stalled() (sum amount) {
	now := time.Now()
	for r := range a.running {
		switch n := r.handovers.Load(); {
		case n%2 == 0:
		case n != r.stalledAt:
			r.stalledAt, r.stalledSince = n, now
		case now.Sub(r.stalledSince) >= patience:
			sum.add(r.amount, +1)
		}
	}
	return sum
}

func (r *reservation) admit(v verdict) {
	r.admitted, r.output, r.lowered, r.amount = true, v.output, v.lowered, r.bound.with(v.output)
	for a := range r.account.chain() {
		a.modelCalls++
		a.inFlight.add(r.amount, +1)
		if a.capped[cost] || a.capped[tokens] {
			if a.running == nil {
				a.running, a.unknown = map[*reservation]struct{}{}, map[*reservation]struct{}{}
			}
			a.running[r] = struct{}{}
		}
	}
}

// release takes the reservation out of flight, if it still is.
func (r *reservation) release() {
	if !r.admitted {
		return
	}
	r.admitted = false
	for a := range r.account.chain() {
		a.modelCalls--
		a.inFlight.add(r.amount, -1)
		delete(a.running, r)
	}
}

func (r *reservation) wakeWaiters() {
	for a := range r.account.chain() {
		a.wakeWaiters()
	}
}
