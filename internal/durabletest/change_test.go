package durabletest_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/run"
)

func TestAnIncompatibleRunIsLeftIntact(t *testing.T) {
	store, did := begin(t), new(tally)
	p := compile(t, store, chain(did.step("a"), do(cutOff())))
	start(t.Context(), t, p, run.ErrSuspended)
	entries, err := store.Entries(t.Context(), "r", 0)
	require.NoError(t, err)
	refused := func(err error, want string) {
		incompatible, ok := errors.AsType[*run.IncompatibleError](err)
		require.True(t, ok, err)
		require.ErrorContains(t, incompatible, want)
		now, err := store.Entries(t.Context(), "r", 0)
		require.NoError(t, err)
		require.Equal(t, entries, now)
	}

	_, err = compile(t, store, chain(did.step("a"))).Resume(t.Context(), "r")
	refused(err, `"a" was left by an edge to "b"`)
	_, err = compile(t, store, idle[state]("x", "b")).Resume(t.Context(), "r")
	refused(err, `node "a" has run, and is gone`)
	_, err = compile(t, store, idle[struct{ Log int }]("a", "b")).Resume(t.Context(), "r")
	refused(err, "Log")

	// A new field, and new nodes where the run has yet to go, are no harm.
	type grown struct {
		Log   []string
		Extra int
	}
	res, err := compile(t, store, idle[grown]("a", "b", "c")).Resume(t.Context(), "r")
	require.NoError(t, err)
	require.Equal(t, grown{Log: []string{"a"}}, res.State)
}

// idle returns a chain of nodes that do nothing.
func idle[S any](names ...string) *mesh.Graph[S] {
	g, last := mesh.NewGraph[S](), mesh.Start
	for _, name := range names {
		g.AddFunc(name, func(_ context.Context, s S) (S, error) { return s, nil })
		g.AddEdge(last, name)
		last = name
	}
	g.AddEdge(last, mesh.End)
	return g
}

func TestAStateThatWouldNotSurviveIsRefused(t *testing.T) {
	store := begin(t)
	_, err := idle[struct{ Err error }]("a").Compile("p", mesh.WithStore(store))
	require.ErrorContains(t, err, "Err is the interface error")
	_, err = compile(t, store, chain(new(tally).step("\xff"))).Run(t.Context(), state{})
	require.ErrorContains(t, err, "not valid UTF-8")
}

func TestAnIDThatExistsStartsNothing(t *testing.T) {
	store, did := begin(t), new(tally)
	p := compile(t, store, chain(did.step("a")))
	start(t.Context(), t, p, nil)
	start(t.Context(), t, p, run.ErrExists)
	require.Equal(t, []string{"a"}, resume(t, p, nil).State.Log)
	require.Len(t, did.all(), 1)
	_, err := p.Resume(t.Context(), "other")
	require.ErrorIs(t, err, run.ErrNotFound)
}

func TestInsideARunWithNoStoreAPipelineIsNotDurable(t *testing.T) {
	store := begin(t)
	twice := node.Call(compile(t, store, chain(new(tally).step("a"))))
	require.Equal(t, []string{"a", "a"}, start(t.Context(), t, inner(t, chain(twice, twice)), nil).State.Log)
	_, err := store.Run(t.Context(), "r")
	require.ErrorIs(t, err, run.ErrNotFound)
}
