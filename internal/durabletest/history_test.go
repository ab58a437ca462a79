package durabletest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

func TestHistoryAndFork(t *testing.T) {
	store, did := begin(t), new(tally)
	g := mesh.NewGraph[state]()
	for _, name := range []string{"a", "l1", "l2", "r", "z"} {
		g.AddFunc(name, did.step(name))
	}
	g.AddFork("a", "l1", "r")
	for from, to := range map[string]string{mesh.Start: "a", "l1": "l2", "l2": "z", "r": "z", "z": mesh.End} {
		g.AddEdge(from, to)
	}
	p := compile(t, store, g, mesh.WithMaxConcurrency(1))
	long := strings.Repeat("long enough to be stored as changes ", 20)
	first, err := p.Run(t.Context(), state{[]string{long}})
	require.NoError(t, err)
	history := func(id string) (lines []string) {
		for step, err := range p.History(t.Context(), id) {
			require.NoError(t, err)
			require.Equal(t, long, step.State.Log[0])
			lines = append(lines, fmt.Sprint(step.Index, " ", step.Node, step.State.Log[1:]))
		}
		return lines
	}
	original := []string{"0 " + mesh.Start + "[]", "1 a[a]", "2 l1[a l1]", "3 r[a r]", "4 l2[a l1 l2]", "5 z[a l1 l2 r z]"}
	require.Equal(t, original, history(first.RunID))

	for step, c := range map[int]struct{ edited, ran, final []string }{
		0: {[]string{"X"}, []string{"a", "l1", "r", "l2", "z"}, []string{"X", "a", "l1", "l2", "r", "z"}},
		1: {[]string{"X"}, []string{"l1", "r", "l2", "z"}, []string{"X", "l1", "l2", "r", "z"}},
		2: {[]string{"a", "X"}, []string{"r", "l2", "z"}, []string{"a", "X", "l2", "r", "z"}},
		3: {[]string{"a", "X"}, []string{"l2", "z"}, []string{"a", "l1", "l2", "X", "z"}},
	} {
		did.lines = nil
		res, err := p.Fork(t.Context(), first.RunID, step, state{[]string{long}}.with(c.edited...))
		require.NoError(t, err)
		require.Equal(t, c.final, res.State.Log[1:])
		again, err := p.Resume(t.Context(), res.RunID)
		require.NoError(t, err)
		require.Equal(t, res.State, again.State)
		require.Equal(t, c.ran, did.all())
		require.Len(t, history(res.RunID), len(original))
	}
	require.Equal(t, original, history(first.RunID))
	_, err = p.Fork(t.Context(), first.RunID, 6, state{})
	require.ErrorContains(t, err, "it has no step 6; its last is 5")
}
