package node

import (
	"context"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/tool"
)

// Pipeline returns a node that runs p, whose state type is its own, as a part of
// the outer run: its events, cost and tolerated failures show there, and if the
// outer run fails later, its nodes are undone too.
func Pipeline[S, T any](p *mesh.Pipeline[T], input func(S) T, apply func(S, mesh.Result[T]) S) mesh.Node[S] {
	if p == nil || input == nil || apply == nil {
		return nil // Compile reports it, with the caller's line
	}
	return mesh.NodeFunc[S](func(ctx context.Context, state S) (S, error) {
		res, err := p.Run(ctx, input(state))
		if err != nil {
			return state, err
		}
		return apply(state, res), nil
	})
}

// Call returns p as a function from its first state to its last. That is a node
// for a graph of the same state type, and fits [Mapping.Each].
func Call[S any](p *mesh.Pipeline[S]) mesh.NodeFunc[S] {
	if p == nil {
		return nil
	}
	return func(ctx context.Context, state S) (S, error) {
		res, err := p.Run(ctx, state)
		return res.State, err
	}
}

// Tool returns p as a tool. input makes the first state from the model's
// arguments, and output what the model reads from the result. If the run fails,
// the model reads its error.
func Tool[In, S, Out any](name, description string, p *mesh.Pipeline[S], input func(In) S, output func(mesh.Result[S]) Out, options ...tool.Option) tool.Tool {
	return tool.New(name, description, func(ctx context.Context, in In) (out Out, err error) {
		res, err := p.Run(ctx, input(in))
		if err != nil {
			return out, err
		}
		return output(res), nil
	}, append([]tool.Option{func(spec *tool.Spec) { spec.Delegate = p.Name() }}, options...)...)
}
