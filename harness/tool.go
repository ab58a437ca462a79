package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// CallTool runs t through the gate: journal, policy, approval, budget, the call,
// and its evidence. A refusal is a [*DeniedError], and a panic of the tool a
// [*run.PanicError].
func CallTool(ctx context.Context, t tool.Tool, call tool.Call) (result tool.Result, err error) {
	defer engine.Recover(&err) // Spec is the tool's code too
	c := toolCall{tool: t, spec: t.Spec(), call: call}
	return c.run(ctx)
}

// CallToolAs is [CallTool] with Go values: in becomes the arguments, and the result is read as the
// [tool.New] of a function that returns an Out has written it.
func CallToolAs[Out, In any](ctx context.Context, t tool.Tool, in In) (out Out, err error) {
	arguments, err := stdjson.Marshal(in)
	if err != nil {
		return out, fmt.Errorf("the arguments of a tool cannot be written as JSON: %w", err)
	}
	result, err := CallTool(ctx, t, tool.Call{Arguments: string(arguments)})
	if err != nil {
		return out, err
	}
	if text, plain := any(&out).(*string); plain {
		*text = result.Text
	} else if err := json.Unmarshal([]byte(result.Text), &out); err != nil {
		return out, fmt.Errorf("tool %q has run, but its result is no %T: %w", t.Spec().Name, out, err)
	}
	return out, nil
}

// toolCall is one call on its way through the gate.
type toolCall struct {
	tool tool.Tool
	spec tool.Spec
	call tool.Call
	// own marks an effect of the application's code, which no policy governs.
	own bool
	// step marks such an effect that is a part of another call, and counts with that.
	step bool

	scope     *engine.Scope
	slot      *journal.Slot // nil unless the run is durable
	resources []string
	key       *businessKey // nil unless the tool has one
	// seen is what the run has been told of the call, for the journal.
	seen journal.Outcome
	// doubted says that the tool could not tell its outcome, and that a person is asked.
	doubted bool
}

func (c *toolCall) run(ctx context.Context) (result tool.Result, err error) {
	if outer := journal.From(ctx); outer != nil {
		if c.slot, err = outer.Call(ctx, c.spec.Name, journal.DigestOf(c.call.Arguments, c.own)); err != nil {
			return result, err
		}
	}
	if c.scope, err = engine.Begin(c.slot.Within(ctx), engine.Tool, c.spec.Name, engine.Options{}); err != nil {
		return result, err
	}
	defer c.scope.End(nil)
	if !c.scope.Watched() {
		return c.invoke()
	}

	event := run.Event{Kind: run.ToolStarted, Name: c.spec.Name, Call: model.ToolCall{ID: c.call.ID, Name: c.spec.Name, Arguments: c.call.Arguments}}
	if c.spec.Delegate != "" {
		event.Targets = []string{c.spec.Delegate}
	}
	c.scope.Emit(event)
	result, err = c.invoke()
	event.Kind, event.Text, event.Status = run.ToolFinished, result.Text, StatusOf(ctx, err)
	event.Usage, event.Err = c.scope.Bill().Total(), err
	c.scope.Emit(event)
	return result, err
}

func (c *toolCall) invoke() (result tool.Result, err error) {
	if recorded, err := c.slot.Result(c.scope); err != nil {
		return result, err
	} else if recorded != nil {
		return c.replay(recorded)
	}
	defer func() { c.key.unlock() }()

	earlier, err := c.admit()
	if earlier != nil {
		result = *earlier
	} else if err == nil {
		if result, err = c.act(); errors.Is(err, tool.ErrOutcomeUnknown) {
			err = c.doubt(err)
		}
	}
	if err != nil {
		// However the tool has wrapped or reworded a signal, it is no failure to
		// tell a model of.
		err = c.conclude(err)
	}
	if lost := c.record(result, err); lost != nil {
		return tool.Result{}, lost
	}
	if late := accountOf(c.scope).overdue(c.scope); late != nil {
		return tool.Result{}, late
	}
	return result, err
}

// conclude leaves alone a denial, which is an outcome even in a turn that is paused.
func (c *toolCall) conclude(err error) error {
	if c.seen.Denial != nil {
		return err
	}
	return c.scope.Conclude(err)
}

