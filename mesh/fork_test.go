package mesh_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

func TestAJoinAfterAChoiceAndUnequalBranchesRunsOnce(t *testing.T) {
	for _, pick := range []string{"a", "b"} {
		g := logging("choose", "a", "b", "long1", "long2", "long3", "join")
		g.AddFork(mesh.Start, "choose", "long1")
		g.AddConditionalEdge("choose", func(state) string { return pick }, "a", "b")
		g.AddEdge("a", "join")
		g.AddEdge("b", "join")
		chain(g, "long1", "long2", "long3", "join", mesh.End)
		require.Equal(t, []string{"choose", pick, "long1", "long2", "long3", "join"}, succeed(t, g, state{}).State.Log)
	}
}

func TestAWriteThatComesByTwoWaysAppliesOnce(t *testing.T) {
	g := logging("A", "B", "C", "D", "E")
	g.AddFork(mesh.Start, "A", "B")
	fanOut(g, "A", "E", "C", "D")
	g.AddEdge("B", "D")
	g.AddEdge("E", mesh.End)
	require.Equal(t, []string{"A", "C", "B", "D", "E"}, succeed(t, g, state{}).State.Log)
}

func TestAFastBranchDoesNotWaitForASlowOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done := make(chan struct{})
		g := logging("fast1", "fast2")
		g.AddFunc("fast3", func(ctx context.Context, s state) (state, error) { close(done); return logs("fast3")(ctx, s) })
		g.AddFunc("slow", func(ctx context.Context, s state) (state, error) { <-done; return logs("slow")(ctx, s) })
		g.AddFork(mesh.Start, "slow", "fast1")
		chain(g, "fast1", "fast2", "fast3", mesh.End)
		g.AddEdge("slow", mesh.End)
		require.Equal(t, []string{"slow", "fast1", "fast2", "fast3"}, succeed(t, g, state{}).State.Log)
	})
}

// gauge finds how many callers are at work at once.
type gauge struct {
	sync.Mutex
	now, peak int
}

func (g *gauge) work() {
	g.Lock()
	g.now++
	g.peak = max(g.peak, g.now)
	g.Unlock()
	time.Sleep(time.Second)
	g.Lock()
	g.now--
	g.Unlock()
}

func TestConcurrencyReachesItsBoundAndNoMore(t *testing.T) {
	for want, options := range map[int][]mesh.Option{1: {mesh.WithMaxConcurrency(1)}, 7: {mesh.WithMaxConcurrency(7)}, 32: nil} {
		synctest.Test(t, func(t *testing.T) {
			var busy gauge
			g, groups := logging("x", "y", "z"), []string{"x", "y", "z"}
			g.AddFork(mesh.Start, groups...)
			for _, group := range groups {
				names := make([]string, 20)
				for i := range names {
					names[i] = fmt.Sprint(group, i)
					g.AddFunc(names[i], func(_ context.Context, s state) (state, error) { busy.work(); return s, nil })
				}
				fanOut(g, group, mesh.End, names...)
			}
			succeed(t, g, state{}, options...)
			require.Equal(t, want, busy.peak)
		})
	}
}

func supervisor(rounds ...[]string) *mesh.Graph[state] {
	g := logging("a", "b", "c")
	g.AddFunc("boss", func(_ context.Context, s state) (state, error) { s.Count++; return s, nil })
	g.AddEdge(mesh.Start, "boss")
	g.AddConditionalFork("boss", func(s state) []string { return rounds[s.Count-1] }, "a", "b", "c", mesh.End)
	for _, worker := range []string{"a", "b", "c"} {
		g.AddEdge(worker, "boss")
	}
	return g
}

func TestASupervisorRunsOnceAfterEachRound(t *testing.T) {
	for _, last := range [][]string{nil, {mesh.End}} {
		res := succeed(t, supervisor([]string{"c", "a", "c"}, []string{"b"}, last), state{})
		require.Equal(t, state{Log: []string{"a", "c", "b"}, Count: 3}, res.State)
	}
	_, err := fail(t, supervisor([]string{"a", mesh.End}))
	require.ErrorContains(t, err, "chose End beside other targets")
	_, err = fail(t, supervisor([]string{"d"}))
	require.ErrorContains(t, err, `chose "d", which is not among its targets`)
}

func TestASupervisorWithALastNodeChoosesItBeforeTheFork(t *testing.T) {
	g := logging("boss", "assign", "a", "b", "report")
	g.AddEdge(mesh.Start, "boss")
	g.AddConditionalEdge("boss", func(s state) string {
		if len(s.Log) == 1 {
			return "assign"
		}
		return "report"
	}, "assign", "report")
	fanOut(g, "assign", "boss", "a", "b")
	g.AddEdge("report", mesh.End)
	require.Equal(t, []string{"boss", "assign", "a", "b", "boss", "report"}, succeed(t, g, state{}).State.Log)
}

func TestAForkThatChoosesNothingGoesOnAtTheJoin(t *testing.T) {
	g := logging("a", "b", "join")
	g.AddConditionalFork(mesh.Start, func(state) []string { return nil }, "a", "b")
	chain(g, "a", "join", mesh.End)
	g.AddEdge("b", "join")
	g.AddMerge("join", func(mesh.Join[state]) (state, error) { return state{}, errBroken })
	require.Equal(t, []string{"join"}, succeed(t, g, state{}).State.Log)
}

func TestShapesWithoutTheGuaranteesAreRefused(t *testing.T) {
	first := func(state) string { return "a" }
	for want, declare := range map[string]func(*mesh.Graph[state]){
		`the fork from "a" (@) can be reached again from "b" while its other branches are still running`: func(g *mesh.Graph[state]) {
			g.AddEdge(mesh.Start, "a")
			g.AddFork("a", "b", "c")
			g.AddConditionalEdge("b", first, "a", mesh.End)
			g.AddEdge("c", mesh.End)
		},
		`parallel branches can enter one loop at both "a" and "b"`: func(g *mesh.Graph[state]) {
			g.AddFork(mesh.Start, "a", "b")
			g.AddConditionalEdge("a", first, "b", "c")
			g.AddConditionalEdge("b", first, "a", "c")
			g.AddEdge("c", mesh.End)
		},
		`names "a" twice`: func(g *mesh.Graph[state]) {
			g.AddFork(mesh.Start, "a", "a")
			chain(g, "a", "b", "c", mesh.End)
		},
		`"c" has a merge function (@), but no branches of a fork meet there`: func(g *mesh.Graph[state]) {
			g.AddConditionalEdge(mesh.Start, first, "a", "b")
			chain(g, "a", "c", mesh.End)
			g.AddEdge("b", "c")
			g.AddMerge("c", mesh.Join[state].Merged)
		},
		`"c" has a merge function (@), but what its branches write can also get past it, to "(end)"`: func(g *mesh.Graph[state]) {
			g.AddFork(mesh.Start, "a", "b")
			g.AddFork("a", "c", mesh.End)
			chain(g, "b", "c", mesh.End)
			g.AddMerge("c", mesh.Join[state].Merged)
		},
	} {
		g := logging("a", "b", "c")
		declare(g)
		got := faults(t, g)
		require.Len(t, got, 1)
		require.Contains(t, got[0], want)
	}
}
