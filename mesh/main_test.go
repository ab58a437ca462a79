package mesh_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type state struct {
	Log   []string
	Count int
}

// logging returns a graph whose nodes each append their name.
func logging(names ...string) *mesh.Graph[state] {
	g := mesh.NewGraph[state]()
	for _, name := range names {
		g.AddFunc(name, logs(name))
	}
	return g
}

func logs(name string) mesh.NodeFunc[state] {
	return func(_ context.Context, s state) (state, error) {
		s.Log = append(s.Log, name)
		return s, nil
	}
}

func chain[S any](g *mesh.Graph[S], names ...string) {
	for i := range len(names) - 1 {
		g.AddEdge(names[i], names[i+1])
	}
}

func compile[S any](t require.TestingT, g *mesh.Graph[S], options ...mesh.Option) *mesh.Pipeline[S] {
	p, err := g.Compile("p", options...)
	require.NoError(t, err)
	return p
}

// spend stands for a model call that is billed.
func spend(ctx context.Context, cost string) {
	attempt, _ := model.BeginAttempt(ctx, &model.Request{Model: "m"})
	_ = attempt.Settle(&model.Response{Usage: model.Usage{ModelCalls: 1, Cost: model.MustUSD(cost)}}, nil)
}

var errBroken = errors.New("broken")

// fails spends and writes first, so that a test sees what is kept of either.
func fails(ctx context.Context, s state) (state, error) {
	spend(ctx, "0.01")
	s.Log = append(s.Log, "failed write")
	return s, errBroken
}

func waitsForCancellation(ctx context.Context, s state) (state, error) {
	<-ctx.Done()
	return s, ctx.Err()
}

// after delays a node. Tests that use it run on the clock of synctest.
func after(d time.Duration, node mesh.NodeFunc[state]) mesh.NodeFunc[state] {
	return func(ctx context.Context, s state) (state, error) {
		time.Sleep(d)
		return node(ctx, s)
	}
}

// fanOut forks from one node to branches that all lead to another.
func fanOut[S any](g *mesh.Graph[S], from, to string, branches ...string) {
	g.AddFork(from, branches...)
	for _, name := range branches {
		g.AddEdge(name, to)
	}
}

func single(node mesh.NodeFunc[state], options ...mesh.NodeOption) *mesh.Graph[state] {
	g := mesh.NewGraph[state]()
	g.AddNode("n", node, options...)
	chain(g, mesh.Start, "n", mesh.End)
	return g
}

func succeed[S any](t *testing.T, g *mesh.Graph[S], s S, options ...mesh.Option) mesh.Result[S] {
	t.Helper()
	res, err := compile(t, g, options...).Run(t.Context(), s)
	require.NoError(t, err)
	return res
}

func fail(t *testing.T, g *mesh.Graph[state]) (mesh.Result[state], error) {
	t.Helper()
	res, err := compile(t, g).Run(t.Context(), state{})
	require.Error(t, err)
	return res, err
}

func describe(failures []mesh.Failure) (lines []string) {
	for _, f := range failures {
		switch {
		case f.Skipped:
			lines = append(lines, f.Path+" skipped")
		case f.RecoveredBy != "":
			lines = append(lines, f.Path+" recovered by "+f.RecoveredBy)
		default:
			lines = append(lines, f.Path+": "+f.Err.Error())
		}
	}
	return lines
}
