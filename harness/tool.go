package harness

import (
	"context"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// CallTool runs t through the gate of the run that ctx belongs to. A panic of
// the tool is returned as a [*run.PanicError].
func CallTool(ctx context.Context, t tool.Tool, call tool.Call) (result tool.Result, err error) {
	defer run.Recover(&err) // Spec is the tool's code too
	name := t.Spec().Name
	scope, err := run.Begin(ctx, run.Tool, name, run.Options{})
	if err != nil {
		return tool.Result{}, err
	}
	defer scope.End(nil)
	if !scope.Watched() {
		return invoke(scope, t, call)
	}

	event := run.Event{Kind: run.ToolStarted, Name: name, Call: model.ToolCall{ID: call.ID, Name: name, Arguments: call.Arguments}}
	scope.Emit(event)
	result, err = invoke(scope, t, call)
	event.Kind, event.Text, event.Status = run.ToolFinished, result.Text, StatusOf(ctx, err)
	event.Usage, event.Err = scope.Bill().Total(), err
	scope.Emit(event)
	return result, err
}

func invoke(ctx context.Context, t tool.Tool, call tool.Call) (result tool.Result, err error) {
	defer run.Recover(&err)
	if err := ctxerr.Of(ctx); err != nil {
		return result, err
	}
	return t.Call(ctx, call)
}

// StatusOf says what became of a tool call that returned err.
func StatusOf(ctx context.Context, err error) model.ToolStatus {
	switch {
	case err == nil:
		return model.ToolOK
	case ctx.Err() != nil:
		return model.ToolInterrupted
	}
	return model.ToolFailed
}
