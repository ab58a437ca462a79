package harness_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func denied(t *testing.T, err error) string {
	t.Helper()
	var e *harness.DeniedError
	require.ErrorAs(t, err, &e)
	return e.Reason
}

var anyTool = harness.Policy{Tools: []string{"*"}}

func TestDeniedToolIsNotOfferedNotRunAndRecorded(t *testing.T) {
	read, reads := probe("read", tool.WithEffects(tool.Read))
	deploy, deploys := probe("deploy")
	fetch, fetches := probe("fetch", tool.WithEffects(tool.Network))
	srv := openroutertest.Start(t)
	srv.Script(
		openroutertest.Call("deploy", `{"wrong":1}`),
		openroutertest.Reply{ToolCalls: []model.ToolCall{{Name: "unknown"}, {Name: "fetch"}}},
		openroutertest.Call("read", "{}"), openroutertest.Say("Done."))
	ctx := harness.WithPolicy(t.Context(), harness.Policy{Tools: []string{"read", "fetch"}})
	ctx = harness.WithPolicy(ctx, harness.Policy{Tools: []string{"*"}, Network: true})
	res, err := newAgent(t, srv.Client(), agent.Config{Name: "a", Tools: []tool.Tool{read, deploy, fetch}}).Run(ctx, work)
	require.NoError(t, err)

	require.Equal(t, []int64{1, 0, 0}, []int64{reads.Load(), deploys.Load(), fetches.Load()})
	require.Equal(t, []run.Denial{
		{Path: "a/deploy", Tool: "deploy", Arguments: `{"wrong":1}`, Reason: "the policy does not allow this tool"},
		{Path: "a/fetch", Tool: "fetch", Reason: "the policy does not allow network access"},
	}, res.Denials)
	require.Equal(t, 1, res.Metrics.ToolCalls)
	require.Equal(t, res.RunID, res.TraceID)
	last := srv.Requests()[3]
	require.Len(t, last.Tools, 1)
	require.Equal(t, "Denied, and not run: the policy does not allow this tool.", last.ToolResults()[0].Text)
	require.Equal(t, `Error: there is no tool "unknown". The tools are: read.`, last.ToolResults()[1].Text)

	require.False(t, harness.GrantsNetwork(ctx))
	require.False(t, harness.GrantsNetwork(t.Context()))
	require.True(t, harness.GrantsNetwork(harness.WithPolicy(t.Context(), harness.Policy{Network: true})))
}

func TestToolThatRanIsNotReportedAsDenied(t *testing.T) {
	deploy, _ := probe("deploy")
	outer := tool.New("outer", "", func(ctx context.Context, _ target) (int, error) { return 0, use(ctx, deploy, "") })
	ctx := harness.WithPolicy(t.Context(), harness.Policy{Tools: []string{"outer"}})
	require.Equal(t, model.ToolFailed, harness.StatusOf(ctx, use(ctx, outer, "")))
}

func TestResources(t *testing.T) {
	ctx := harness.WithPolicy(t.Context(), harness.Policy{
		Tools: []string{"*"}, Resources: []string{"src/**", "orders/*", "*", "["}, ReadOnlyResources: []string{"docs/**"},
	})
	read, _ := probe("read", tool.WithEffects(tool.Read), touchesTarget)
	write, _ := probe("write", touchesTarget)
	for resource, want := range map[string][2]bool{
		"src/a/b.go": {true, true}, "src/**": {true, true}, "orders/7": {true, true}, "docs/a": {true, false}, "docs/**": {true, false},
		"orders/7/card": {}, "orders/**": {}, "**": {}, "srcs/a": {}, "src/../keys/a": {}, `src/..\keys`: {},
	} {
		require.Equal(t, want, [2]bool{use(ctx, read, resource) == nil, use(ctx, write, resource) == nil}, resource)
		require.Equal(t, want, [2]bool{harness.Permits(ctx, resource, tool.Read), harness.Permits(ctx, resource, tool.Write)}, resource)
	}
	require.Equal(t, `the policy allows only reading the resource "docs/a"`, denied(t, use(ctx, write, "docs/a")))
}