// admit returns nil if the tool is to be called now. If the call has taken effect
// before, it returns the result of that.
func (c *toolCall) admit() (earlier *tool.Result, err error) {
	defer engine.Recover(&err)
	if err := halted(c.scope); err != nil {
		return nil, err
	}
	g, refusal := c.consult()
	// A call that may have taken effect cannot be reported as denied and not run.
	if refusal != nil && !c.inDoubt() {
		return nil, c.refuse(refusal)
	}
	for counted := false; ; counted = true {
		if earlier, err = c.recollect(refusal == nil); earlier != nil || err != nil {
			return earlier, err
		}
		if refusal == nil && !counted {
			if refusal = c.approve(g); refusal == nil {
				refusal = c.proceed()
			}
		}
		if refusal != nil {
			return nil, c.refuse(refusal)
		}
		// A conflict is another run that has just claimed the business key.
		if err = c.intend(); !errors.Is(err, run.ErrConflict) {
			return nil, err
		}
	}
}

// consult finds what the call touches, and holds it to the policies.
func (c *toolCall) consult() (g grant, err error) {
	spec, effects := &c.spec, c.spec.Does()
	if !c.own {
		if g, err = rulesOf(c.scope).grant(c.scope); err != nil {
			return nil, &DeniedError{Tool: spec.Name, Reason: "no policy could be obtained", Err: err}
		}
	}
	if reason := g.refuseTool(spec.Name, effects); reason != "" {
		return nil, &DeniedError{Tool: spec.Name, Reason: reason}
	}
	if spec.Resources == nil && spec.Key == nil {
		return g, nil
	}
	if !c.own {
		if c.call, err = spec.Parameters.Check(c.call); err != nil {
			return nil, fmt.Errorf("invalid arguments: %w", err)
		}
	}
	if spec.Resources != nil {
		if c.resources, err = spec.Resources(c.scope, c.call); err != nil {
			return nil, err
		}
	}
	for _, resource := range c.resources {
		if reason := g.refuseResource(resource, effects); reason != "" {
			return nil, &DeniedError{Tool: spec.Name, Reason: reason}
		}
	}
	if spec.Key != nil {
		err = c.lockKey()
	}
	return g, err
}

// proceed counts the call, unless the run has come to a halt meanwhile.
func (c *toolCall) proceed() error {
	if err := halted(c.scope); err != nil {
		return err
	}
	if c.slot != nil {
		if err := journal.Proceed(c.scope); err != nil {
			return err
		}
	}
	// An undo must be able to take back what the budget paid for.
	if r := rulesOf(c.scope); r != nil && r.account != nil && !c.scope.Undoing() && !c.step {
		// An agent of this process is held to the depth as it begins, and a remote one cannot be.
		if c.spec.Delegate != "" && c.spec.Does().Has(tool.Network) {
			if err := r.account.checkDepth(c.scope, c.spec.Delegate); err != nil {
				return err
			}
		}
		return r.countToolCall(c.scope)
	}
	return nil
}

// refuse records a denial, unless the run ends anyway.
func (c *toolCall) refuse(err error) error {
	denied, ok := err.(*DeniedError) //nolint:errorlint // a wrapped one is not about this call
	if !ok {
		return err
	}
	if err := halted(c.scope); err != nil { // an approval can take long
		return err
	}
	c.seen.Denial = &run.Denial{Path: c.scope.Path(), Tool: denied.Tool, Arguments: c.call.Arguments, Reason: denied.Reason}
	c.scope.Deny(*c.seen.Denial)
	return denied
}

func (c *toolCall) act() (result tool.Result, err error) {
	c.seen.Ran, c.seen.Writes = true, c.spec.Does().Has(tool.Write)
	action := c.scope.Act(c.resources, c.seen.Writes)
	defer func() {
		c.seen.Once = !c.spec.Repeatable() && c.key == nil && mayHaveActed(c.scope, err)
		c.seen.Evidence = action.End(result.Evidence, c.seen.Once)
		if _, inner := err.(*DeniedError); inner { //nolint:errorlint // only a bare one would pass for a denial of this call
			err = fmt.Errorf("a call within the tool: %w", err)
		}
	}()
	defer engine.Recover(&err)
	return c.tool.Call(c.withIdempotencyKey(), c.call)
}

// halted returns why no more work may begin in scope, or nil.
func halted(scope *engine.Scope) error {
	return cmp.Or(scope.Signal(), accountOf(scope).overdue(scope), ctxerr.Of(scope))
}

// mayHaveActed takes a tool that returns an error of its own at its word. Of one
// that was cut off, timed out or crashed, nobody knows.
func mayHaveActed(ctx context.Context, err error) bool {
	if err == nil {
		return true
	}
	_, crashed := errors.AsType[*run.PanicError](err)
	return crashed || ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, tool.ErrAborted) || errors.Is(err, tool.ErrOutcomeUnknown)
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
