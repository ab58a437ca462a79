package harness

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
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

// books is what the accounts of nested budgets share. They have one lock, so that
// a call is admitted to all of them or to none.
type books struct {
	sync.Mutex
	tickets int
	paused  atomic.Int64 // streams that are in their callers' hands
}

// account is the state of one budget.
type account struct {
	Budget
	outer       *account
	agentsAbove int
	// withinRun says that a durable run set the budget, and will again if it is resumed.
	withinRun bool
	// pooled is set once the budget has been left to other processes as well.
	pooled atomic.Pointer[NamedBudget]
	// capped says which measures this account limits, and anyCapped which are
	// limited by it or one around it.
	capped, anyCapped [2]bool
	limit             amount
	// deadline is the earliest of this account and those around it, and late its error.
	deadline time.Time
	late     *BudgetError

	books      *books
	usage      model.Usage
	modelCalls int // those in flight too
	toolCalls  int
	// inFlight is reserved by calls that are running, and held by those that
	// have ended without saying what they cost.
	inFlight, held amount
	running        map[*reservation]struct{}
	unknown        map[*reservation]struct{}
	jobs           map[string]*heldJob // by hold
	waiting        []*reservation      // by ticket
	stalling       bool                // some stream had stalled when they were last scanned
	scanned        time.Time
	lookUps        int       // under way
	nextLookUp     time.Time // none is due before
	// overrun is set once a call was billed beyond its bound. No bound can be
	// trusted after that.
	overrun *BudgetError
}

func newAccount(outer *account, b Budget, agentsAbove int) *account {
	a := &account{
		Budget: b, outer: outer, agentsAbove: agentsAbove,
		capped: [2]bool{b.MaxCost.IsSet(), b.MaxTokens != 0}, limit: amount{money.Pico(b.MaxCost), int64(b.MaxTokens)},
	}
	if b.MaxDuration != 0 {
		a.deadline = time.Now().Add(b.MaxDuration)
		a.late = &BudgetError{Limit: LimitDuration, Reason: fmt.Sprintf("its %v have passed", b.MaxDuration)}
	}
	if a.anyCapped = a.capped; outer == nil {
		a.books = new(books)
		return a
	}
	a.books, a.anyCapped = outer.books, [2]bool{a.capped[cost] || outer.anyCapped[cost], a.capped[tokens] || outer.anyCapped[tokens]}
	if outer.late != nil && (a.late == nil || outer.deadline.Before(a.deadline)) {
		a.deadline, a.late = outer.deadline, outer.late
	}
	return a
}

// overdue goes by the clock, since a context can be cut loose from its deadline.
// Only an undo may do that. It may be called on a nil account.
func (a *account) overdue(ctx context.Context) error {
	if a == nil || a.late == nil || time.Now().Before(a.deadline) {
		return nil
	}
	if scope := engine.From(ctx); scope != nil && scope.Undoing() {
		return nil
	}
	return engine.Raise(ctx, a.late)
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

// room is what is left of a capped measure, if no call in flight were to cost anything.
func (a *account) room(measure int) int64 {
	return max(max(a.limit[measure], -1)-amountOf(a.usage)[measure], -1) - a.held[measure]
}

func (a *account) spending() Spending {
	return Spending{a.usage, a.toolCalls, money.FromPico(a.held[cost]), money.FromPico(a.inFlight[cost])}
}

func (a *account) exceeded(limit Limit, reason string, args ...any) *BudgetError {
	return &BudgetError{Limit: limit, Reason: fmt.Sprintf(reason, args...), Spending: a.spending()}
}

func (a *account) countToolCall(ctx context.Context) error {
	a.books.Lock()
	defer a.books.Unlock()
	for a := range a.chain() {
		if a.MaxToolCalls != 0 && a.toolCalls >= a.MaxToolCalls {
			return engine.Raise(ctx, a.exceeded(LimitToolCalls, "all %d are used", a.toolCalls))
		}
	}
	for a := range a.chain() {
		a.toolCalls++
	}
	return nil
}

// checkDepth counts the agents at work, and those to come. It may be called on a nil account.
func (a *account) checkDepth(agent *engine.Scope, next ...string) error {
	for a := range a.chain() {
		if a.MaxDepth == 0 {
			continue
		}
		if agents := append(agent.Agents(), next...); len(agents)-a.agentsAbove-1 > max(a.MaxDepth, 0) {
			reason := fmt.Sprintf("the chain %q is deeper than %d", agents, max(a.MaxDepth, 0))
			return engine.Raise(agent, &BudgetError{Limit: LimitDepth, Reason: reason})
		}
	}
	return nil
}
