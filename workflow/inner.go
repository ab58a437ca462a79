package workflow

import (
	"cmp"
	"context"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/mesh"
)

// innerWorkflow gives the output of its final node or, if it has several, an object of theirs.
type innerWorkflow struct {
	pipeline *mesh.Pipeline[State]
	final    []*node
	gives    form
}

func (b *builder) innerWorkflow(outer *graph, spec *workflowSpec, name string) *innerWorkflow {
	key := shared[workflowSpec]{spec, outer.inherited}
	if b.inner[key] == nil {
		g := b.graph(spec, outer.inherited)
		inner := &innerWorkflow{b.compile(g, cmp.Or(spec.Name, name)), g.final(), form{schema: anyJSON}}
		if len(inner.final) == 1 {
			inner.gives = inner.final[0].gives
		}
		b.inner[key] = inner
	}
	return b.inner[key]
}

func (w *innerWorkflow) work(describe work) work {
	return func(ctx context.Context, j job) (string, error) {
		input, err := describe(ctx, j)
		if err != nil {
			return "", err
		}
		res, err := w.pipeline.Run(ctx, State{Input: input})
		if err != nil {
			return "", err
		}
		if len(w.final) > 1 {
			object, err := stdjson.Marshal(values(w.final, res.State))
			return string(object), err
		}
		output, gave := res.State.Outputs[w.final[0].name]
		if !gave {
			return "", fmt.Errorf("the final node %q of its workflow failed or was left out", w.final[0].name)
		}
		return output, nil
	}
}
