package serve

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
)

// Decision answers a pause. It needs Approved or Answer.
type Decision struct {
	// Approved makes or refuses a call, and is yes or no to such a question. False declines any other.
	Approved *bool `json:"approved,omitempty"`
	// Answer answers a question or, for a call whose outcome is unknown, says that it took
	// effect with this result.
	Answer json.RawMessage `json:"answer,omitempty"`
	// Reason goes with a refusal, and the model reads it.
	Reason string `json:"reason,omitempty"`
}

// Decide records the caller's decision on a pause, and has its run go on. It takes
// [Permissions.Approve], or for some questions Answer.
func (c *Client) Decide(ctx context.Context, id string, d Decision) (Run, error) {
	stored, err := harness.PauseOf(ctx, c.server.store, id)
	var p served
	pause := pauseOf(&stored)
	if err == nil {
		p, err = c.findIf(ctx, pause.RunID, c.may.Approve || c.may.Answer && pause.Kind == harness.PauseQuestion && !pause.YesNo, "approve")
	}
	if errors.Is(err, run.ErrNotFound) || isNotFound(err) {
		return Run{}, problem(http.StatusNotFound, "there is no pause %.100q", id)
	} else if err != nil {
		return Run{}, err
	}

	if d.Approved != nil && isNull(d.Answer) {
		d.Answer = nil
	}
	decision := harness.Decision{By: c.identity.Subject, Approved: d.Approved != nil && *d.Approved, Answer: d.Answer, Reason: d.Reason}
	switch {
	case d.Approved == nil && d.Answer == nil:
		return Run{}, problem(http.StatusUnprocessableEntity, `a decision needs "approved" or "answer"`)
	case d.Approved != nil && d.Answer != nil:
		return Run{}, problem(http.StatusUnprocessableEntity, `a decision has "approved" or "answer", and not both`)
	case pause.YesNo && d.Approved != nil:
		decision.Answer = strconv.AppendBool(nil, *d.Approved)
	}
	if err := harness.Decide(ctx, c.server.store, id, decision); err != nil {
		return Run{}, explain(err)
	}
	if err := c.wake(ctx, p, pause.RunID); err != nil {
		return Run{}, err
	}
	return c.summary(ctx, pause.RunID)
}
