package fxmodule_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func TestProvidedRulesGovernEveryRun(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Call("search", `{"Text":"a"}`), openroutertest.Call("search", `{"Text":"b"}`), openroutertest.Say("Done."))
	var w writer
	fxtest.New(t, fx.NopLogger, fxmodule.Module, fxmodule.OpenRouter(srv.Config()), fxmodule.Tool(newSearch),
		fxmodule.Agent(func(chat model.Chat, s search) (writer, error) {
			// A closure hides the client, so the prices must come from the module.
			a, err := agent.New(model.ChatFunc(chat.Complete), agent.Config{Name: "writer", Model: "example/small", Tools: []tool.Tool{s}})
			return writer{a}, err
		}),
		fx.Provide(func() (harness.PolicyProvider, harness.Approver) {
			return harness.PolicyFunc(func(_ context.Context, id harness.Identity) (harness.Policy, error) {
					return harness.Policy{Tools: id.Roles, Approve: tool.Write}, nil
				}), func(_ context.Context, call harness.Approval) (harness.Decision, error) {
					return harness.Decision{Approved: call.Arguments == `{"Text":"a"}`}, nil
				}
		}), fx.Populate(&w))

	ctx, task := harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1")}), agent.Task{Description: "Work."}
	_, err := w.Run(ctx, task)
	require.ErrorIs(t, err, harness.ErrNoIdentity)

	res, err := w.Run(harness.WithIdentity(ctx, harness.Identity{Subject: "user-1", Roles: []string{"search"}}), task)
	require.NoError(t, err)
	require.Equal(t, "found a", res.Messages[2].Text())
	require.Equal(t, []run.Denial{{Path: "writer/search", Tool: "search", Arguments: `{"Text":"b"}`, Reason: "approval was refused"}}, res.Denials)
	require.Equal(t, srv.Billed(), harness.Spent(ctx).Usage)
}
