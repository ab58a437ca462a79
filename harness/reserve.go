package harness

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
)

// reservation is one attempt's claim on a chain of accounts. Except where it
// says otherwise, it is guarded by their lock.
type reservation struct {
	account *account
	bound   bound
	job     *model.Purchase // nil unless it starts one
	ticket  int             // the order of arrival

	// Once admitted:
	admitted bool
	output   int // the limit that goes on the wire
	amount   amount
	lowered  Limit // that made output less than the call wanted

	shares []*share // its stakes in named budgets, which need no lock

	// While it waits:
	queue      *account
	wake       chan struct{}
	polledJobs *account // the last whose jobs it has polled

	// handovers is odd while a stream is in its caller's hands. stalledAt is the
	// count at which a waiter last saw it so, and stalledSince when that began.
	handovers    atomic.Int64
	stalledAt    int64
	stalledSince time.Time

	// Once it has ended with its cost unknown:
	pending *pending
}

// calls is how many model calls the attempt counts as.
func (r *reservation) calls() int {
	if r.job != nil {
		return r.job.Calls
	}
	return 1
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

// judge applies the rule of a cap. Only against what is settled is a call's output
// limit lowered, and never below its floor. If it does not then fit beside the
// calls in flight, it waits for them.
func (r *reservation) judge() (v verdict) {
	v.output = r.bound.output
	for a := range r.account.chain() {
		if a.overrun != nil {
			return verdict{refusal: a.overrun}
		}
		if a.MaxModelCalls != 0 && a.modelCalls >= a.MaxModelCalls {
			return verdict{refusal: a.exceeded(LimitModelCalls, "all %d are used", a.modelCalls)}
		}
		if left := a.MaxModelCalls - a.modelCalls; a.MaxModelCalls != 0 && r.calls() > left {
			return verdict{refusal: a.exceeded(LimitModelCalls, "%d are left, and the batch has %d", left, r.calls())}
		}
		stalled := a.stalled()
		for measure, capped := range a.capped {
			if !capped {
				continue
			}
			room := a.room(measure) - stalled[measure]
			fits := r.bound.outputWithin(measure, room)
			if fits < r.bound.floor {
				return verdict{short: a, refusal: a.exceeded(limitOf[measure], "%s of %s is left, and the next call may take %s even with a short answer",
					format(measure, max(room, 0)), format(measure, a.limit[measure]), format(measure, r.bound.with(r.bound.floor)[measure]))}
			}
			if fits < v.output {
				v.output, v.lowered, v.short = fits, limitOf[measure], a
			}
		}
	}
	wanted := r.bound.with(v.output)
	for a := range r.account.chain() {
		for measure, capped := range a.capped {
			if capped && wanted[measure] > 0 && (wanted[measure] > a.room(measure)-a.inFlight[measure] || a.hasWaiterBefore(r)) {
				v.blockedBy = a
				return v
			}
		}
	}
	return v
}

// reserve returns once the reservation is admitted, or cannot be. If it is a part
// of a call that was admitted as a whole, it takes the place of that.
func (r *reservation) reserve(ctx context.Context, whole *reservation) error {
	books := r.account.books
	books.Lock()
	defer books.Unlock()
	if whole != nil {
		r.ticket = whole.ticket
		whole.release()
		whole.wakeWaiters()
	} else {
		books.tickets++
		r.ticket = books.tickets
	}
	defer r.leaveQueue()
	for {
		if err := ctxerr.Of(ctx); err != nil {
			return err
		}
		switch v := r.judge(); {
		case v.short != nil && (r.lookUp(ctx, v.short) || r.pollJobs(ctx, v.short)):
		case v.short != nil && v.short.lookUps > 0:
			r.wait(ctx, v.short)
		case v.refusal != nil:
			return v.refusal
		case v.blockedBy != nil:
			r.wait(ctx, v.blockedBy)
		default:
			r.admit(v)
			return nil
		}
	}
}

func (r *reservation) admit(v verdict) {
	r.admitted, r.output, r.lowered, r.amount = true, v.output, v.lowered, r.bound.with(v.output)
	for a := range r.account.chain() {
		a.modelCalls += r.calls()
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
		a.modelCalls -= r.calls()
		a.inFlight.add(r.amount, -1)
		delete(a.running, r)
	}
}
