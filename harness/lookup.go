package harness

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

const (
	// lookUpTimeout bounds the look-ups that one call waits for, and lookUpPause
	// keeps one that failed from being tried for every call.
	lookUpTimeout = 20 * time.Second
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
	scope             *engine.Scope // nil outside a run
	slot              *journal.Slot // nil unless that is durable
	known             model.Usage
	held              amount
	notBefore         time.Time
	busy              bool
}

// Reconcile looks up the calls of unknown cost, and polls the jobs, under the innermost budget of ctx
// that limits cost or tokens, and returns the state of the innermost budget. A
// budget does this by itself when it runs short.
func Reconcile(ctx context.Context) Spending {
	for a := range accountOf(ctx).chain() {
		if a.capped[cost] || a.capped[tokens] {
			a.books.Lock()
			due := a.claimLookUps(time.Now().Add(lookUpPause))
			poll := a.claimPolls(ctx, 0)
			a.books.Unlock()
			resolve(ctx, due)
			if poll != nil {
				poll()
			}
			break
		}
	}
	return Spent(ctx)
}

// lookUp asks what the account's calls of unknown cost were billed, and reports
// whether there was any to ask about. It lets go of the lock, but not of its turn.
func (r *reservation) lookUp(ctx context.Context, a *account) bool {
	due := a.claimLookUps(time.Now())
	if len(due) == 0 {
		return false
	}
	r.joinQueue(a)
	a.books.Unlock()
	defer a.books.Lock()
	resolve(ctx, due)
	return true
}

// claimLookUps returns the look-ups that are due by now and that nobody is making.
func (a *account) claimLookUps(now time.Time) (due []*reservation) {
	if now.Before(a.nextLookUp) {
		return nil
	}
	a.nextLookUp = now.Add(lookUpPause)
	for r := range a.unknown {
		switch p := r.pending; {
		case p.busy:
		case now.Before(p.notBefore):
			a.expectLookUp(p.notBefore)
		default:
			p.busy, due = true, append(due, r)
			for a := range r.account.chain() {
				a.lookUps++
			}
		}
	}
	return due
}

func (a *account) expectLookUp(at time.Time) {
	if at.Before(a.nextLookUp) {
		a.nextLookUp = at
	}
}

// askEach does the look-ups that are due, a few at once and within one timeout, and waits for them.
func askEach[K, V any](ctx context.Context, due iter.Seq2[K, V], ask func(context.Context, K, V)) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(lookUpsAtOnce)
	for k, v := range due {
		asking.Go(func() error { ask(ctx, k, v); return nil })
	}
	_ = asking.Wait()
}

func resolve(caller context.Context, due []*reservation) {
	var telling sync.WaitGroup
	askEach(caller, slices.All(due), func(ctx context.Context, _ int, r *reservation) {
		p := r.pending
		billed, err := p.ask(ctx)
		switch {
		case err == nil && billed.UnpricedCalls == 0:
			difference := r.resolve(billed)
			if p.slot != nil {
				p.slot.Note(journal.KindCorrected, journal.Charge{Generation: p.generation, Usage: difference})
			}
			if p.scope != nil {
				telling.Go(func() { p.scope.Correct(p.model, p.generation, difference) })
			}
		case caller.Err() != nil: // which says nothing of the look-up, so another may try
			r.postpone(0)
		default:
			r.postpone(lookUpPause)
		}
	})

	// A correction is an event, and the loop that is to take it may be our caller.
	told := make(chan struct{})
	go func() { telling.Wait(); close(told) }()
	select {
	case <-told:
	case <-time.After(patience):
	}
}

func (p *pending) ask(ctx context.Context) (_ model.Usage, err error) {
	defer engine.Recover(&err)
	return p.source.Billed(ctx, p.generation)
}

// found returns the whole usage of a call whose bill was found, and what that adds to
// what was known. It leaves in p.held what is to be let go.
func (p *pending) found(billed model.Usage) (whole, difference model.Usage) {
	billed.ModelCalls = p.known.ModelCalls
	if amountOf(billed)[tokens] == 0 { // a record need not count tokens
		known := p.known
		known.Cost, known.UnpricedCalls = billed.Cost, 0
		billed, p.held[tokens] = known, 0
	}
	difference, _ = jobs.Minus(billed, p.known)
	return billed, difference
}

// postpone ends a look-up that found nothing.
func (r *reservation) postpone(pause time.Duration) {
	r.account.books.Lock()
	defer r.account.books.Unlock()
	r.pending.busy, r.pending.notBefore = false, time.Now().Add(pause)
	for a := range r.account.chain() {
		a.lookUps--
		a.expectLookUp(r.pending.notBefore)
	}
	r.wakeWaiters()
}

// resolve ends a look-up that found the bill, and returns what it adds to the usage.
func (r *reservation) resolve(billed model.Usage) model.Usage {
	r.account.books.Lock()
	defer r.account.books.Unlock()
	p := r.pending
	billed, difference := p.found(billed)
	for a := range r.account.chain() {
		a.lookUps--
		a.usage = a.usage.Add(difference)
		a.held.add(p.held, -1)
		delete(a.unknown, r)
	}
	_ = r.checkBound(billed) // the accounts remember, and refuse the next call
	r.wakeWaiters()
	return difference
}
