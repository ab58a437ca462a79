package harness

import (
	"context"
	"errors"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// CallTool runs t through the gate of the run that ctx belongs to. A panic of
// the tool is returned as a [*run.PanicError].
func CallTool(ctx context.Context, t tool.Tool, call tool.Call) (result tool.Result, err error) {
	defer run.Recover(&err) // Spec is the tool's code too
	spec := t.Spec()
	name := spec.Name
	scope, err := run.Begin(ctx, run.Tool, name, run.Options{})
	if err != nil {
		return tool.Result{}, err
	}
	defer scope.End(nil)
	if !scope.Watched() {
		return invoke(scope, t, &spec, call)
	}

	event := run.Event{Kind: run.ToolStarted, Name: name, Call: model.ToolCall{ID: call.ID, Name: name, Arguments: call.Arguments}}
	scope.Emit(event)
	result, err = invoke(scope, t, &spec, call)
	event.Kind, event.Text, event.Status = run.ToolFinished, result.Text, StatusOf(ctx, err)
	event.Usage, event.Err = scope.Bill().Total(), err
	scope.Emit(event)
	return result, err
}

func invoke(scope *run.Scope, t tool.Tool, spec *tool.Spec, call tool.Call) (result tool.Result, err error) {
	if err := ctxerr.Of(scope); err != nil {
		return result, err
	}
	defer func() {
		if !spec.Repeatable() && mayHaveActed(scope, err) {
			scope.NoteWrite(spec.Name)
		}
	}()
	defer run.Recover(&err)
	return t.Call(scope, call)
}

// mayHaveActed takes a tool that returns an error of its own at its word. Of one
// that was cut off, timed out or crashed, nobody knows.
func mayHaveActed(ctx context.Context, err error) bool {
	_, crashed := errors.AsType[*run.PanicError](err)
	return err == nil || crashed || ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, tool.ErrAborted)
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
