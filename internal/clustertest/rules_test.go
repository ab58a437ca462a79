package clustertest_test

import (
	"context"
	"errors"
	"sync"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// dear has each call take all its tokens, so that about a dozen fit in the cap that it returns.
func (w *world) dear() harness.Budget {
	w.service.Handle(func(openroutertest.Request) openroutertest.Reply {
		return openroutertest.Reply{Text: "yes", CompletionTokens: 100}
	})
	_, err := w.say(w.ctx, "0")
	w.NoError(err)
	var most model.Usage
	for range 12 {
		most = most.Add(w.service.Billed())
	}
	return harness.Budget{MaxCost: most.Cost}
}

func (w *world) requireCapHeld(b harness.Budget, spent model.Usage, err error) {
	w.Helper()
	exhausted, ok := errors.AsType[*harness.BudgetError](err)
	w.True(ok, err)
	w.Equal(harness.LimitCost, exhausted.Limit)
	w.NotContains(err.Error(), "pool")
	w.LessOrEqual(len(w.service.Requests())-1, 12, "each costs a twelfth of the cap")
	w.Greater(spent.ModelCalls, 6)
	w.LessOrEqual(spent.Cost.Cmp(b.MaxCost), 0)
}

func capHoldsAcrossWorkers(w *world) {
	budget := w.dear()
	ctx := harness.WithBudget(w.ctx, budget)
	res, err := w.deploy(chain(spread(40, w.say))).Run(ctx, state{}, mesh.WithRunID("r"))
	w.requireCapHeld(budget, res.Usage, err)
	w.Equal(res.Usage, harness.Spent(ctx).Usage)

	w.awaitStatus(run.Failed)
	w.NoError(w.store.Delete(w.ctx, "r"))
	left, err := w.store.Documents(w.ctx, run.DocumentFilter{Space: "budget"})
	w.NoError(err)
	w.Empty(left)
}

func capHoldsAcrossRuns(w *world) {
	budget := w.dear()
	ctx, p := harness.WithBudget(w.ctx, budget), w.deploy(chain(spread(5, w.say)))
	for range 3 { // before any run, and in this process
		_, err := w.say(ctx, "0")
		w.NoError(err)
	}
	errs := make([]error, 4)
	var runs sync.WaitGroup
	for i := range errs {
		runs.Go(func() { _, errs[i] = p.Run(ctx, state{}) })
	}
	runs.Wait()
	w.requireCapHeld(budget, harness.Spent(ctx).Usage, errors.Join(errs...))
}

func capOfANodeHoldsAcrossWorkers(w *world) {
	budget := w.dear()
	res, err := w.deploy(chain(func(ctx context.Context, s state) (state, error) {
		return spread(40, w.say)(harness.WithBudget(ctx, budget), s)
	})).Run(w.ctx, state{})
	w.requireCapHeld(budget, res.Usage, err)
}

// try says whether the tool of this name may run.
func try(ctx context.Context, name string) (string, error) {
	id, _ := harness.IdentityOf(ctx)
	whoAmI := tool.New("tool"+name, "", func(context.Context, struct{}) (string, error) { return id.Subject, nil })
	out, err := harness.CallTool(ctx, whoAmI, tool.Call{Arguments: "{}"})
	if _, denied := errors.AsType[*harness.DeniedError](err); denied {
		return "denied", nil
	}
	return out.Text, err
}

func rulesReachTheParts(w *world) {
	p := w.deploy(chain(func(ctx context.Context, s state) (state, error) {
		return spread(3, try)(harness.WithPolicy(ctx, harness.Policy{Tools: []string{"tool0", "tool1"}}), s)
	}))
	ctx := harness.WithPolicy(harness.WithIdentity(w.ctx, harness.Identity{Subject: "ann"}), harness.Policy{Tools: []string{"tool1", "tool2"}})
	res := w.start(ctx, p, nil)
	w.Equal([]string{"denied", "ann", "denied"}, res.State.Log)
	w.Len(res.Denials, 2)

	// A provider cannot travel, and these workers have none of their own.
	provider := harness.PolicyFunc(func(context.Context, harness.Identity) (harness.Policy, error) { return harness.Policy{}, nil })
	_, err := p.Run(harness.WithPolicyProvider(ctx, provider), state{})
	w.ErrorIs(err, harness.ErrNoProvider)
	w.ErrorIs(err, run.ErrSuspended)
}

func resumerNarrows(w *world) {
	p := w.deploy(chain(func(_ context.Context, s state) (state, error) {
		if w.log.add("a"); len(w.log.all()) == 1 {
			return s, errBoom
		}
		return s, nil
	}, spread(2, try)))
	w.start(harness.WithIdentity(w.ctx, harness.Identity{Subject: "ann"}), p, errBoom)
	res, err := p.Resume(harness.WithPolicy(harness.WithIdentity(w.ctx, harness.Identity{Subject: "bob"}), harness.Policy{Tools: []string{"tool0"}}), "r")
	w.NoError(err)
	w.Equal([]string{"ann", "denied"}, res.State.Log)
}
