package harness

import (
	"context"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/tool"
)

// maxNesting ends a tool that runs its own agent for ever, where no budget does.
const maxNesting = 32

func init() { engine.EnterAgent = enterAgent }

// enterAgent admits the agent whose scope has just begun, and returns the context
// for its work: with its own budget, which may be zero, and with what the policy
// providers grant it. Call leave when the work is done.
func enterAgent(scope *engine.Scope, budget Budget) (_ context.Context, leave func(), err error) {
	var ctx context.Context = scope
	leave = func() {}
	if scope.Depth() > maxNesting && len(scope.Agents()) > maxNesting {
		return ctx, leave, engine.Raise(ctx, &BudgetError{Limit: LimitDepth, Reason: fmt.Sprintf("agents nest more than %d deep", maxNesting)})
	}
	if budget != (Budget{}) {
		ctx, leave = openBudget(ctx, budget, len(scope.Agents())-1)
	}
	r := rulesOf(ctx)
	if r == nil {
		return ctx, leave, nil
	}
	if err := r.account.checkDepth(scope); err != nil || len(r.providers) == 0 {
		return ctx, leave, err
	}
	fresh := *r
	fresh.asked = 0
	g, err := fresh.grant(ctx)
	if err != nil {
		// A provider's trouble is not for the model of an agent above to read.
		return ctx, leave, tool.Abort(err)
	}
	// In a resumed run the agent also keeps to what it was granted before.
	id, _ := IdentityOf(ctx)
	before, err := journal.Memo(ctx, "grant", []any{id.Agent, id.Ancestry}, func(context.Context) ([]Policy, error) { return g.policies(), nil })
	if err != nil {
		return ctx, leave, err
	}
	for i := 0; i < len(before) && r.began != nil; i++ {
		g = append(g, placed[*Policy]{&before[i], g[min(i, len(g)-1)].depth})
	}
	return with(ctx, func(r *rules) { r.policies, r.asked = g, len(r.providers) }), leave, nil
}
