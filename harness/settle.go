package harness

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

const (
	// lookUpTimeout bounds the look-ups that one call waits for, and lookUpPause
	// keeps one that failed from being tried for every call.
	lookUpTimeout = 5 * time.Second
	lookUpPause   = time.Minute
	lookUpsAtOnce = 8
)

// biller is a catalog's optional ability to say what a call was billed.
type biller interface {
	Billed(ctx context.Context, generationID string) (model.Usage, error)
}

// pending is a call whose cost is unknown, and the way to learn it.
type pending struct {
	source            biller
	generation, model string
	scope             *run.Scope // nil outside a run
	known             model.Usage
	held              amount
	notBefore         time.Time
	busy              bool
}

// settle replaces the reservation with what was billed. If that is unknown, the
// rest of the reservation stays held. It returns an error if the bound was wrong.
func (r *reservation) settle(usage model.Usage, p *pending) *BudgetError {
	r.account.mu.Lock()
	defer r.account.mu.Unlock()
	defer r.wakeWaiters()
	// A reservation that an inner attempt took over bounds nothing any more.
	bounded := r.admitted
	r.release()
	if usage.UnpricedCalls > 0 && bounded {
		billed := amountOf(usage)
		p.known, p.held[cost] = usage, max(r.amount[cost]-billed[cost], 0)
		if billed[tokens] == 0 {
			p.held[tokens] = r.amount[tokens]
		}
		r.pending = p
	}
	for a := range r.account.chain() {
		a.usage = a.usage.Add(usage)
		a.modelCalls += usage.ModelCalls
		if r.pending != nil {
			a.held.add(p.held, +1)
			if a.unknown != nil && p.source != nil && p.generation != "" {
				a.unknown[r] = struct{}{}
			}
		}
	}
	return r.checkBound(usage)
}

func (r *reservation) checkBound(usage model.Usage) (first *BudgetError) {
	billed := amountOf(usage)
	for a := range r.account.chain() {
		for measure, capped := range a.capped {
			if capped && billed[measure] > r.amount[measure] {
				a.overrun = a.exceeded(limitOf[measure], "a call was billed %s, beyond its bound of %s, so the limit can no longer be kept",
					format(measure, billed[measure]), format(measure, r.amount[measure]))
				if first == nil {
					first = a.overrun
				}
			}
		}
	}
	return first
}

func (a *account) lookingUp() bool {
	for r := range a.unknown {
		if r.pending.busy {
			return true
		}
	}
	return false
}

// lookUp asks what the account's calls of unknown cost were billed, and reports
// whether there was any to ask about. It lets go of the lock meanwhile.
func (a *account) lookUp(ctx context.Context) bool {
	due := a.claimLookUps(time.Now())
	if len(due) == 0 {
		return false
	}
	a.mu.Unlock()
	defer a.mu.Lock()
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	resolve(ctx, due)
	return true
}

func resolve(ctx context.Context, due []*reservation) {
	var group errgroup.Group
	group.SetLimit(lookUpsAtOnce)
	for _, r := range due {
		group.Go(func() error {
			p := r.pending
			billed, err := p.source.Billed(ctx, p.generation)
			if difference, ok := r.resolve(billed, err == nil && billed.UnpricedCalls == 0); ok && p.scope != nil {
				p.scope.Correct(p.model, p.generation, difference)
			}
			return nil
		})
	}
	_ = group.Wait() // a look-up that fails leaves its reservation held
}

// resolve ends a look-up, and returns what it adds to the usage.
func (r *reservation) resolve(billed model.Usage, found bool) (difference model.Usage, ok bool) {
	r.account.mu.Lock()
	defer r.account.mu.Unlock()
	defer r.wakeWaiters()
	p := r.pending
	p.busy, p.notBefore = false, time.Now().Add(lookUpPause)
	if !found {
		return difference, false
	}
	billed.ModelCalls = p.known.ModelCalls
	difference, _ = minus(billed, p.known)
	for a := range r.account.chain() {
		a.usage = a.usage.Add(difference)
		a.held.add(p.held, -1)
		delete(a.unknown, r)
	}
	_ = r.checkBound(billed) // the accounts remember, and refuse the next call
	return difference, true
}

// Reconcile looks up the calls of unknown cost under the innermost budget of ctx
// that limits cost or tokens, and returns the state of the innermost budget. A
// budget does this by itself when it runs short.
func Reconcile(ctx context.Context) Spending {
	r := rulesOf(ctx)
	if r == nil {
		return Spending{}
	}
	for a := range r.account.chain() {
		if a.capped[cost] || a.capped[tokens] {
			a.mu.Lock()
			due := a.claimLookUps(time.Now().Add(lookUpPause))
			a.mu.Unlock()
			resolve(ctx, due)
			break
		}
	}
	return Spent(ctx)
}

// claimLookUps returns the look-ups that are due by now and that nobody is making.
func (a *account) claimLookUps(now time.Time) (due []*reservation) {
	for r := range a.unknown {
		if p := r.pending; !p.busy && !now.Before(p.notBefore) {
			p.busy, due = true, append(due, r)
		}
	}
	return due
}
