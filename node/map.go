package node

import (
	"context"

	"github.com/agentmesh/agentmesh/mesh"
)

// Mapping describes a node that works through many items.
type Mapping[S, In, Out any] struct {
	// Items takes the items from the state.
	Items func(S) []In
	// Each works on one item. It may be the Run method of a node, or [Call] of
	// a pipeline.
	Each func(context.Context, In) (Out, error)
	// Collect puts what came of the items, in their order, into the state.
	Collect func(S, []mesh.Item[Out]) S

	// MaxConcurrency is how many items are worked on at once. The default is 32.
	MaxConcurrency int
	// Options apply to each item, as in [mesh.Map].
	Options []mesh.NodeOption
}

// Map returns a node that runs m with [mesh.Map].
func Map[S, In, Out any](m Mapping[S, In, Out]) mesh.Node[S] {
	if m.Items == nil || m.Each == nil || m.Collect == nil {
		return nil // Compile reports it, with the caller's line
	}
	return mesh.NodeFunc[S](func(ctx context.Context, state S) (S, error) {
		items, err := mesh.Map(ctx, m.Items(state), m.MaxConcurrency, m.Each, m.Options...)
		if err != nil {
			return state, err
		}
		return m.Collect(state, items), nil
	})
}
