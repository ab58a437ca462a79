package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
)

// contendedBudget has many callers make one call each under one cap. The cap pays
// for them all, but has room for only 9 to 20 reservations, so the rest must queue.
func contendedBudget(_ *fixture, callers int) (operation, error) {
	const microdollarsACall, microdollarsSpare = 35, 30_000
	dollars := func(micro int) model.USD { return model.MustUSD(fmt.Sprintf("%de-6", micro)) }
	total := dollars(callers * microdollarsACall)
	budget := harness.Budget{MaxCost: dollars(callers*microdollarsACall + microdollarsSpare)}
	prices := catalog.Static(catalog.Model{
		ID: modelID, ContextLength: 200_000,
		Pricing: catalog.Pricing{Prompt: catalog.MustPrice("1e-6"), Completion: catalog.MustPrice("5e-6")},
	})
	reply := model.Response{Message: model.Assistant(finalAnswer), Usage: model.Usage{
		ModelCalls: 1, PromptTokens: 10, CompletionTokens: 5, TotalTokens: tokensPerCall, Cost: dollars(microdollarsACall),
	}}
	chat := model.ChatFunc(func(context.Context, model.Request) (model.Response, error) {
		runtime.Gosched() // or else each call would end before the next began
		return reply, nil
	})
	all := crowd{Runs: callers}.atOnce(func(ctx context.Context) error {
		resp, err := harness.Complete(ctx, chat, &model.Request{
			Model: modelID, Messages: []model.Message{model.User(question)}, Options: model.Options{MaxTokens: 100},
		})
		return expect(resp.Message.Text(), finalAnswer, err)
	})
	return func(ctx context.Context) error {
		ctx = harness.WithBudget(catalog.NewContext(ctx, prices), budget)
		err := all(ctx)
		return expect(harness.Spent(ctx).Usage.Cost.String(), total.String(), err)
	}, nil
}
