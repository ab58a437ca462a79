package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/cloudwego/eino/compose"

	"github.com/agentmesh/agentmesh/mesh"
)

// increment is every node of the graph workloads. It does next to nothing, so
// what is timed is the engine, and the state counts the nodes that ran.
func increment(_ context.Context, n int) (int, error) { return n + 1, nil }

// chain runs nodes in a row. Eino does less: it keeps no account of usage, and
// gives the run no id.
type chain struct{ nodes int }

func (c chain) entries() []entry { return []entry{{"agentmesh", c.agentmesh}, {"eino", c.eino}} }

func (c chain) agentmesh(*fixture) (operation, error) {
	pipeline, err := meshChain(c.names())
	return counting(pipeline, c.nodes), err
}

// counting runs a pipeline that should count from 0 to want.
func counting(pipeline *mesh.Pipeline[int], want int) operation {
	return func(ctx context.Context) error {
		res, err := pipeline.Run(ctx, 0)
		return expect(res.State, want, err)
	}
}

func (c chain) eino(f *fixture) (operation, error) {
	runnable, err := einoChain(f.ctx, c.names())
	return func(ctx context.Context) error {
		n, err := runnable.Invoke(ctx, 0)
		return expect(n, c.nodes, err)
	}, err
}

func (c chain) names() []string {
	names := make([]string, c.nodes)
	for i := range names {
		names[i] = "node" + strconv.Itoa(i)
	}
	return names
}

func meshChain(names []string, options ...mesh.Option) (*mesh.Pipeline[int], error) {
	g := mesh.NewGraph[int]()
	last := mesh.Start
	for _, name := range names {
		g.AddFunc(name, increment)
		g.AddEdge(last, name)
		last = name
	}
	g.AddEdge(last, mesh.End)
	return g.Compile("chain", options...)
}

// einoChain keeps the default trigger mode. AllPredecessor is slower, here and in
// a fork.
func einoChain(ctx context.Context, names []string) (compose.Runnable[int, int], error) {
	g := compose.NewGraph[int, int]()
	last := compose.START
	for _, name := range names {
		if err := errors.Join(g.AddLambdaNode(name, compose.InvokableLambda(increment)), g.AddEdge(last, name)); err != nil {
			return nil, err
		}
		last = name
	}
	if err := g.AddEdge(last, compose.END); err != nil {
		return nil, err
	}
	return g.Compile(ctx)
}
