package harness

import (
	"context"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

// Budget limits some work. A field that is not set adds no limit, and a negative
// one leaves no room at all.
type Budget struct {
	// MaxModelCalls counts attempts, a client's own retries included.
	MaxModelCalls int `json:"max_model_calls,omitempty"`
	MaxToolCalls  int `json:"max_tool_calls,omitempty"`
	// MaxTokens limits prompt and completion tokens together. Like MaxCost, it is
	// kept by reserving the most that each call could take.
	MaxTokens int `json:"max_tokens,omitempty"`
	// MaxDuration counts from when the budget is set.
	MaxDuration time.Duration `json:"max_duration,omitempty"`
	// MaxDepth limits delegation: at 1 an agent may have delegates, but those may
	// not.
	MaxDepth int `json:"max_depth,omitempty"`
	// MaxCost is a hard cap on what is billed. model.MustUSD("0") is set, and
	// refuses every paid call.
	MaxCost model.USD `json:"max_cost,omitzero"`
}

// WithBudget limits all the work that is done with the returned context, however
// many runs that is and however many go on at once. Budgets nest: work counts
// against each one around it, so an inner budget can only narrow an outer one.
//
// Work that would go beyond a limit is not begun. Its run ends with a
// [*BudgetError], and its result holds what was done and spent until then.
func WithBudget(ctx context.Context, b Budget) context.Context {
	if slot := journal.From(ctx); b != b.local() && slot.Divisible(ctx) {
		return WithNamedBudget(ctx, poolWithin(slot, b))
	}
	// With no end to the work, the timer of MaxDuration is freed when it fires.
	ctx, _ = openBudget(ctx, b, len(engine.From(ctx).Agents()))
	return ctx
}

// openBudget begins an account for the agents below the first few, and returns
// what frees its timer.
func openBudget(ctx context.Context, b Budget, agentsAbove int) (context.Context, context.CancelFunc) {
	ctx = with(ctx, func(r *rules) {
		r.account = newAccount(r.account, b, agentsAbove)
		r.account.withinRun = journal.From(ctx) != nil
	})
	if b.MaxDuration == 0 {
		return ctx, func() {}
	}
	a := accountOf(ctx)
	return context.WithDeadlineCause(ctx, a.deadline, a.late)
}

// Spending is the state of a budget.
type Spending struct {
	// Usage is what has been settled. If it has unpriced calls, its cost is
	// incomplete, and Held is the most that they can add.
	Usage     model.Usage
	ToolCalls int
	Held      model.USD
	// Reserved is the most that the calls now in flight can add.
	Reserved model.USD
}

// Spent returns the state of the innermost budget of ctx.
func Spent(ctx context.Context) Spending {
	a := accountOf(ctx)
	if a == nil {
		return Spending{}
	}
	a.books.Lock()
	defer a.books.Unlock()
	return a.spending()
}

// Limit names a field of a [Budget].
type Limit string

// The limits of a budget.
const (
	LimitModelCalls Limit = "model calls"
	LimitToolCalls  Limit = "tool calls"
	LimitTokens     Limit = "tokens"
	LimitDuration   Limit = "duration"
	LimitDepth      Limit = "delegation depth"
	LimitCost       Limit = "cost"
)

// BudgetError ends a run that has come to a limit, or wants to make a call that
// could go beyond it. It is a [run.Signal].
type BudgetError struct {
	Limit  Limit
	Reason string
	// Spending is that of the budget at the time. It is not set for a limit of
	// duration or depth.
	Spending
	// Err is what kept a call from being priced, if something failed.
	Err error
}

// Error names the limit and the reason.
func (e *BudgetError) Error() string { return fmt.Sprintf("budget for %s: %s", e.Limit, e.Reason) }

// Unwrap returns Err or, for a limit of duration, context.DeadlineExceeded.
func (e *BudgetError) Unwrap() error {
	if e.Limit == LimitDuration {
		return context.DeadlineExceeded
	}
	return e.Err
}

// Signal marks the error as a [run.Signal].
func (*BudgetError) Signal() {}
