package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

const (
	// The keys of metadata: a task's usage and failures, and the budget of a request.
	usageKey, failuresKey, budgetKey = "agentmesh.usage", "agentmesh.failures", "agentmesh.budget"
	// contextNote has the context id that a caller gave. A task without one is a context of its own.
	contextNote = "a2a/context"
	// undoing is how long a cancellation waits for the run's undos.
	undoing = 10 * time.Second
	// onlyStatus is an id that no stored event follows.
	onlyStatus = math.MaxInt64
)

// task is a run of the agent's pipeline that the caller sees.
type task struct {
	serve.Report
	contextID string
	// textOnly is for a caller that takes no data parts.
	textOnly bool
}

func (a *service) find(ctx context.Context, id sdk.TaskID) (*task, error) {
	if id == "" {
		return nil, refuse(sdk.ErrInvalidParams, "the id of a task is missing")
	}
	r, err := clientOf(ctx).Report(ctx, string(id))
	if hasStatus(err, http.StatusNotFound) || err == nil && r.Pipeline != a.pipeline {
		return nil, refuse(sdk.ErrTaskNotFound, "there is no task %.100q", id)
	} else if err != nil {
		return nil, err
	}
	contextID, err := contextOf(ctx, r.ID)
	return &task{Report: r, contextID: contextID}, err
}

func contextOf(ctx context.Context, id string) (string, error) {
	given, err := clientOf(ctx).Note(ctx, id, contextNote, "")
	return cmp.Or(given, id), err
}

func (t *task) state() sdk.TaskState {
	switch {
	case !t.AtRest(): // a suspended run is taken up by itself
		return sdk.TaskStateWorking
	case t.Status == run.Paused:
		return sdk.TaskStateInputRequired
	case t.Status == run.Completed:
		return sdk.TaskStateCompleted
	case t.Status == run.Cancelled:
		return sdk.TaskStateCanceled
	}
	return sdk.TaskStateFailed
}

func (t *task) snapshot() *sdk.Task {
	s := &sdk.Task{
		ID: sdk.TaskID(t.ID), ContextID: t.contextID,
		Status:   sdk.TaskStatus{State: t.state(), Timestamp: new(t.Updated)},
		Metadata: map[string]any{usageKey: t.Usage},
	}
	if len(t.Failures) > 0 {
		s.Metadata[failuresKey] = t.Failures
	}
	switch s.Status.State {
	case sdk.TaskStateCompleted:
		s.Artifacts = []*sdk.Artifact{{ID: "output", Name: "output", Parts: sdk.ContentParts{t.part(t.Output)}}}
	case sdk.TaskStateInputRequired:
		pauses, _ := json.Marshal(map[string][]serve.Pause{"pauses": t.Pauses}) // its schemas were stored as JSON
		s.Status.Message = t.say(fmt.Sprint(t.Pauses[0].ID, "-", len(t.Pauses)), sdk.NewTextPart(describe(t.Pauses)), t.part(pauses))
	case sdk.TaskStateFailed:
		s.Status.Message = t.say("failed", sdk.NewTextPart(t.Error))
	case sdk.TaskStateWorking:
		if t.Status == run.Suspended {
			s.Status.Message = t.say("suspended", sdk.NewTextPart(t.Error))
		}
	}
	return s
}

// say gives a message the same id each time that it is read.
func (t *task) say(name string, parts ...*sdk.Part) *sdk.Message {
	return &sdk.Message{ID: t.ID + "-" + name, Role: sdk.MessageRoleAgent, TaskID: sdk.TaskID(t.ID), ContextID: t.contextID, Parts: parts}
}

// part is text for a string, and otherwise data.
func (t *task) part(value json.RawMessage) *sdk.Part {
	var text *string
	switch {
	case json.Unmarshal(value, &text) == nil && text != nil:
		return &sdk.Part{Content: sdk.Text(*text), MediaType: textMode}
	case t.textOnly:
		return &sdk.Part{Content: sdk.Text(value), MediaType: textMode}
	}
	return &sdk.Part{Content: sdk.Data{Value: value}, MediaType: dataMode}
}

func (a *service) GetTask(ctx context.Context, req *sdk.GetTaskRequest) (*sdk.Task, error) {
	t, err := a.find(ctx, req.ID)
	if err != nil {
		return nil, a.explain(err)
	}
	return t.snapshot(), nil
}

func (a *service) CancelTask(ctx context.Context, req *sdk.CancelTaskRequest) (*sdk.Task, error) {
	t, err := a.find(ctx, req.ID)
	if err == nil && !t.Status.Ended() {
		err = t.cancel(ctx)
	}
	switch {
	case err != nil:
		return nil, a.explain(err)
	case t.Status.Ended() && t.Status != run.Cancelled:
		return nil, refuse(sdk.ErrTaskNotCancelable, "the task has %s", t.Status)
	}
	return t.snapshot(), nil
}

func (t *task) cancel(ctx context.Context) (err error) {
	c := clientOf(ctx)
	if _, err := c.Cancel(ctx, t.ID); err != nil {
		return err
	}
	brief, stop := context.WithTimeout(ctx, undoing)
	defer stop()
	for e, err := range c.Events(brief, t.ID, onlyStatus) {
		if err != nil || e.Run.Status.Ended() { // the cancellation holds either way
			break
		}
	}
	t.Report, err = c.Report(ctx, t.ID)
	return err
}
