package node_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/node"
)

func line[S any](t *testing.T, name string, n mesh.Node[S], options ...mesh.NodeOption) *mesh.Pipeline[S] {
	g := mesh.NewGraph[S]()
	g.AddNode("step", n, options...)
	g.AddEdge(mesh.Start, "step")
	g.AddEdge("step", mesh.End)
	p, err := g.Compile(name)
	require.NoError(t, err)
	return p
}

var errOdd = errors.New("odd")

var halve mesh.NodeFunc[int] = func(_ context.Context, n int) (int, error) {
	if n%2 != 0 {
		return n, errOdd
	}
	return n / 2, nil
}

func TestAnInnerPipelineHasItsOwnStateAndSharesTheRun(t *testing.T) {
	inner := line(t, "inner", node.TextAgent(formatting("writer", "<%s>")))
	res, err := line(t, "outer", node.Pipeline(inner,
		func(words []string) node.Text { return node.Text{Input: words[0]} },
		func(words []string, res mesh.Result[node.Text]) []string {
			return append(words, res.State.Output, res.RunID)
		},
	)).Run(t.Context(), []string{"tides"}, mesh.WithRunID("r1"))
	require.NoError(t, err)
	require.Equal(t, []string{"tides", "<tides>", "r1"}, res.State)
	require.Equal(t, "0.001", res.Bill.ByAgent()["writer"].Cost.String())
}

func TestTheFailuresOfAnInnerPipelineShowInTheOuter(t *testing.T) {
	_, err := line(t, "outer", node.Call(line(t, "inner", halve))).Run(t.Context(), 3)
	require.EqualError(t, err, `pipeline "outer": node "step": pipeline "inner": node "step": odd`)

	res, err := line(t, "outer", node.Call(line(t, "inner", halve, mesh.OnError(mesh.Isolate)))).Run(t.Context(), 3)
	require.NoError(t, err)
	require.Len(t, res.Failures, 1)
	require.Equal(t, "outer/step/inner/step", res.Failures[0].Path)
}

func TestAMapOfPipelines(t *testing.T) {
	mapping := node.Mapping[[]int, int, int]{
		Items: func(all []int) []int { return all },
		Each:  node.Call(line(t, "inner", halve)),
		Collect: func(_ []int, items []mesh.Item[int]) (halves []int) {
			for _, item := range items {
				halves = append(halves, item.Value)
			}
			return halves
		},
	}
	_, err := line(t, "outer", node.Map(mapping)).Run(t.Context(), []int{8, 3, 4})
	require.ErrorIs(t, err, errOdd)

	mapping.Options = []mesh.NodeOption{mesh.OnError(mesh.Isolate)}
	res, err := line(t, "outer", node.Map(mapping)).Run(t.Context(), []int{8, 3, 4})
	require.NoError(t, err)
	require.Equal(t, []int{4, 0, 2}, res.State)
	require.Equal(t, "outer/step/1", res.Failures[0].Path)
}

func TestAnIncompleteNodeIsRefusedAtCompile(t *testing.T) {
	for _, n := range []mesh.Node[int]{node.Map(node.Mapping[int, int, int]{}), node.Call[int](nil), node.Pipeline[int, int](nil, nil, nil)} {
		g := mesh.NewGraph[int]()
		g.AddNode("n", n)
		_, err := g.Compile("p")
		require.ErrorContains(t, err, `node "n" is nil (pipeline_test.go:`)
	}
}
