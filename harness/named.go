package harness

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
)

// NamedBudget is a budget that is kept in a store, and so is shared by every run and
// process that names it, such as a tenant's for a month. The store holds what has been
// spent, and each user brings the limits.
type NamedBudget struct {
	Store  run.Store `json:"-"`
	Name   string    `json:"name"`
	Period Period    `json:"period,omitempty"`
	// Budget's limits of cost, tokens and calls are shared. Those of duration and
	// depth are as for [WithBudget].
	Budget

	// pooled says that it stands for a budget with no name, and runID that it is deleted with that run.
	pooled bool
	runID  string
}

// Period is how often a [NamedBudget] starts anew, by the calendar in UTC.
type Period string

// The periods.
const (
	Forever Period = ""
	Hourly  Period = "hour"
	Daily   Period = "day"
	Monthly Period = "month"
)

var periodLayouts = map[Period]string{Forever: "", Hourly: "2006-01-02T15", Daily: "2006-01-02", Monthly: "2006-01"}

// WithNamedBudget is [WithBudget] for a budget in a store. Each call is reserved there
// before it is made, so the limit holds across processes and crashes. Named twice, a
// budget counts each call once, under the lower limits.
func WithNamedBudget(ctx context.Context, b NamedBudget) context.Context {
	ctx = WithBudget(ctx, b.local())
	return with(ctx, func(r *rules) {
		// The account is new, and bounds the calls that the store is to reserve.
		r.account.anyCapped[cost] = r.account.anyCapped[cost] || b.MaxCost.IsSet()
		r.account.anyCapped[tokens] = r.account.anyCapped[tokens] || b.MaxTokens != 0
		r.shared = slices.Clone(r.shared)
		for i, other := range r.shared {
			if other.Store == b.Store && other.Name == b.Name && other.Period == b.Period {
				r.shared[i].Budget = other.narrow(b.Budget)
				return
			}
		}
		r.shared = append(r.shared, b)
	})
}

// Spent returns the state of the budget in the current period. Tool calls are counted
// only under a MaxToolCalls.
func (b NamedBudget) Spent(ctx context.Context) (spent Spending, err error) {
	key, err := b.key()
	if err != nil {
		return spent, err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	state, _, err := b.read(ctx, key)
	if err != nil {
		return spent, err
	}
	return state.account(b.Budget).spending(), nil
}

// key names the document of the current period.
func (b NamedBudget) key() (string, error) {
	layout, known := periodLayouts[b.Period]
	if b.Store == nil || b.Name == "" || !known {
		return "", errors.New("a named budget needs a Store, a Name and one of the known periods")
	}
	return b.Name + "@" + time.Now().UTC().Format(layout), nil
}

// countToolCall counts a call in every budget or, with the signal of one that is spent,
// in none: a tenant who is refused must not use up a budget that others share.
func (r *rules) countToolCall(ctx context.Context) (err error) {
	var counted []tally
	for i, stored := 0, r.stored(); i < len(stored) && err == nil; i++ {
		counted, err = stored[i].countToolCall(ctx, counted)
	}
	if err == nil {
		err = r.account.countToolCall(ctx)
	}
	for i := 0; i < len(counted) && err != nil; i++ {
		_ = counted[i].update(context.WithoutCancel(ctx), counted[i].key, func(state *balance) bool { // else it stays counted
			state.ToolCalls--
			return true
		})
	}
	return err
}

// tally is where a tool call has been counted.
type tally struct {
	NamedBudget
	key, balance string
}

func (b NamedBudget) countToolCall(ctx context.Context, counted []tally) (_ []tally, err error) {
	t := tally{NamedBudget: b}
	var spent *BudgetError
	var fresh bool
	if t.key, err = b.key(); err == nil && b.MaxToolCalls != 0 {
		err = b.update(ctx, t.key, func(state *balance) bool {
			t.balance, spent = state.ID, nil
			others := state.account(b.Budget)
			if fresh = !slices.ContainsFunc(counted, func(other tally) bool { return other.balance == state.ID }); !fresh {
				others.toolCalls--
			}
			if others.toolCalls >= b.MaxToolCalls {
				spent = b.refuse(others.exceeded(LimitToolCalls, "all %d are used", others.toolCalls))
			}
			if !fresh || spent != nil {
				return false
			}
			state.ToolCalls++
			return true
		})
	}
	switch {
	case err != nil:
		return counted, b.unavailable(ctx, err)
	case spent != nil:
		return counted, engine.Raise(ctx, spent)
	case fresh:
		return append(counted, t), nil
	}
	return counted, nil
}

// narrow returns the lower of each limit.
func (b Budget) narrow(other Budget) Budget {
	b.MaxModelCalls, b.MaxToolCalls = lower(b.MaxModelCalls, other.MaxModelCalls), lower(b.MaxToolCalls, other.MaxToolCalls)
	b.MaxTokens, b.MaxDepth = lower(b.MaxTokens, other.MaxTokens), lower(b.MaxDepth, other.MaxDepth)
	b.MaxDuration = lower(b.MaxDuration, other.MaxDuration)
	if !b.MaxCost.IsSet() || other.MaxCost.IsSet() && other.MaxCost.Cmp(b.MaxCost) < 0 {
		b.MaxCost = other.MaxCost
	}
	return b
}

// lower takes zero for no limit.
func lower[N int | time.Duration](a, b N) N {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
