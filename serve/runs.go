package serve

import (
	"context"
	"encoding/json"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Run is a run in brief.
type Run struct {
	ID       string     `json:"id"`
	Pipeline string     `json:"pipeline"`
	Subject  string     `json:"subject"`
	Status   run.Status `json:"status" jsonschema:"enum=running,enum=paused,enum=suspended,enum=completed,enum=failed,enum=cancelled"`
	// Error is what ended or stopped it.
	Error   string    `json:"error,omitempty"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	// Usage is as of its last change of status, except in a [Report].
	Usage model.Usage `json:"usage"`
}

func runOf(info run.Info) Run {
	return Run{info.ID, info.Pipeline, info.Subject, info.Status, info.Error, info.Created, info.Updated, info.Usage}
}

func (c *Client) summary(ctx context.Context, id string) (Run, error) {
	info, _, err := c.find(ctx, id)
	return runOf(info), err
}

// Report is all about a run.
type Report struct {
	Run
	// Output is that of a completed run or, of one that has stopped short, how far it got.
	Output   json.RawMessage `json:"output,omitempty"`
	Failures []Failure       `json:"failures,omitempty"`
	// Bill has a line for each agent and model. A call in flight is one of unknown cost.
	Bill run.Bill `json:"bill,omitempty"`
	// Budget is what the run was given, named budgets apart.
	Budget Limits `json:"budget"`
	// Pauses are the first hundred that wait for a decision.
	Pauses []Pause `json:"pauses,omitempty"`
}

// AtRest reports whether the run has ended, or cannot go on without a decision. A paused run
// whose pauses are all decided is about to go on.
func (r *Report) AtRest() bool {
	return r.Status.Ended() || r.Status == run.Paused && len(r.Pauses) > 0
}

// Failure is a node or an item that the run was carried past; see mesh.Failure.
type Failure struct {
	Node        string `json:"node"`
	Path        string `json:"path"`
	Error       string `json:"error"`
	Skipped     bool   `json:"skipped,omitempty"`
	RecoveredBy string `json:"recovered_by,omitempty"`
}

// outcome is what came of a process's time with a run.
type outcome struct {
	Output   json.RawMessage `json:"output"`
	Failures []Failure       `json:"failures,omitempty"`
	// Session says which time that was, since a process with no server leaves no outcome.
	Session   int   `json:"session"`
	LastEvent int64 `json:"last_event"`
}

// Report returns all about a run.
func (c *Client) Report(ctx context.Context, id string) (Report, error) {
	info, p, err := c.find(ctx, id)
	if err != nil {
		return Report{}, err
	}
	r := Report{Run: runOf(info)}
	j, err := journal.Read(ctx, c.server.store, id)
	if err == nil {
		err = r.addAccounts(j)
	}
	if err == nil && !info.Status.Ended() {
		r.Pauses, err = c.pausesOf(ctx, &info, "", 0)
	}
	if err != nil || info.Status == run.Running {
		return r, err
	}
	o, err := c.server.read[outcome](ctx, outcomeSpace, id)
	if o != nil && o.Session != j.Sessions {
		o = nil
	}
	if o == nil && err == nil && info.Status == run.Completed {
		o, err = p.resume(ctx, id)
	}
	if o != nil {
		r.Output, r.Failures = o.Output, o.Failures
	}
	return r, explain(err)
}

// addAccounts goes by the journal, which is exact even where a crash has lost events.
func (r *Report) addAccounts(j *journal.Journal) error {
	for _, call := range j.Calls() {
		r.Bill = engine.AddLine(r.Bill, call.Line)
	}
	r.Usage = r.Bill.Total()

	rules, err := j.Rules()
	var stored struct {
		Budget harness.Budget `json:"budget"`
	}
	if err == nil && rules.Harness != nil {
		err = json.Unmarshal(rules.Harness, &stored)
	}
	r.Budget = limitsOf(stored.Budget)
	return err
}
