package main

import (
	"context"
	"errors"

	"github.com/cloudwego/eino/compose"

	"github.com/agentmesh/agentmesh/mesh"
)

// loop runs two nodes in turn, until a conditional edge has seen enough passes.
type loop struct{ passes int }

func (l loop) entries() []entry { return []entry{{"agentmesh", l.agentmesh}, {"eino", l.eino}} }

func (l loop) steps() int { return 2 * l.passes }

func (l loop) agentmesh(*fixture) (operation, error) {
	g := mesh.NewGraph[int]()
	g.AddFunc("work", increment)
	g.AddFunc("check", increment)
	g.AddEdge(mesh.Start, "work")
	g.AddEdge("work", "check")
	g.AddConditionalEdge("check", func(n int) string {
		if n < l.steps() {
			return "work"
		}
		return mesh.End
	}, "work", mesh.End)
	pipeline, err := g.Compile("loop", mesh.WithMaxSteps(l.passes))
	return counting(pipeline, l.steps()), err
}

func (l loop) eino(f *fixture) (operation, error) {
	g := compose.NewGraph[int, int]()
	if err := errors.Join(
		g.AddLambdaNode("work", compose.InvokableLambda(increment)),
		g.AddLambdaNode("check", compose.InvokableLambda(increment)),
		g.AddEdge(compose.START, "work"),
		g.AddEdge("work", "check"),
		g.AddBranch("check", compose.NewGraphBranch(func(_ context.Context, n int) (string, error) {
			if n < l.steps() {
				return "work", nil
			}
			return compose.END, nil
		}, map[string]bool{"work": true, compose.END: true})),
	); err != nil {
		return nil, err
	}
	runnable, err := g.Compile(f.ctx, compose.WithMaxRunSteps(l.steps()))
	return func(ctx context.Context) error {
		n, err := runnable.Invoke(ctx, 0)
		return expect(n, l.steps(), err)
	}, err
}
