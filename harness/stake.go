package harness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

const (
	// stakeTTL is how long the stake of a dead process keeps others waiting.
	stakeTTL = 15 * time.Second
	// longestPoll is about how late a call that waits may learn that there is room.
	longestPoll = 500 * time.Millisecond
)

// share is an attempt's stake in one named budget.
type share struct {
	NamedBudget
	key, id string
	// balance is the ID of the one that it is in. If another share of the attempt is
	// there already, this one is its twin: it brings its limits, and no second stake.
	balance  string
	twin     bool
	amount   amount
	jobCalls int // as in its stake

	mu      sync.Mutex
	renewal *time.Timer // nil once it is settled
}

func (s *share) stake() stake { return stake{Amount: s.amount, JobCalls: s.jobCalls} }

// stakeIn reserves r, which the local accounts have admitted, in a named budget too.
// That may lower its output limit further.
//
// It never waits with a stake in another, for which whoever it waits for might be
// waiting. It takes those back, and places them again once this one has room.
func (r *reservation) stakeIn(ctx context.Context, b NamedBudget) error {
	asked := time.Now()
	for todo, delay := []NamedBudget{b}, 5*time.Millisecond; len(todo) > 0; {
		placed, err := r.tryStake(ctx, todo[0], asked)
		if err != nil {
			return err
		}
		if placed {
			todo = todo[1:]
			continue
		}
		for _, s := range r.shares {
			_ = s.settle(model.Usage{}, "") // nothing is no overrun
			todo = append(todo, s.NamedBudget)
		}
		r.shares = nil
		if err := ctxerr.Sleep(ctx, delay/2+rand.N(delay)); err != nil {
			return err
		}
		delay = min(2*delay, longestPoll)
	}
	return nil
}

// tryStake returns false if r must wait for other calls, or for their look-ups.
func (r *reservation) tryStake(ctx context.Context, b NamedBudget, asked time.Time) (placed bool, err error) {
	s := &share{NamedBudget: b, id: run.NewID()}
	if r.job != nil {
		s.id, s.jobCalls = r.job.Hold, r.job.Calls
	}
	var v verdict
	var polls map[model.Ticket]poller
	var due map[string]unpriced
	var awaited bool
	if s.key, err = b.key(); err == nil {
		err = b.update(ctx, s.key, func(state *balance) bool {
			s.balance, due, polls, awaited = state.ID, nil, nil, false
			v = s.judge(r, state)
			if v.short != nil {
				var polling bool
				due, awaited = state.claimLookUps(ctx)
				polls, polling = state.claimPolls(ctx, asked)
				if awaited = awaited || polling; awaited {
					return len(due)+len(polls) > 0
				}
			}
			if v.refusal != nil || v.blockedBy != nil || s.twin {
				return false
			}
			s.amount = r.bound.with(v.output)
			state.place(s.id, s.stake())
			return true
		})
	}
	switch {
	case err != nil:
		return false, b.unavailable(ctx, err)
	case len(due)+len(polls) > 0:
		s.lookUp(ctx, due)
		s.pollJobs(ctx, polls)
		return false, nil
	case awaited || v.blockedBy != nil:
		return false, nil
	case v.refusal != nil:
		return false, b.refuse(v.refusal)
	}
	if r.shares = append(r.shares, s); v.output < r.output {
		r.output, r.lowered = v.output, v.lowered
	}
	if !s.twin {
		s.keepAlive(r)
	}
	return true, nil
}

// judge applies the rule of a cap to the balance, apart from r's own stake in it.
func (s *share) judge(r *reservation, state *balance) verdict {
	others := state.account(s.Budget)
	first := slices.IndexFunc(r.shares, func(other *share) bool { return other.balance == state.ID })
	if s.twin = first >= 0; s.twin {
		if own, alive := state.InFlight[r.shares[first].id]; alive {
			others.inFlight.add(own.Amount, -1)
			others.modelCalls -= own.calls()
		}
	}
	candidate := reservation{account: others, bound: r.bound, job: r.job}
	candidate.bound.output = r.output
	return candidate.judge()
}

func (b NamedBudget) refuse(e *BudgetError) *BudgetError {
	if !b.pooled {
		e.Reason = fmt.Sprintf("in %q, %s", b.Name, e.Reason)
	}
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
	return engine.Raise(ctx, &BudgetError{Limit: LimitCost, Reason: fmt.Sprintf("%q cannot be reached: %v", b.Name, err), Err: err})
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
			if stuck || !state.remove(s.id) {
				return false
			}
			state.place(s.id, s.stake())
			return true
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
	} else if s.twin || usage == (model.Usage{}) {
		return nil
	}
	var overrun *BudgetError
	_ = s.update(context.Background(), s.key, func(state *balance) bool {
		if alive := state.remove(s.id); staked && !alive {
			if _, held := state.Jobs[s.id]; s.jobCalls > 0 && !held {
				return false // whoever took over from this process has seen the job end
			}
			state.Usage, _ = jobs.Minus(state.Usage, jobs.Unpriced(s.stake().calls()))
			delete(state.Jobs, s.id)
			state.Held.add(s.amount, -1)
		}
		state.Usage = state.Usage.Add(usage)
		held := stillHeld(s.amount, usage)
		switch state.Held.add(held, +1); {
		case usage.UnpricedCalls == 0:
		case s.jobCalls > 0:
			state.Jobs[s.id] = storedJob{Ticket: model.Ticket(generation), Counted: usage, Reserved: s.amount}
		case generation != "" && len(state.Unpriced) < maxUnpriced:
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
