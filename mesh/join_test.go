package mesh_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

// summarise is a merge function that logs what each branch added to the base.
func summarise(j mesh.Join[state]) (state, error) {
	var parts []string
	for _, b := range j.Branches {
		parts = append(parts, strings.Join(b.State.Log[len(j.Base.Log):], "+"))
	}
	j.Base.Log = append(j.Base.Log, "("+strings.Join(parts, " ")+")")
	return j.Base, nil
}

func TestAMergeFunctionGetsOrderedBranchesWithTheirFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := logging("first", "skipped", "join")
		g.AddFunc("slow", after(time.Hour, logs("slow")))
		g.AddFunc("isolated", fails, mesh.OnError(mesh.Isolate))
		g.AddFunc("skips", fails, mesh.OnError(mesh.SkipDependents))
		g.AddFunc("rescued", fails, mesh.FallbackTo("spare"))
		g.AddRecovery("spare", logs("spare"))
		g.AddEdge(mesh.Start, "first")
		g.AddFork("first", "slow", "isolated", "skips", "rescued")
		chain(g, "skips", "skipped", "join", mesh.End)
		for _, name := range []string{"slow", "isolated", "rescued"} {
			g.AddEdge(name, "join")
		}
		var got []string
		g.AddMerge("join", func(j mesh.Join[state]) (state, error) {
			for _, b := range j.Branches {
				got = append(got, fmt.Sprint(b.Node, b.State.Log, b.Err, describe(b.Failures)))
				b.State.Log[0] = "scribble"
			}
			j.Base.Log[0] = "scribble"
			return j.Merged()
		})
		require.Equal(t, []string{"first", "slow", "spare", "join"}, succeed(t, g, state{}).State.Log)
		require.Equal(t, []string{
			"slow[first slow] <nil> []",
			"isolated[first] broken [p/isolated: broken]",
			"skipped[first] broken [p/skips: broken p/skipped skipped]",
			"rescued[first spare] <nil> [p/rescued recovered by spare]",
		}, got)
	})
}

func TestMergeFunctionsNestAndApplyAtEnd(t *testing.T) {
	g := logging("a", "b", "b1", "b2", "inner", "c")
	g.AddFork(mesh.Start, "a", "b", "c")
	fanOut(g, "b", "inner", "b1", "b2")
	for _, name := range []string{"a", "inner", "c"} {
		g.AddEdge(name, mesh.End)
	}
	g.AddMerge("inner", summarise)
	require.Equal(t, []string{"a", "b", "(b1 b2)", "inner", "c"}, succeed(t, g, state{}).State.Log)
	g.AddMerge(mesh.End, summarise)
	require.Equal(t, []string{"(a b+(b1 b2)+inner c)"}, succeed(t, g, state{}).State.Log)
}

func TestAMergeFunctionForSomeOfAForksBranches(t *testing.T) {
	g := logging("a", "b", "c", "pair")
	g.AddFork(mesh.Start, "a", "b", "c")
	g.AddEdge("a", mesh.End)
	g.AddEdge("b", "pair")
	chain(g, "c", "pair", mesh.End)
	g.AddMerge("pair", summarise)
	require.Equal(t, []string{"a", "(b c)", "pair"}, succeed(t, g, state{}).State.Log)
}

func TestAMergeFunctionRunsOnceForEachPassOfALoop(t *testing.T) {
	g := supervisor([]string{"b", "a"}, []string{"c"}, nil)
	g.AddMerge("boss", summarise)
	require.Equal(t, []string{"(a b)", "(c)"}, succeed(t, g, state{}).State.Log)
}

func TestAMergeFunctionSettlesAConflictOrFailsTheRun(t *testing.T) {
	declare := func(merge func(mesh.Join[state]) (state, error)) *mesh.Graph[state] {
		g := mesh.NewGraph[state]()
		for name, n := range map[string]int{"a": 3, "b": 5} {
			g.AddFunc(name, func(_ context.Context, s state) (state, error) { s.Count = n; return s, nil })
		}
		fanOut(g, mesh.Start, mesh.End, "a", "b")
		g.AddMerge(mesh.End, merge)
		return g
	}
	require.Equal(t, 5, succeed(t, declare(func(j mesh.Join[state]) (state, error) { return j.Branches[1].State, nil }), state{}).State.Count)

	_, err := fail(t, declare(mesh.Join[state].Merged))
	require.ErrorAs(t, err, new(*mesh.ConflictError))
	_, err = fail(t, declare(func(mesh.Join[state]) (state, error) { panic("oops") }))
	require.EqualError(t, err, `pipeline "p": node "(end)": panic: oops`)
}
