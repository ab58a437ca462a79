package serve

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/harness"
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
	// Pauses are those that wait for a decision.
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
	Session int `json:"session"`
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
		r.Pauses, err = c.server.openPauses(ctx, id)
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
	lines := map[[2]string]model.Usage{}
	for _, call := range j.Calls() {
		if key := [2]string{call.Line.Agent, call.Line.Model}; call.Line.Usage != (model.Usage{}) {
			lines[key] = lines[key].Add(call.Line.Usage)
		}
	}
	for key, usage := range lines {
		r.Bill = append(r.Bill, run.Line{Agent: key[0], Model: key[1], Usage: usage})
	}
	slices.SortFunc(r.Bill, func(a, b run.Line) int { return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model)) })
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

// Query selects runs. A field that is not set selects all.
type Query struct {
	Pipeline string
	Statuses []run.Status
	// After is the Next of the page before. Limit is 50 by default, and at most 500.
	After string
	Limit int
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is set unless this is the last part. A part may be short, or even empty, all the same.
	Next string `json:"next,omitempty"`
}

func pageSize(limit int) (int, error) {
	const usual, most = 50, 500
	if limit < 0 || limit > most {
		return 0, problem(http.StatusBadRequest, "the limit must be from 1 to %d", most)
	}
	return cmp.Or(limit, usual), nil
}

var allStatuses = []run.Status{run.Running, run.Paused, run.Suspended, run.Completed, run.Failed, run.Cancelled}

// Runs lists the runs that the caller sees, the newest first.
func (c *Client) Runs(ctx context.Context, q Query) (Page[Run], error) {
	page := Page[Run]{Items: []Run{}}
	f, err := c.filter(q)
	if err != nil {
		return page, err
	}
	found, err := c.server.store.Runs(ctx, f)
	for _, info := range found {
		if c.sees(&info) {
			page.Items = append(page.Items, runOf(info))
		}
	}
	if len(found) == f.Limit {
		last := found[len(found)-1]
		page.Next = base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", last.Created.UnixNano(), last.ID))
	}
	return page, err
}

func (c *Client) filter(q Query) (f run.Filter, err error) {
	if f = (run.Filter{Pipeline: q.Pipeline, Statuses: q.Statuses}); !c.may.Oversee {
		f.Subject = c.identity.Subject
	}
	for _, status := range q.Statuses {
		if !slices.Contains(allStatuses, status) {
			return f, problem(http.StatusBadRequest, "there is no status %.40q; there are %q", status, allStatuses)
		}
	}
	if q.After != "" {
		text, _ := base64.RawURLEncoding.DecodeString(q.After)
		created, id, _ := strings.Cut(string(text), " ")
		nanos, err := strconv.ParseInt(created, 10, 64)
		if err != nil {
			return f, problem(http.StatusBadRequest, `"after" is not the "next" of a page`)
		}
		f.After = &run.Info{ID: id, Created: time.Unix(0, nanos)}
	}
	f.Limit, err = pageSize(q.Limit)
	return f, err
}
