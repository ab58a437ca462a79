package serve

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/agentmesh/agentmesh/internal/cursor"
	"github.com/agentmesh/agentmesh/run"
)

// RunFilter selects runs. A field that is not set selects all.
type RunFilter struct {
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

const usualPage, largestPage = 50, 500

func pageSize(limit int) (int, error) {
	if limit < 0 || limit > largestPage {
		return 0, problem(http.StatusBadRequest, "the limit must be from 1 to %d", largestPage)
	}
	return cmp.Or(limit, usualPage), nil
}

var allStatuses = []run.Status{run.Running, run.Paused, run.Suspended, run.Completed, run.Failed, run.Cancelled}

// Runs lists the runs that the caller sees, the newest first.
func (c *Client) Runs(ctx context.Context, q RunFilter) (Page[Run], error) {
	page := Page[Run]{Items: []Run{}}
	f, err := c.filter(q)
	if err != nil {
		return page, err
	}
	// Other services may share the store, and not even a cursor is to name their runs to an overseer.
	pipelines := []string{f.Pipeline}
	if f.Subject == "" && f.Pipeline == "" {
		pipelines = slices.Collect(maps.Keys(c.server.endpoints))
	}
	var found []run.Info
	for _, f.Pipeline = range pipelines {
		some, err := c.server.store.Runs(ctx, f)
		if err != nil {
			return page, err
		}
		found = append(found, some...)
	}
	slices.SortFunc(found, func(a, b run.Info) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID)) })
	if len(found) >= f.Limit {
		found = found[:f.Limit]
		page.Next = cursorOf(&found[f.Limit-1])
	}
	for _, info := range found {
		if c.sees(&info) {
			page.Items = append(page.Items, runOf(info))
		}
	}
	return page, nil
}

// seen selects the subjects whose runs the caller sees.
func (c *Client) seen() run.Filter {
	if c.may.Oversee {
		return run.Filter{SubjectPrefix: c.may.prefix()}
	}
	return run.Filter{Subject: c.identity.Subject}
}

func (c *Client) filter(q RunFilter) (f run.Filter, err error) {
	f = c.seen()
	f.Pipeline, f.Statuses = q.Pipeline, q.Statuses
	if q.Pipeline != "" {
		if _, err := c.server.endpoint(q.Pipeline); err != nil {
			return f, err
		}
	}
	for _, status := range q.Statuses {
		if !slices.Contains(allStatuses, status) {
			return f, problem(http.StatusBadRequest, "there is no status %.40q; there are %q", status, allStatuses)
		}
	}
	if f.After, err = runAt(q.After); err == nil {
		f.Limit, err = pageSize(q.Limit)
	}
	return f, err
}

func cursorOf(info *run.Info) string { return cursor.Of(info.Created, info.ID) }

// runAt returns nil for no cursor.
func runAt(after string) (*run.Info, error) {
	if after == "" {
		return nil, nil
	}
	created, id, ok := cursor.Parse(after)
	if !ok {
		return nil, problem(http.StatusBadRequest, `"after" is not the "next" of a page`)
	}
	return &run.Info{ID: id, Created: created}, nil
}
