package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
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

// Decision answers an [Approval] or a [Pause]. The zero value denies.
type Decision struct {
	Approved bool `json:"approved,omitempty"`
	// Reason is recorded with a denial, and the model reads it.
	Reason string `json:"reason,omitempty"`
	// Later, from an [Approver], leaves the call to a person: a durable run pauses,
	// and any other denies it.
	Later bool `json:"-"`

	// By is who decided on a pause, and Answer is as its [PauseKind] says.
	By     string          `json:"by,omitempty"`
	Answer json.RawMessage `json:"answer,omitempty"`
	// At and Expired are set by the harness.
	At      time.Time `json:"at,omitzero"`
	Expired bool      `json:"expired,omitempty"`
}

// Approver decides on a call, and may take its time while ctx lasts. It is
// called concurrently. An error denies the call, and the model does not see it.
type Approver func(ctx context.Context, call Approval) (Decision, error)

// WithApprover has approver decide on the calls within ctx that need approval.
// With several, all must approve; with none, a durable run pauses for a
// person, and any other denies such calls.
//
// An approver that is set inside a run can refuse, but cannot satisfy a policy
// from further out, so that a node cannot approve its own calls. Under fxmodule,
// provide an Approver instead.
func WithApprover(ctx context.Context, approver Approver) context.Context {
	return with(ctx, func(r *rules) { r.approvers = place(ctx, r.approvers, approver) })
}

// approve returns nil if the call needs no approval, or has it.
func (c *toolCall) approve(g grant) error {
	outermost, within := -1, time.Duration(0)
	for _, p := range g {
		if p.rule.Approve.Has(c.spec.Does()) {
			if within = lower(within, p.rule.ApprovalTimeout); outermost < 0 || p.depth < outermost {
				outermost = p.depth
			}
		}
	}
	// Once a person has been asked, only a person can answer.
	asked := c.slot.At(string(PauseApproval)).Last(journal.KindPause) != nil
	if outermost < 0 && !asked {
		return nil
	}
	decision := Decision{Later: true}
	var err error
	if approvers := rulesOf(c.scope).approversFor(outermost); !asked && len(approvers) > 0 {
		if decision, err = c.askApprovers(approvers); err != nil {
			return &DeniedError{Tool: c.spec.Name, Reason: "approval could not be obtained", Err: err}
		}
	}
	if decision.Later {
		if c.slot == nil {
			return &DeniedError{Tool: c.spec.Name, Reason: "the call needs approval, and there is nobody to give it"}
		}
		if decision, err = pause(c.scope, c.slot, "", c.describe(PauseApproval), within); err != nil {
			return err
		}
	}
	if !decision.Approved {
		return &DeniedError{Tool: c.spec.Name, Reason: "approval was refused" + because(decision)}
	}
	return nil
}

// approversFor returns the approvers, if one of them can satisfy a policy of this depth.
func (r *rules) approversFor(depth int) []placed[Approver] {
	if r == nil || len(r.approvers) == 0 || r.approvers[0].depth > depth {
		return nil
	}
	return r.approvers
}

// askApprovers returns the first refusal. Otherwise, if one leaves the call for later,
// so do all.
func (c *toolCall) askApprovers(approvers []placed[Approver]) (Decision, error) {
	call := Approval{
		RunID: c.scope.ID(), Path: c.scope.Path(), Tool: c.spec.Name, Arguments: c.call.Arguments, Effects: c.spec.Does(), Resources: c.resources,
	}
	call.Identity, _ = IdentityOf(c.scope)
	all := Decision{Approved: true}
	for _, approver := range approvers {
		decision, err := approver.rule.decide(c.scope, call)
		if err != nil || !decision.Approved && !decision.Later {
			return decision, err
		}
		all.Later = all.Later || decision.Later
	}
	return all, nil
}

func (a Approver) decide(ctx context.Context, call Approval) (_ Decision, err error) {
	defer engine.Recover(&err)
	call.Resources = slices.Clone(call.Resources)
	decision, err := a(ctx, call)
	if sig, ok := errors.AsType[run.Signal](err); ok {
		_ = engine.Raise(ctx, sig) // it ends the run, and is no denial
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
