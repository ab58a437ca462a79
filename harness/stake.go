package harness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// stakeTTL is how long the stake of a dead process keeps others waiting.
const stakeTTL = 15 * time.Second

// share is an attempt's stake in one named budget.
type share struct {
	NamedBudget
	key, id string
	amount  amount

	mu      sync.Mutex
	renewal *time.Timer // nil once it is settled
}

// stakeIn reserves r, which the local accounts have admitted, in a named budget too.
// That may lower its output limit further.
func (r *reservation) stakeIn(ctx context.Context, b NamedBudget) error {
	s := &share{NamedBudget: b, id: run.NewID()}
	for delay := 5 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		var v verdict
		var due map[string]unpriced
		var err error
		if s.key, err = b.key(); err == nil {
			err = b.update(ctx, s.key, func(state *balance) bool {
				candidate := reservation{account: state.account(b.Budget), bound: r.bound}
				candidate.bound.output = r.output
				if v = candidate.judge(); v.short != nil {
					if due = state.claimLookUps(ctx); len(due) > 0 {
						return true
					}
				}
				if v.refusal == nil && v.blockedBy == nil {
					s.amount = r.bound.with(v.output)
					state.InFlight[s.id] = stake{s.amount, time.Now().Add(stakeTTL)}
				}
				return v.refusal == nil && v.blockedBy == nil
			})
		}
		switch {
		case err != nil:
			return b.unavailable(ctx, err)
		case v.short != nil && len(due) > 0:
			s.lookUp(ctx, due)
		case v.refusal != nil:
			return b.refuse(v.refusal)
		case v.blockedBy != nil:
			if err := sleep(ctx, delay/2+rand.N(delay)); err != nil {
				return err
			}
		default:
			if r.shares = append(r.shares, s); v.output < r.output {
				r.output, r.lowered = v.output, v.lowered
			}
			s.keepAlive(r)
			return nil
		}
	}
}

func (b NamedBudget) refuse(e *BudgetError) *BudgetError {
	e.Reason = fmt.Sprintf("in %q, %s", b.Name, e.Reason)
	return e
}

// unavailable stops the work, since nothing may be spent that is not reserved.
func (b NamedBudget) unavailable(ctx context.Context, err error) error {
	if _, misnamed := b.key(); journal.From(ctx) != nil && misnamed == nil {
		return storeFailed(ctx, err)
	}
	if ended := ctxerr.Of(ctx); ended != nil {
		return ended
	}
	return &BudgetError{Limit: LimitCost, Reason: fmt.Sprintf("%q cannot be reached: %v", b.Name, err), Err: err}
}

// keepAlive puts the stake's end off until it is settled. It leaves a stream that is
// stuck in its caller's hands to expire, since that caller may be waiting for it.
func (s *share) keepAlive(r *reservation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var seen int64
	s.renewal = time.AfterFunc(stakeTTL/3, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.renewal == nil {
			return
		}
		s.renewal.Reset(stakeTTL / 3)
		n := r.handovers.Load()
		stuck := n%2 == 1 && n == seen
		seen = n
		_ = s.update(context.Background(), s.key, func(state *balance) bool { // else it expires, and stays held
			_, alive := state.InFlight[s.id]
			state.InFlight[s.id] = stake{s.amount, time.Now().Add(stakeTTL)}
			return alive && !stuck
		})
	})
}

// settle replaces the stake with what was billed. If the store fails, the stake
// expires and stays held in full.
func (s *share) settle(usage model.Usage, generation string) *BudgetError {
	s.mu.Lock()
	defer s.mu.Unlock()
	staked := s.renewal != nil
	if staked {
		s.renewal.Stop()
		s.renewal = nil
	} else if usage == (model.Usage{}) {
		return nil
	}
	var overrun *BudgetError
	_ = s.update(context.Background(), s.key, func(state *balance) bool {
		if _, alive := state.InFlight[s.id]; staked && !alive {
			state.Usage, _ = minus(state.Usage, lostCall)
			state.Held.add(s.amount, -1)
		}
		delete(state.InFlight, s.id)
		state.Usage = state.Usage.Add(usage)
		held := stillHeld(s.amount, usage)
		if state.Held.add(held, +1); usage.UnpricedCalls > 0 && generation != "" && len(state.Unpriced) < maxUnpriced {
			state.Unpriced[generation] = unpriced{Known: usage, Held: held}
		}
		overrun = (&reservation{account: state.account(s.Budget), amount: s.amount}).checkBound(usage)
		return true
	})
	if overrun != nil {
		return s.refuse(overrun)
	}
	return nil
}

// claimLookUps returns the calls of unknown cost that are due to be looked up.
func (b *balance) claimLookUps(ctx context.Context) map[string]unpriced {
	due := map[string]unpriced{}
	if _, able := catalog.FromContext(ctx).(biller); able {
		for generation, u := range b.Unpriced {
			if !time.Now().Before(u.NotBefore) {
				u.NotBefore = time.Now().Add(lookUpPause)
				b.Unpriced[generation], due[generation] = u, u
			}
		}
	}
	return due
}

func (s *share) lookUp(ctx context.Context, due map[string]unpriced) {
	source, _ := catalog.FromContext(ctx).(biller)
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(lookUpsAtOnce)
	for generation, u := range due {
		asking.Go(func() error {
			p := pending{source: source, generation: generation, known: u.Known, held: u.Held}
			billed, err := p.ask(ctx)
			if err != nil || billed.UnpricedCalls > 0 {
				return err
			}
			_, difference := p.found(billed)
			return s.update(ctx, s.key, func(state *balance) bool {
				_, open := state.Unpriced[generation]
				state.Usage = state.Usage.Add(difference)
				state.Held.add(p.held, -1)
				delete(state.Unpriced, generation)
				return open
			})
		})
	}
	_ = asking.Wait() // what is not found stays held
}

// countToolCall counts a call in every budget, or returns the signal of one that is spent.
func (r *rules) countToolCall(ctx context.Context) error {
	if err := r.account.countToolCall(ctx); err != nil {
		return err
	}
	for _, b := range r.shared {
		var spent *BudgetError
		key, err := b.key()
		if err == nil && b.MaxToolCalls != 0 {
			err = b.update(ctx, key, func(state *balance) bool {
				if spent = nil; state.ToolCalls >= b.MaxToolCalls {
					spent = b.refuse(state.account(b.Budget).exceeded(LimitToolCalls, "all %d are used", state.ToolCalls))
				}
				state.ToolCalls++
				return spent == nil
			})
		}
		if err != nil {
			return b.unavailable(ctx, err)
		}
		if spent != nil {
			return run.Raise(ctx, spent)
		}
	}
	return nil
}
