package a2a

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentmesh/agentmesh/internal/cursor"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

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
	var after serve.Run
	if req.PageToken != "" {
		var ok bool
		if after.Updated, after.ID, ok = cursor.Parse(req.PageToken); !ok {
			return nil, refuse(sdk.ErrInvalidParams, "the pageToken is not the nextPageToken of a page")
		}
	}
	page := &sdk.ListTasksResponse{Tasks: []*sdk.Task{}, PageSize: cmp.Or(req.PageSize, usual)}
	// The protocol wants a total and the order of updates, and a store gives neither. So all runs
	// are read, and those of the page kept, with one more to tell that it is not the last.
	var runs []serve.Run
	err := a.eachMatching(ctx, req, func(r serve.Run) {
		if page.TotalSize++; req.PageToken == "" || latestFirst(r, after) > 0 {
			at, _ := slices.BinarySearchFunc(runs, r, latestFirst)
			runs = slices.Insert(runs, at, r)
			runs = runs[:min(len(runs), page.PageSize+1)]
		}
	})
	if err != nil {
		return nil, err
	}
	if len(runs) > page.PageSize {
		runs = runs[:page.PageSize]
		last := runs[len(runs)-1]
		page.NextPageToken = cursor.Of(last.Updated, last.ID)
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

func (a *service) eachMatching(ctx context.Context, req *sdk.ListTasksRequest, see func(serve.Run)) error {
	statuses, more := statusesOf[req.Status]
	for q := (serve.RunFilter{Pipeline: a.pipeline, Statuses: statuses, Limit: 500}); more; {
		page, err := clientOf(ctx).Runs(ctx, q)
		if err != nil {
			return err
		}
		for _, r := range page.Items {
			if since := req.StatusTimestampAfter; since != nil && r.Updated.Before(*since) {
				continue
			}
			if req.ContextID != "" {
				if in, err := contextOf(ctx, r.ID); err != nil && !hasStatus(err, http.StatusNotFound) { // else it has just been pruned
					return err
				} else if in != req.ContextID {
					continue
				}
			}
			see(r)
		}
		q.After, more = page.Next, page.Next != ""
	}
	return nil
}
