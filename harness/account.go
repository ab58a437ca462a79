package harness

import (
	"context"
	"fmt"
	"iter"
	"math"
	"sync"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// amount is so much of the two things that are reserved.
type amount [2]int64

const (
	cost = iota // in 1e-12 dollars
	tokens
)

var limitOf = [...]Limit{cost: LimitCost, tokens: LimitTokens}

func (a *amount) add(b amount, sign int64) {
	a[cost] += sign * b[cost]
	a[tokens] += sign * b[tokens]
}

func amountOf(u model.Usage) amount {
	return amount{money.Pico(u.Cost), int64(max(u.TotalTokens, u.PromptTokens+u.CompletionTokens, 0))}
}

func format(measure int, n int64) string {
	if measure == cost {
		return "$" + money.FromPico(n).String()
	}
	return fmt.Sprint(n, " tokens")
}

// account is the state of one budget. The accounts of nested budgets share the
// outermost one's lock, so that a call is admitted to all of them or to none.
type account struct {
	Budget
	outer       *account
	agentsAbove int
	// capped says which measures this account limits, and anyCapped which are
	// limited by it or one around it.
	capped, anyCapped [2]bool
	limit             amount

	mu         *sync.Mutex
	usage      model.Usage
	modelCalls int // those in flight too
	toolCalls  int
	// inFlight is reserved by calls that are running, and held by those that
	// have ended without saying what they cost.
	inFlight, held amount
	running        map[*reservation]struct{}
	unknown        map[*reservation]struct{}
	waiting        []*reservation
	// overrun is set once a call was billed beyond its bound. No bound can be
	// trusted after that.
	overrun *BudgetError
}

func newAccount(outer *account, b Budget, agentsAbove int) *account {
	a := &account{
		Budget: b, outer: outer, agentsAbove: agentsAbove,
		capped: [2]bool{b.MaxCost.IsSet(), b.MaxTokens != 0}, limit: amount{money.Pico(b.MaxCost), int64(b.MaxTokens)},
	}
	if a.anyCapped = a.capped; outer == nil {
		a.mu = new(sync.Mutex)
		return a
	}
	a.mu, a.anyCapped = outer.mu, [2]bool{a.capped[cost] || outer.anyCapped[cost], a.capped[tokens] || outer.anyCapped[tokens]}
	return a
}

// chain yields a and the accounts around it.
func (a *account) chain() iter.Seq[*account] {
	return func(yield func(*account) bool) {
		for at := a; at != nil && yield(at); {
			at = at.outer
		}
	}
}

// reserves reports whether calls need a bound.
func (a *account) reserves() bool { return a.anyCapped[cost] || a.anyCapped[tokens] }

// room is what is left of a measure, if no call in flight were to cost anything.
func (a *account) room(measure int) int64 {
	if !a.capped[measure] {
		return math.MaxInt64
	}
	return max(max(a.limit[measure], -1)-amountOf(a.usage)[measure], -1) - a.held[measure]
}

func (a *account) spending() Spending {
	return Spending{a.usage, a.toolCalls, money.FromPico(a.held[cost]), money.FromPico(a.inFlight[cost])}
}

func (a *account) exceeded(limit Limit, reason string, args ...any) *BudgetError {
	return &BudgetError{Limit: limit, Reason: fmt.Sprintf(reason, args...), Spending: a.spending()}
}

func (a *account) countToolCall(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a := range a.chain() {
		if a.MaxToolCalls != 0 && a.toolCalls >= a.MaxToolCalls {
			return run.Raise(ctx, a.exceeded(LimitToolCalls, "all %d are used", a.toolCalls))
		}
	}
	for a := range a.chain() {
		a.toolCalls++
	}
	return nil
}

// checkDepth may be called on a nil account.
func (a *account) checkDepth(agent *run.Scope) error {
	for a := range a.chain() {
		if a.MaxDepth == 0 {
			continue
		}
		if agents := agent.Agents(); len(agents)-a.agentsAbove-1 > max(a.MaxDepth, 0) {
			reason := fmt.Sprintf("the chain %q is deeper than %d", agents, max(a.MaxDepth, 0))
			return run.Raise(agent, &BudgetError{Limit: LimitDepth, Reason: reason})
		}
	}
	return nil
}
