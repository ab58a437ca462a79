package main

import (
	"context"

	"github.com/cloudwego/eino/callbacks"
	"github.com/cloudwego/eino/compose"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// events runs a chain, and counts the start and the end of it and of each node.
type events struct{ chain chain }

func (e events) entries() []entry { return []entry{{"agentmesh", e.agentmesh}, {"eino", e.eino}} }

func (e events) check(state, seen int, err error) error {
	return expect(seen, 2*(e.chain.nodes+1), expect(state, e.chain.nodes, err))
}

func (e events) agentmesh(*fixture) (operation, error) {
	pipeline, err := meshChain(e.chain.names())
	return func(ctx context.Context) error {
		var state, seen int
		for event, err := range pipeline.Stream(ctx, 0) {
			if err != nil {
				return err
			}
			if event.Kind != run.Done {
				seen++
			} else if res, ok := mesh.ResultOf[int](event); ok {
				state = res.State
			}
		}
		return e.check(state, seen, nil)
	}, err
}

// eino builds its handler once, which is cheapest, and so cannot run in parallel.
func (e events) eino(f *fixture) (operation, error) {
	var seen int
	counting := compose.WithCallbacks(callbacks.NewHandlerBuilder().
		OnStartFn(func(ctx context.Context, _ *callbacks.RunInfo, _ callbacks.CallbackInput) context.Context {
			seen++
			return ctx
		}).
		OnEndFn(func(ctx context.Context, _ *callbacks.RunInfo, _ callbacks.CallbackOutput) context.Context {
			seen++
			return ctx
		}).
		Build())
	runnable, err := einoChain(f.ctx, e.chain.names())
	return func(ctx context.Context) error {
		seen = 0
		state, err := runnable.Invoke(ctx, 0, counting)
		return e.check(state, seen, err)
	}, err
}
