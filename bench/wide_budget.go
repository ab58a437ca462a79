package main

import (
	"context"
	"runtime"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

var prices = catalog.Static(catalog.Model{
	ID: modelID, ContextLength: 200_000,
	Pricing: catalog.Pricing{Prompt: catalog.MustPrice("1e-6"), Completion: catalog.MustPrice("5e-6")},
})

// priced is an agent whose calls a dollar cap can bound.
func priced(tools ...tool.Tool) agent.Config {
	return agent.Config{Model: modelID, Options: model.Options{MaxTokens: 100}, Tools: tools}
}

// underCap runs op under a cap that pays for its calls and has spare microdollars
// for reservations, and checks what was spent.
func underCap(op operation, calls, spare int) operation {
	total, budget := microdollars(calls*microdollarsACall), harness.Budget{MaxCost: microdollars(calls*microdollarsACall + spare)}
	return func(ctx context.Context) error {
		ctx = harness.WithBudget(catalog.NewContext(ctx, prices), budget)
		err := op(ctx)
		return expect(harness.Spent(ctx).Usage.Cost.String(), total.String(), err)
	}
}

// cappedTurns reserves for a history that grows with each turn.
func cappedTurns(f *fixture, via way, pages int) (operation, error) {
	op, err := steppingVia(f, via, priced(pageTool(toolName)), agent.Task{}, reading(pages)...)
	return underCap(op, pages+1, 10_000_000), err
}

// callers has many runs make one model call each, all at once.
func callers(f *fixture, via way, runs int) (operation, error) {
	chat := answering(finalAnswer)
	ask, err := agentVia(f, via, model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) {
		runtime.Gosched() // or else each call would end before the next began
		return chat(ctx, req)
	}), priced())
	return crowd{Runs: runs}.atOnce(ask.answers(agent.Task{}, 1)), err
}

// contendedBudget has one cap for all callers. It pays for them all, but has room
// for only 9 to 20 reservations, so the rest must queue.
func contendedBudget(f *fixture, via way, runs int) (operation, error) {
	all, err := callers(f, via, runs)
	return underCap(all, runs, 30_000), err
}

// namedBudget has the callers share a stored cap, which has room for them all.
func namedBudget(f *fixture, via way, runs int) (operation, error) {
	store, err := unsyncedStore(f)
	if err != nil {
		return nil, err
	}
	all, err := callers(f, via, runs)
	return func(ctx context.Context) error {
		budget := harness.NamedBudget{Store: store, Name: run.NewID(), Period: harness.Forever, MaxCost: model.MustUSD("100")}
		if err := all(harness.WithNamedBudget(catalog.NewContext(ctx, prices), budget)); err != nil {
			return err
		}
		spent, err := budget.Spent(ctx)
		return expect(spent.Usage.Cost.String(), microdollars(runs*microdollarsACall).String(), err)
	}, err
}
