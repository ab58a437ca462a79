package mesh_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

var look = tool.New("look", "", func(context.Context, struct{}) (tool.Result, error) {
	return tool.Result{Evidence: []run.Evidence{{Kind: "seen"}}}, nil
}, tool.WithEffects(tool.Read))

func TestAnExhaustedBudgetEndsTheRunWhateverTheNodeDoes(t *testing.T) {
	tries := 0
	overspend := func(ctx context.Context, s state) (state, error) {
		tries++
		_, _ = harness.CallTool(ctx, look, tool.Call{})
		_, err := harness.CallTool(ctx, look, tool.Call{})
		s.Count++
		return s, err
	}
	drop := func(ctx context.Context, s state) (state, error) { s, _ = overspend(ctx, s); return s, nil }
	for name, declare := range map[string]func(*mesh.Graph[state]){
		"drops the error": func(g *mesh.Graph[state]) { g.AddFunc("a", drop) },
		"is retried":      func(g *mesh.Graph[state]) { g.AddFunc("a", overspend, mesh.Retry(mesh.RetryConfig{})) },
		"is isolated":     func(g *mesh.Graph[state]) { g.AddFunc("a", overspend, mesh.OnError(mesh.Isolate)) },
		"panics, isolated": func(g *mesh.Graph[state]) {
			g.AddFunc("a", func(ctx context.Context, s state) (state, error) { _, _ = drop(ctx, s); panic("oops") }, mesh.OnError(mesh.Isolate))
		},
		"falls back": func(g *mesh.Graph[state]) {
			g.AddFunc("a", overspend, mesh.FallbackTo("backup"))
			g.AddRecovery("backup", logs("backup"))
		},
		"maps, isolated": func(g *mesh.Graph[state]) {
			g.AddFunc("a", func(ctx context.Context, s state) (state, error) {
				_, _ = mesh.Map(ctx, make([]state, 3), 1, drop, mesh.OnError(mesh.Isolate))
				return s, nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			tries = 0
			g := logging("first", "after")
			declare(g)
			chain(g, mesh.Start, "first", "a", "after", mesh.End)
			// The budget is spent, and the undo's own tool must run all the same.
			undone := run.ErrNotFound
			g.AddUndo("first", func(ctx context.Context, _ state) error {
				_, undone = harness.CallTool(ctx, look, tool.Call{})
				return undone
			})

			res, err := compile(t, g).Run(harness.WithBudget(t.Context(), harness.Budget{MaxToolCalls: 1}), state{})
			var exhausted *harness.BudgetError
			require.ErrorAs(t, err, &exhausted)
			require.Equal(t, harness.LimitToolCalls, exhausted.Limit)
			require.Equal(t, state{Log: []string{"first"}}, res.State)
			require.Equal(t, 1, tries)
			require.NoError(t, undone)
			require.Equal(t, 2, res.Metrics.ToolCalls)
			require.Equal(t, "seen", res.Evidence[0].Kind)
		})
	}
}

func TestOutputAfterTheLimitOfDurationIsDiscarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := mesh.NewGraph[state]()
		g.AddFunc("deaf", func(_ context.Context, s state) (state, error) {
			time.Sleep(time.Hour)
			s.Count = 1
			return s, nil
		})
		chain(g, mesh.Start, "deaf", mesh.End)
		res, err := compile(t, g).Run(harness.WithBudget(t.Context(), harness.Budget{MaxDuration: time.Minute}), state{})
		require.ErrorAs(t, err, new(*harness.BudgetError))
		require.Zero(t, res.State.Count)
		require.Equal(t, time.Hour, res.Metrics.Duration)
	})
}

func TestAPipelineWithAProviderAndNoIdentityDoesNotBegin(t *testing.T) {
	g := logging("a")
	chain(g, mesh.Start, "a", mesh.End)
	provider := harness.PolicyFunc(func(context.Context, harness.Identity) (harness.Policy, error) { return harness.Policy{}, nil })
	res, err := compile(t, g).Run(harness.WithPolicyProvider(t.Context(), provider), state{})
	require.ErrorIs(t, err, harness.ErrNoIdentity)
	require.Empty(t, res.State.Log)
}
