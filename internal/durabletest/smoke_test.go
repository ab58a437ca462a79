package durabletest_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
)

func TestTwoRefundsInOneTurn(t *testing.T) {
	store, err := sqlstore.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"))
	require.NoError(t, err)
	defer store.Close()
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Reply{ToolCalls: []model.ToolCall{
		{Name: "refund", Arguments: `{"Order":"a"}`}, {Name: "refund", Arguments: `{"Order":"b"}`},
	}}, openroutertest.Say("done"))
	type order struct{ Order string }
	var paid []string
	refund := tool.New("refund", "", func(_ context.Context, o order) (string, error) {
		paid = append(paid, o.Order)
		return "paid", nil
	}, tool.Keyed(func(o order) string { return o.Order }))
	clerk, err := agent.New(srv.Client(), agent.Config{Tools: []tool.Tool{refund}})
	require.NoError(t, err)
	g := mesh.NewGraph[node.Text]()
	g.AddNode("clerk", node.TextAgent(clerk))
	g.AddEdge(mesh.Start, "clerk")
	g.AddEdge("clerk", mesh.End)
	p, err := g.Compile("p", mesh.WithStore(store))
	require.NoError(t, err)

	tenant := harness.NamedBudget{Store: store, Name: "t", Period: harness.Monthly, Budget: harness.Budget{MaxCost: model.MustUSD("1")}}
	ctx := harness.WithPolicy(harness.WithNamedBudget(t.Context(), tenant), harness.Policy{Tools: []string{"refund"}, Approve: tool.Write})
	res, err := p.Run(ctx, node.Text{Input: "refund both"})
	require.ErrorIs(t, err, run.ErrPaused)
	pauses, err := harness.Pauses(t.Context(), store, harness.PauseFilter{})
	require.NoError(t, err)
	require.Len(t, pauses, 2)
	for _, pause := range pauses {
		require.NoError(t, harness.Decide(t.Context(), store, pause.ID, harness.Decision{By: "ops", Approved: pause.Arguments == `{"Order":"a"}`}))
	}
	for range 2 {
		res, err = p.Resume(t.Context(), res.RunID)
		require.NoError(t, err)
		require.Equal(t, "done", res.State.Output)
		require.Equal(t, []string{"a"}, paid)
		require.Equal(t, srv.Billed(), res.Usage)
		require.Len(t, res.Denials, 1)
	}
	spent, err := tenant.Spent(t.Context())
	require.NoError(t, err)
	require.Equal(t, srv.Billed(), spent.Usage)
}
