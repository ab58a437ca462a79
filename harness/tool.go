package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// CallTool runs t through the gate: policy, approval, budget, the call, and its
// evidence. A refusal is a [*DeniedError], and a panic of the tool a
// [*run.PanicError].
func CallTool(ctx context.Context, t tool.Tool, call tool.Call) (result tool.Result, err error) {
	defer run.Recover(&err) // Spec is the tool's code too
	spec := t.Spec()
	scope, err := run.Begin(ctx, run.Tool, spec.Name, run.Options{})
	if err != nil {
		return tool.Result{}, err
	}
	defer scope.End(nil)
	if !scope.Watched() {
		return invoke(scope, t, &spec, call)
	}

	event := run.Event{Kind: run.ToolStarted, Name: spec.Name, Call: model.ToolCall{ID: call.ID, Name: spec.Name, Arguments: call.Arguments}}
	if spec.Delegate != "" {
		event.Targets = []string{spec.Delegate}
	}
	scope.Emit(event)
	result, err = invoke(scope, t, &spec, call)
	event.Kind, event.Text, event.Status = run.ToolFinished, result.Text, StatusOf(ctx, err)
	event.Usage, event.Err = scope.Bill().Total(), err
	scope.Emit(event)
	return result, err
}

func invoke(scope *run.Scope, t tool.Tool, spec *tool.Spec, call tool.Call) (result tool.Result, err error) {
	resources, err := admitTool(scope, spec, &call)
	if err == nil {
		result, err = act(scope, t, spec, call, resources)
		if late := accountOf(scope).overdue(scope); late != nil {
			return tool.Result{}, late
		}
		if _, inner := err.(*DeniedError); inner { //nolint:errorlint // only a bare one would pass for a denial of this call
			err = fmt.Errorf("a call within the tool: %w", err)
		}
	}
	if err != nil {
		// However the tool has wrapped or reworded a signal, it is no failure to
		// tell a model of.
		err = scope.Conclude(err)
	}
	return result, err
}

func act(scope *run.Scope, t tool.Tool, spec *tool.Spec, call tool.Call, resources []string) (result tool.Result, err error) {
	action := scope.Act(resources, spec.Does().Has(tool.Write))
	defer func() { action.End(result.Evidence, !spec.Repeatable() && mayHaveActed(scope, err)) }()
	defer run.Recover(&err)
	return t.Call(scope, call)
}

// admitTool returns what the call touches, if it may be made.
func admitTool(scope *run.Scope, spec *tool.Spec, call *tool.Call) (resources []string, err error) {
	defer run.Recover(&err)
	if err := halted(scope); err != nil {
		return nil, err
	}
	r := rulesOf(scope)
	g, err := r.grant(scope)
	if err != nil {
		return nil, deny(scope, *call, &DeniedError{Tool: spec.Name, Reason: "no policy could be obtained", Err: err})
	}
	effects := spec.Does()
	if reason := g.refuseTool(spec.Name, effects); reason != "" {
		return nil, deny(scope, *call, &DeniedError{Tool: spec.Name, Reason: reason})
	}
	if spec.Resources != nil {
		if *call, err = spec.Parameters.Check(*call); err != nil {
			return nil, fmt.Errorf("invalid arguments: %w", err)
		}
		if resources, err = spec.Resources(scope, *call); err != nil {
			return nil, err
		}
	}
	if r == nil {
		return resources, nil
	}
	for _, resource := range resources {
		if reason := g.refuseResource(resource, effects); reason != "" {
			return nil, deny(scope, *call, &DeniedError{Tool: spec.Name, Reason: reason})
		}
	}
	denied := r.approve(scope, g, Approval{Tool: spec.Name, Arguments: call.Arguments, Effects: effects, Resources: resources})
	if err := halted(scope); err != nil { // an approval can take long
		return nil, err
	}
	if denied != nil {
		return nil, deny(scope, *call, denied)
	}
	// An undo must be able to take back what the budget paid for.
	if r.account == nil || scope.Undoing() {
		return resources, nil
	}
	return resources, r.account.countToolCall(scope)
}

// halted returns why no more work may begin in scope, or nil.
func halted(scope *run.Scope) error {
	return cmp.Or(scope.Signal(), accountOf(scope).overdue(scope), ctxerr.Of(scope))
}

func deny(scope *run.Scope, call tool.Call, denied *DeniedError) error {
	scope.Deny(run.Denial{Tool: denied.Tool, Arguments: call.Arguments, Reason: denied.Reason})
	return denied
}

// mayHaveActed takes a tool that returns an error of its own at its word. Of one
// that was cut off, timed out or crashed, nobody knows.
func mayHaveActed(ctx context.Context, err error) bool {
	if err == nil {
		return true
	}
	_, crashed := errors.AsType[*run.PanicError](err)
	return crashed || ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, tool.ErrAborted)
}

// StatusOf says what became of a tool call that returned err.
func StatusOf(ctx context.Context, err error) model.ToolStatus {
	if err == nil {
		return model.ToolOK
	}
	if _, signal := errors.AsType[run.Signal](err); signal || ctx.Err() != nil {
		return model.ToolInterrupted
	}
	if _, denied := err.(*DeniedError); denied { //nolint:errorlint // a wrapped one is that of a call within this one
		return model.ToolDenied
	}
	return model.ToolFailed
}