func TestServerTools(t *testing.T) {
	req := hi(1)
	req.ServerTools = []model.ServerTool{{Type: "openrouter:web_search"}, {Type: "openrouter:bash"}}
	for i, c := range []struct {
		policy harness.Policy
		kept   int
	}{
		{harness.Policy{Tools: []string{"*"}, Network: true}, 2},
		{harness.Policy{Tools: []string{"*"}, Network: true, Approve: tool.Write}, 1},
		{harness.Policy{Tools: []string{"openrouter:web_*"}, Network: true}, 1},
		{harness.Policy{Tools: []string{"*"}, Network: true, Approve: tool.Network}, 0},
		{anyTool, 0},
	} {
		f, err := begin(harness.WithPolicy(t.Context(), c.policy), req)
		require.NoError(t, err)
		require.Equal(t, req.ServerTools[:c.kept], f.req.ServerTools, i)
	}
	for _, implied := range []model.Request{
		{Model: "a/b:online"}, {Model: "@preset/mine"}, {Model: "perplexity/sonar"},
		{Fallbacks: []string{"a/b:online"}},
		{Plugins: []model.Plugin{{ID: "web-fetch"}}},
		{Extra: map[string]any{"web_search_options": map[string]any{}}},
	} {
		scope := inRun(harness.WithPolicy(t.Context(), anyTool), t)
		_, err := begin(scope, implied)
		require.Equal(t, "the policy does not allow network access", denied(t, err))
		require.Len(t, scope.Record().Denials, 1)
	}
}

func TestApproval(t *testing.T) {
	pay, payments := probe("pay", touchesTarget)
	read, _ := probe("read", tool.WithEffects(tool.Read))
	ctx := harness.WithPolicy(t.Context(), harness.Policy{Tools: []string{"*"}, Resources: []string{"**"}, Approve: tool.Write})
	ctx = harness.WithIdentity(ctx, harness.Identity{Subject: "user-1"})
	var asked harness.Approval
	says := func(ctx context.Context, d harness.Decision, err error) context.Context {
		return harness.WithApprover(ctx, func(_ context.Context, call harness.Approval) (harness.Decision, error) {
			asked = call
			return d, err
		})
	}
	yes := harness.Decision{Approved: true}
	const nobody = "the call needs approval, and there is nobody to give it"

	require.NoError(t, use(ctx, read, ""))
	require.Equal(t, nobody, denied(t, use(ctx, pay, "a")))
	require.Equal(t, nobody, denied(t, use(says(inRun(ctx, t), yes, nil), pay, "a")), "a node approves itself")
	require.Equal(t, "approval was refused: too much", denied(t, use(says(ctx, harness.Decision{Reason: "too much"}, nil), pay, "a")))
	require.Equal(t, "approval was refused", denied(t, use(says(inRun(says(ctx, yes, nil), t), harness.Decision{}, nil), pay, "a")))
	require.Equal(t, "approval could not be obtained", denied(t, use(says(ctx, yes, errors.New("down")), pay, "a")))
	require.Equal(t, "approval could not be obtained", denied(t, use(harness.WithApprover(ctx, nil), pay, "a")))

	stopped := inRun(says(ctx, yes, &harness.BudgetError{Limit: harness.LimitCost}), t)
	exhausted(t, use(stopped, pay, "a"), harness.LimitCost)
	require.Empty(t, stopped.Record().Denials)
	require.Zero(t, payments.Load())

	scope := inRun(says(ctx, yes, nil), t)
	require.NoError(t, use(scope, pay, "orders/7"))
	require.Equal(t, harness.Approval{
		RunID: scope.ID(), Path: "node/pay", Identity: harness.Identity{Subject: "user-1"},
		Tool: "pay", Arguments: `{"name":"orders/7"}`, Effects: tool.Write, Resources: []string{"orders/7"},
	}, asked)
	require.EqualValues(t, 1, payments.Load())
}
