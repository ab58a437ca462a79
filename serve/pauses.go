package serve

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
)

// Pause is something that a run has asked of a person; see harness.Pause.
type Pause struct {
	ID    string            `json:"id"`
	Kind  harness.PauseKind `json:"kind" jsonschema:"enum=approval,enum=question,enum=outcome_unknown"`
	RunID string            `json:"run_id"`
	Path  string            `json:"path"`

	// The call, for all but a question. A decision holds for exactly these arguments.
	Tool      string   `json:"tool,omitempty"`
	Arguments string   `json:"arguments,omitempty"`
	Effects   string   `json:"effects,omitempty"`
	Resources []string `json:"resources,omitempty"`

	// Schema is that of the answer to Question. YesNo says that it is true or false.
	Question string          `json:"question,omitempty"`
	Schema   json.RawMessage `json:"schema,omitempty"`
	YesNo    bool            `json:"yes_no,omitempty"`

	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

func pauseOf(p *harness.Pause) Pause {
	var answer struct{ Type string }
	_ = json.Unmarshal(p.Schema, &answer) // only a question has one
	return Pause{p.ID, p.Kind, p.RunID, p.Path, p.Tool, p.Arguments, p.Effects.String(), p.Resources, p.Question, p.Schema, answer.Type == "boolean", p.Created, p.Expires}
}

// openPauses returns the first hundred of a run.
func (s *Server) openPauses(ctx context.Context, id string) (open []Pause, err error) {
	found, err := harness.Pauses(ctx, s.store, harness.PauseFilter{RunID: id})
	for i := range found {
		open = append(open, pauseOf(&found[i]))
	}
	return open, err
}

// PauseQuery selects pauses. After and Limit are as in [Query].
type PauseQuery struct {
	RunID string
	After string
	Limit int
}

// Pauses lists the pauses that wait for a decision, of the runs that the caller sees.
func (c *Client) Pauses(ctx context.Context, q PauseQuery) (Page[Pause], error) {
	page := Page[Pause]{Items: []Pause{}}
	limit, err := pageSize(q.Limit)
	if err == nil && q.RunID != "" {
		_, _, err = c.find(ctx, q.RunID)
	}
	// The store does not select pauses by subject. Next names only one that the caller sees.
	const stride = 500
	seen := map[string]bool{}
	for f := (harness.PauseFilter{RunID: q.RunID, After: q.After, Limit: stride}); err == nil; {
		var found []harness.Pause
		found, err = harness.Pauses(ctx, c.server.store, f)
		for i := 0; i < len(found) && err == nil; i++ {
			p := &found[i]
			if f.After = p.ID; !c.may.Oversee && p.Identity.Subject != c.identity.Subject {
				continue
			}
			if _, known := seen[p.RunID]; !known {
				_, _, err = c.find(ctx, p.RunID)
				if seen[p.RunID] = err == nil; isStatus(err, http.StatusNotFound) {
					err = nil
				}
			}
			if !seen[p.RunID] {
				continue
			}
			if page.Items = append(page.Items, pauseOf(p)); len(page.Items) == limit {
				page.Next = p.ID
				return page, nil
			}
		}
		if len(found) < stride {
			break
		}
	}
	return page, err
}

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
	if errors.Is(err, run.ErrNotFound) || isStatus(err, http.StatusNotFound) {
		return Run{}, problem(http.StatusNotFound, "there is no pause %.100q", id)
	} else if err != nil {
		return Run{}, err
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
