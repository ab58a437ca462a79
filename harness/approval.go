package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// Approval is a tool call that policy allows, but only if somebody agrees.
type Approval struct {
	RunID string
	// Path says where in the run the call is.
	Path     string
	Identity Identity
	Tool     string
	// Arguments are exactly those that the tool will get.
	Arguments string
	Effects   tool.Effects
	Resources []string
}

// Decision answers an [Approval]. The zero value denies.
type Decision struct {
	Approved bool
	// Reason is recorded with a denial, and the model reads it.
	Reason string
}

// Approver decides on a call, and may take its time while ctx lasts. It is
// called concurrently. An error denies the call, and the model does not see it.
type Approver func(ctx context.Context, call Approval) (Decision, error)

// WithApprover has approver decide on the calls within ctx that need approval.
// With several, all must approve; with none, such calls are denied.
//
// An approver that is set inside a run can refuse, but cannot satisfy a policy
// from further out, so that a node cannot approve its own calls. Under fxmodule,
// provide an Approver instead.
func WithApprover(ctx context.Context, approver Approver) context.Context {
	return with(ctx, func(r *rules) { r.approvers = place(ctx, r.approvers, approver) })
}

// approve returns nil if the call needs no approval, or has it.
func (r *rules) approve(scope *run.Scope, g grant, call Approval) *DeniedError {
	outermost := -1
	for _, p := range g {
		if p.rule.Approve.Has(call.Effects) && (outermost < 0 || p.depth < outermost) {
			outermost = p.depth
		}
	}
	if outermost < 0 {
		return nil
	}
	if len(r.approvers) == 0 || r.approvers[0].depth > outermost {
		return &DeniedError{Tool: call.Tool, Reason: "the call needs approval, and there is nobody to give it"}
	}
	call.RunID, call.Path = scope.ID(), scope.Path()
	call.Identity, _ = IdentityOf(scope)
	for _, approver := range r.approvers {
		switch decision, err := approver.rule.decide(scope, call); {
		case err != nil:
			return &DeniedError{Tool: call.Tool, Reason: "approval could not be obtained", Err: err}
		case !decision.Approved && decision.Reason != "":
			return &DeniedError{Tool: call.Tool, Reason: "approval was refused: " + decision.Reason}
		case !decision.Approved:
			return &DeniedError{Tool: call.Tool, Reason: "approval was refused"}
		}
	}
	return nil
}

func (a Approver) decide(ctx context.Context, call Approval) (_ Decision, err error) {
	defer run.Recover(&err)
	call.Resources = slices.Clone(call.Resources)
	decision, err := a(ctx, call)
	if sig, ok := errors.AsType[run.Signal](err); ok {
		_ = run.Raise(ctx, sig) // it ends the run, and is no denial
	}
	return decision, err
}

// DeniedError is a call that policy or an approver refused. Nothing of it ran.
type DeniedError struct {
	Tool   string
	Reason string
	// Err is why no decision could be had, if that is the reason.
	Err error
}

// Error names the tool and the reason.
func (e *DeniedError) Error() string {
	if e.Err != nil {
		return fmt.Sprintf("tool %q is denied: %s: %v", e.Tool, e.Reason, e.Err)
	}
	return fmt.Sprintf("tool %q is denied: %s", e.Tool, e.Reason)
}

// Unwrap returns Err.
func (e *DeniedError) Unwrap() error { return e.Err }
