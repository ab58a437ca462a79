package main

import (
	"context"
	"strconv"

	"github.com/agentmesh/agentmesh/mesh"
)

// mapItems maps over items inside a node, which counts the right results.
func mapItems(_ *fixture, size int) (operation, error) {
	items := make([]int, size)
	for i := range items {
		items[i] = i
	}
	g := mesh.NewGraph[int]()
	g.AddFunc("map", func(ctx context.Context, right int) (int, error) {
		results, err := mesh.Map(ctx, items, 0, increment)
		for i := range results {
			if results[i].Err == nil && results[i].Value == i+1 {
				right++
			}
		}
		return right, err
	})
	g.AddEdge(mesh.Start, "map")
	g.AddEdge("map", mesh.End)
	pipeline, err := g.Compile("map")
	return counting(pipeline, size), err
}

// visits counts the nodes that ran, in whichever branch.
type visits struct {
	Nodes int `mesh:"sum"`
}

func visit(_ context.Context, v visits) (visits, error) { return visits{v.Nodes + 1}, nil }

// diamonds compiles a row of diamonds, each a fork of two and their join. The
// nodes that are left over come first, in a chain.
func diamonds(nodes int) (*mesh.Pipeline[visits], error) {
	g := mesh.NewGraph[visits]()
	added := 0
	add := func() string {
		added++
		name := "node" + strconv.Itoa(added)
		g.AddFunc(name, visit)
		return name
	}
	last := mesh.Start
	for range nodes % 3 {
		next := add()
		g.AddEdge(last, next)
		last = next
	}
	for range nodes / 3 {
		left, right, join := add(), add(), add()
		g.AddFork(last, left, right)
		g.AddEdge(left, join)
		g.AddEdge(right, join)
		last = join
	}
	g.AddEdge(last, mesh.End)
	return g.Compile("diamonds")
}

func runDiamonds(_ *fixture, nodes int) (operation, error) {
	pipeline, err := diamonds(nodes)
	return func(ctx context.Context) error {
		res, err := pipeline.Run(ctx, visits{})
		return expect(res.State.Nodes, nodes, err)
	}, err
}

// compileDiamonds checks once, in the setup, that such a graph runs rightly.
func compileDiamonds(f *fixture, nodes int) (operation, error) {
	return func(context.Context) error {
		_, err := diamonds(nodes)
		return err
	}, runOnce(f, func(f *fixture) (operation, error) { return runDiamonds(f, nodes) })
}
