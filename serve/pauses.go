package serve

import (
	"context"
	"encoding/json"
	"strings"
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

	// The call, for all but a question. A decision holds for exactly these arguments. Under
	// [PipelineAs], they and the resources are only for who may approve or inspect.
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

// show returns a pause of a pipeline as the caller may see it.
func (c *Client) show(pipeline string, stored *harness.Pause) Pause {
	p := pauseOf(stored)
	if c.screened(pipeline) && !c.may.Approve {
		p.Arguments, p.Resources = "", nil
	}
	return p
}

// pausesOf returns the open pauses of a run that the caller sees.
func (c *Client) pausesOf(ctx context.Context, info *run.Info, after string, limit int) (open []Pause, err error) {
	found, err := harness.Pauses(ctx, c.server.store, harness.PauseFilter{RunID: info.ID, After: after, Limit: limit})
	for i := range found {
		open = append(open, c.show(info.Pipeline, &found[i]))
	}
	return open, err
}

// PauseFilter selects pauses. After and Limit are as in [RunFilter].
type PauseFilter struct {
	RunID string
	After string
	Limit int
}

// Pauses lists the pauses that wait for a decision, of the runs that the caller sees.
func (c *Client) Pauses(ctx context.Context, q PauseFilter) (Page[Pause], error) {
	page := Page[Pause]{Items: []Pause{}}
	limit, err := pageSize(q.Limit)
	switch {
	case err != nil:
	case q.RunID == "" && (!c.may.Oversee || c.may.Tenant != ""):
		err = c.listOwnPauses(ctx, q.After, limit, &page)
	default:
		if q.RunID != "" {
			_, _, err = c.find(ctx, q.RunID)
		}
		if err == nil {
			err = c.listPauses(ctx, harness.PauseFilter{RunID: q.RunID, After: q.After, Limit: limit}, &page)
		}
	}
	return page, err
}

// listPauses goes through those that f selects. Next names only one that the caller sees.
func (c *Client) listPauses(ctx context.Context, f harness.PauseFilter, page *Page[Pause]) error {
	pipelines := map[string]string{} // by run, and empty for one that the caller does not see
	for {
		found, err := harness.Pauses(ctx, c.server.store, f)
		for i := range found {
			p := &found[i]
			if _, known := pipelines[p.RunID]; !known {
				info, _, err := c.find(ctx, p.RunID)
				if err != nil && !isNotFound(err) {
					return err
				}
				pipelines[p.RunID] = info.Pipeline
			}
			if f.After = p.ID; pipelines[p.RunID] == "" {
				continue
			}
			if page.Items = append(page.Items, c.show(pipelines[p.RunID], p)); len(page.Items) == f.Limit {
				page.Next = p.ID
				return nil
			}
		}
		if len(found) < f.Limit {
			return err
		}
	}
}

// listOwnPauses goes through the runs of the caller or its tenant that have not ended, since the store does not select
// pauses by subject, and others may have any number. Its cursor is a run's, and a pause of that.
func (c *Client) listOwnPauses(ctx context.Context, cursor string, limit int, page *Page[Pause]) error {
	cursor, after, _ := strings.Cut(cursor, ".")
	last, err := runAt(cursor)
	if err != nil {
		return err
	}
	var runs []run.Info
	if last != nil {
		info, _, err := c.find(ctx, last.ID)
		if err != nil && !isNotFound(err) {
			return err
		}
		runs = append(runs, info)
	}
	f := c.seen()
	f.Statuses, f.After, f.Limit = []run.Status{run.Running, run.Paused, run.Suspended}, last, 100
	for more := true; ; {
		for _, info := range runs {
			if c.sees(&info) {
				open, err := c.pausesOf(ctx, &info, after, limit-len(page.Items))
				if err != nil {
					return err
				}
				if page.Items = append(page.Items, open...); len(page.Items) == limit {
					page.Next = cursorOf(&info) + "." + page.Items[limit-1].ID
					return nil
				}
			}
			after = ""
		}
		if !more {
			return nil
		}
		if runs, err = c.server.store.Runs(ctx, f); err != nil {
			return err
		}
		if more = len(runs) == f.Limit; more {
			f.After = &runs[f.Limit-1]
		}
	}
}
