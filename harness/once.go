package harness

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/storable"
	"github.com/agentmesh/agentmesh/tool"
)

// Once runs an effect of your own code through the journal, so that a resumed node
// gets what it returned before instead of running it again. It is known by its name
// and its input, which like its output must survive encoding/json.
//
// It counts as a tool call that no policy governs, and takes a tool's options. With
// none it is a write: if a crash leaves its outcome unknown, the run pauses. For
// something that only varies, such as the time, pass tool.WithEffects(tool.Read).
func Once[In, Out any](ctx context.Context, name string, input In, effect func(context.Context, In) (Out, error), options ...tool.Option) (Out, error) {
	var none Out
	_, unfitIn := storable.Of[In]()
	_, unfitOut := storable.Of[Out]()
	arguments, err := storable.Marshal(&input)
	for _, unfit := range []error{unfitIn, unfitOut, err} {
		if unfit != nil {
			return none, fmt.Errorf("harness.Once %q: %w", name, unfit)
		}
	}
	own := &ownEffect[In, Out]{spec: tool.Spec{Name: name}, input: input, effect: effect}
	for _, option := range options {
		option(&own.spec)
	}
	c := toolCall{tool: own, spec: own.spec, call: tool.Call{Arguments: string(arguments)}, own: true, step: ctx.Value(ctxkey.Step{}) != nil}
	result, err := c.run(ctx)
	switch {
	case err != nil:
		return none, err
	case own.ran:
		return own.output, nil
	}
	if err := json.Unmarshal([]byte(result.Text), &own.output); err != nil {
		return none, fmt.Errorf("harness.Once %q: its recorded output: %w", name, err)
	}
	return own.output, nil
}

type ownEffect[In, Out any] struct {
	spec   tool.Spec
	input  In
	effect func(context.Context, In) (Out, error)
	ran    bool
	output Out
}

func (e *ownEffect[In, Out]) Spec() tool.Spec { return e.spec }

func (e *ownEffect[In, Out]) Call(ctx context.Context, _ tool.Call) (_ tool.Result, err error) {
	if e.output, err = e.effect(ctx, e.input); err != nil {
		return tool.Result{}, err
	}
	e.ran = true
	text, err := journal.Encode("its output", &e.output)
	if err != nil {
		return tool.Result{}, tool.Abort(err)
	}
	return tool.Result{Text: string(text)}, nil
}
