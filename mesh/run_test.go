package mesh_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

func loop(passes int) *mesh.Graph[state] {
	g := logging("check")
	g.AddFunc("work", func(ctx context.Context, s state) (state, error) {
		spend(ctx, "0.01")
		s.Count++
		return s, nil
	})
	chain(g, mesh.Start, "work", "check")
	g.AddConditionalEdge("check", func(s state) string {
		if s.Count < passes {
			return "work"
		}
		return mesh.End
	}, "work", mesh.End)
	return g
}

func TestLoopsStopAtTheStepLimit(t *testing.T) {
	res, err := compile(t, loop(100)).Run(t.Context(), state{})
	require.NoError(t, err)
	require.Equal(t, "1", res.Usage.Cost.String())

	_, err = compile(t, loop(101)).Run(t.Context(), state{})
	require.ErrorAs(t, err, new(*mesh.StepLimitError))

	res, err = compile(t, loop(101), mesh.WithMaxSteps(3)).Run(t.Context(), state{})
	require.ErrorContains(t, err, `pipeline "p": node "work": step limit: already visited 3 times`)
	require.Equal(t, 3, res.State.Count)
	require.Equal(t, "0.03", res.Usage.Cost.String())
}

func TestALongChainNeedsNoHigherLimit(t *testing.T) {
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	g := logging(names...)
	chain(g, append(append([]string{mesh.Start}, names...), mesh.End)...)
	res, err := compile(t, g).Run(t.Context(), state{})
	require.NoError(t, err)
	require.Equal(t, names, res.State.Log)
}

func TestAFailureNamesItsNodeAndKeepsStateAndUsage(t *testing.T) {
	broken := errors.New("broken")
	for name, fail := range map[string]func() error{"error": func() error { return broken }, "panic": func() error { panic(broken) }} {
		t.Run(name, func(t *testing.T) {
			g := logging("a", "c")
			g.AddFunc("b", func(ctx context.Context, s state) (state, error) {
				spend(ctx, "0.25")
				s.Count = 99
				return s, fail()
			})
			chain(g, mesh.Start, "a", "b", "c", mesh.End)

			res, err := compile(t, g).Run(t.Context(), state{}, mesh.WithRunID("r1"))
			require.ErrorIs(t, err, broken)
			var failed *mesh.Error
			require.ErrorAs(t, err, &failed)
			require.Equal(t, "b", failed.Node)
			require.Equal(t, name == "panic", errors.As(err, new(*run.PanicError)))
			require.Equal(t, state{Log: []string{"a"}}, res.State)
			require.Equal(t, "0.25", res.Usage.Cost.String())
			require.Equal(t, "r1", res.RunID)
		})
	}
}

func TestAConditionThatGoesWrongIsAnError(t *testing.T) {
	for want, choose := range map[string]func(state) string{
		`chose "revuew", which is not among its targets ["review"]; did you mean "review"?`: func(state) string { return "revuew" },
		`node "a": panic: oops`: func(state) string { panic("oops") },
	} {
		g := logging("a", "review")
		g.AddEdge(mesh.Start, "a")
		g.AddConditionalEdge("a", choose, "review")
		g.AddEdge("review", mesh.End)
		res, err := compile(t, g).Run(t.Context(), state{})
		require.ErrorContains(t, err, want)
		require.Equal(t, []string{"a"}, res.State.Log)
	}
}

func TestCancellationStopsBeforeTheNextNode(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	why := errors.New("the user left")
	g := logging("b")
	g.AddFunc("a", func(_ context.Context, s state) (state, error) { cancel(why); return s, nil })
	chain(g, mesh.Start, "a", "b", mesh.End)
	res, err := compile(t, g).Run(ctx, state{})
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, err, why)
	require.Empty(t, res.State.Log)
}

func TestConcurrentRunsKeepTheirOwnAccounts(t *testing.T) {
	p := compile(t, loop(50))
	var wg sync.WaitGroup
	for i := range 50 {
		wg.Go(func() {
			res, err := p.Run(t.Context(), state{Count: i})
			assert.NoError(t, err)
			assert.Equal(t, 50-i, res.Usage.ModelCalls)
		})
	}
	wg.Wait()
}

func TestStream(t *testing.T) {
	var got []string
	for e, err := range compile(t, loop(1)).Stream(t.Context(), state{}, mesh.WithRunID("r1")) {
		require.NoError(t, err)
		require.Equal(t, "r1", e.RunID)
		got = append(got, fmt.Sprint(e.Seq, " ", e.Kind, " ", e.Path, " ", e.Usage.Cost))
		if res, ok := mesh.ResultOf[state](e); ok {
			got = append(got, fmt.Sprint(res.State))
		}
	}
	require.Equal(t, []string{
		"1 pipeline_started p 0", "2 node_started p/work 0", "3 model_called p/work 0.01", "4 node_finished p/work 0.01",
		"5 node_started p/check 0", "6 node_finished p/check 0", "7 routed p/check 0", "8 pipeline_finished p 0.01",
		"9 done  0.01", "{[check] 1}",
	}, got)
}

func TestLeavingAStreamRunsNothingMore(t *testing.T) {
	g := mesh.NewGraph[state]()
	g.AddFunc("pay", func(_ context.Context, s state) (state, error) { t.Error("the node ran"); return s, nil })
	chain(g, mesh.Start, "pay", mesh.End)
	for e, err := range compile(t, g).Stream(t.Context(), state{}) {
		require.NoError(t, err)
		if e.Kind == run.NodeStarted {
			break
		}
	}
}
