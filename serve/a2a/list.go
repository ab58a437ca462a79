package a2a

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

// maxListed is how many of the newest runs a list considers. The protocol wants a total and the
// order of updates, and a store gives neither.
const maxListed = 5000

var statusesOf = map[sdk.TaskState][]run.Status{
	sdk.TaskStateUnspecified:   nil,
	sdk.TaskStateWorking:       {run.Running, run.Suspended},
	sdk.TaskStateInputRequired: {run.Paused},
	sdk.TaskStateCompleted:     {run.Completed},
	sdk.TaskStateFailed:        {run.Failed},
	sdk.TaskStateCanceled:      {run.Cancelled},
}

func (a *service) ListTasks(ctx context.Context, req *sdk.ListTasksRequest) (*sdk.ListTasksResponse, error) {
	page, err := a.list(ctx, req)
	return page, a.explain(err)
}

func (a *service) list(ctx context.Context, req *sdk.ListTasksRequest) (*sdk.ListTasksResponse, error) {
	const usual, most = 50, 100
	if req.PageSize < 0 || req.PageSize > most {
		return nil, refuse(sdk.ErrInvalidParams, "the pageSize must be from 1 to %d", most)
	}
	after, err := parseToken(req.PageToken)
	if err != nil {
		return nil, err
	}
	runs, err := a.matching(ctx, req)
	if err != nil {
		return nil, err
	}
	page := &sdk.ListTasksResponse{Tasks: []*sdk.Task{}, TotalSize: len(runs), PageSize: cmp.Or(req.PageSize, usual)}
	if after != nil {
		runs = slices.DeleteFunc(runs, func(r serve.Run) bool { return latestFirst(r, *after) <= 0 })
	}
	if slices.SortFunc(runs, latestFirst); len(runs) > page.PageSize {
		runs = runs[:page.PageSize]
		last := runs[len(runs)-1]
		page.NextPageToken = base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", last.Updated.UnixNano(), last.ID))
	}
	for _, r := range runs {
		t, err := a.find(ctx, sdk.TaskID(r.ID))
		if errors.Is(err, sdk.ErrTaskNotFound) { // it has just been pruned
			continue
		} else if err != nil {
			return nil, err
		}
		s := t.snapshot()
		if page.Tasks = append(page.Tasks, s); !req.IncludeArtifacts {
			s.Artifacts = nil
		}
	}
	return page, nil
}

func latestFirst(a, b serve.Run) int {
	return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(b.ID, a.ID))
}

// parseToken returns the last run of the page before, or nil.
func parseToken(token string) (*serve.Run, error) {
	if token == "" {
		return nil, nil
	}
	text, _ := base64.RawURLEncoding.DecodeString(token)
	updated, id, _ := strings.Cut(string(text), " ")
	nanos, err := strconv.ParseInt(updated, 10, 64)
	if err != nil {
		return nil, refuse(sdk.ErrInvalidParams, "the pageToken is not the nextPageToken of a page")
	}
	return &serve.Run{ID: id, Updated: time.Unix(0, nanos)}, nil
}

func (a *service) matching(ctx context.Context, req *sdk.ListTasksRequest) (runs []serve.Run, err error) {
	statuses, possible := statusesOf[req.Status]
	q := serve.Query{Pipeline: a.pipeline, Statuses: statuses, Limit: 500}
	for seen := 0; possible && seen < maxListed; seen += q.Limit {
		page, err := clientOf(ctx).Runs(ctx, q)
		if err != nil {
			return nil, err
		}
		for _, r := range page.Items {
			if since := req.StatusTimestampAfter; since != nil && r.Updated.Before(*since) {
				continue
			}
			if req.ContextID != "" {
				if in, err := contextOf(ctx, r.ID); err != nil {
					return nil, err
				} else if in != req.ContextID {
					continue
				}
			}
			runs = append(runs, r)
		}
		q.After, possible = page.Next, page.Next != ""
	}
	return runs, nil
}
