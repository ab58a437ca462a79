package harness

import (
	"cmp"
	"time"

	"github.com/agentmesh/agentmesh/model"
)

// settle replaces the reservation with what was billed. If that is unknown, the
// rest of the reservation stays held. It returns an error if the bound was wrong.
func (r *reservation) settle(usage model.Usage, p *pending) *BudgetError {
	r.account.books.Lock()
	defer r.account.books.Unlock()
	defer r.wakeWaiters()
	r.release()
	if usage.UnpricedCalls > 0 {
		p.known, p.held = usage, stillHeld(r.amount, usage)
		r.pending = p
	}
	for a := range r.account.chain() {
		a.usage = a.usage.Add(usage)
		a.modelCalls += usage.ModelCalls
		if r.pending != nil {
			a.held.add(p.held, +1)
			if a.unknown != nil && p.source != nil && p.generation != "" {
				a.unknown[r], a.nextLookUp = struct{}{}, time.Time{}
			}
		}
	}
	return r.checkBound(usage)
}

// stillHeld returns what stays of a reservation after a call that reported usage.
func stillHeld(reserved amount, usage model.Usage) (held amount) {
	if billed := amountOf(usage); usage.UnpricedCalls > 0 {
		if held[cost] = max(reserved[cost]-billed[cost], 0); billed[tokens] == 0 {
			held[tokens] = reserved[tokens]
		}
	}
	return held
}

func (r *reservation) settleShares(resp *model.Response) (overrun *BudgetError) {
	for _, s := range r.shares {
		overrun = cmp.Or(overrun, s.settle(resp.Usage, resp.ID))
	}
	return overrun
}

func (r *reservation) checkBound(usage model.Usage) (first *BudgetError) {
	for a := range r.account.chain() {
		first = cmp.Or(first, a.checkBound(r.amount, usage))
	}
	return first
}

func (a *account) checkBound(reserved amount, usage model.Usage) (first *BudgetError) {
	billed := amountOf(usage)
	for measure, capped := range a.capped {
		if capped && billed[measure] > reserved[measure] {
			a.overrun = a.exceeded(limitOf[measure], "a call was billed %s, beyond its bound of %s, so the limit can no longer be kept",
				format(measure, billed[measure]), format(measure, reserved[measure]))
			first = cmp.Or(first, a.overrun)
		}
	}
	return first
}
