package main

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cloudwego/eino/compose"

	"github.com/agentmesh/agentmesh/mesh"
)

// fork runs up to 64 branches that each contribute their number, and a join that
// checks that it has each number once.
type fork struct{ branches int }

func (k fork) entries() []entry { return []entry{{"agentmesh", k.agentmesh}, {"eino", k.eino}} }

// count returns how many values there are, or an error if one came twice.
func (k fork) count(values []int) (int, error) {
	var seen uint64
	for _, v := range values {
		seen |= 1 << v
	}
	if len(values) != k.branches || bits.OnesCount64(seen) != k.branches {
		return 0, fmt.Errorf("the join was given %v", values)
	}
	return len(values), nil
}

type forkState struct {
	Values []int
	Joined int
}

func (k fork) agentmesh(*fixture) (operation, error) {
	g := mesh.NewGraph[forkState]()
	names := chain{k.branches}.names()
	g.AddFork(mesh.Start, names...)
	for i, name := range names {
		g.AddFunc(name, func(_ context.Context, s forkState) (forkState, error) {
			s.Values = append(s.Values, i)
			return s, nil
		})
		g.AddEdge(name, "join")
	}
	g.AddFunc("join", func(_ context.Context, s forkState) (_ forkState, err error) {
		s.Joined, err = k.count(s.Values)
		return s, err
	})
	g.AddEdge("join", mesh.End)
	pipeline, err := g.Compile("fork")
	return func(ctx context.Context) error {
		res, err := pipeline.Run(ctx, forkState{})
		return expect(res.State.Joined, k.branches, err)
	}, err
}

// contribution has a merge function, which spares Eino a map for each branch and
// its reflective merging of them.
type contribution []int

func init() {
	compose.RegisterValuesMergeFunc(func(all []contribution) (contribution, error) { return slices.Concat(all...), nil })
}

// eino does less: its branches share one input with no copy, and its join looks
// for no conflict and keeps no order.
func (k fork) eino(f *fixture) (operation, error) {
	g := compose.NewGraph[int, int]()
	join := func(_ context.Context, values contribution) (int, error) { return k.count(values) }
	err := errors.Join(g.AddLambdaNode("join", compose.InvokableLambda(join)), g.AddEdge("join", compose.END))
	for i, name := range (chain{k.branches}).names() {
		branch := func(context.Context, int) (contribution, error) { return contribution{i}, nil }
		err = errors.Join(err, g.AddLambdaNode(name, compose.InvokableLambda(branch)), g.AddEdge(compose.START, name), g.AddEdge(name, "join"))
	}
	if err != nil {
		return nil, err
	}
	runnable, err := g.Compile(f.ctx)
	return func(ctx context.Context) error {
		joined, err := runnable.Invoke(ctx, 0)
		return expect(joined, k.branches, err)
	}, err
}
