package mesh_test

import (
	"context"
	"testing"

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
