package a2a

import (
	"context"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"fmt"
	"iter"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

// maxIDBytes limits the id of a message, and that of a context.
const maxIDBytes = 250

func (a *service) SendMessage(ctx context.Context, req *sdk.SendMessageRequest) (sdk.SendMessageResult, error) {
	t, err := a.receive(ctx, req)
	if err == nil && !t.AtRest() && (req.Config == nil || !req.Config.ReturnImmediately) {
		t.Report, err = clientOf(ctx).Wait(ctx, t.ID)
	}
	if err != nil {
		return nil, a.explain(err)
	}
	return t.snapshot(), nil
}

func (a *service) SendStreamingMessage(ctx context.Context, req *sdk.SendMessageRequest) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		t, err := a.receive(ctx, req)
		if err == nil {
			err = t.stream(ctx, req.Message.TaskID == "", yield)
		}
		if err != nil {
			yield(nil, a.explain(err))
		}
	}
}

func (a *service) SubscribeToTask(ctx context.Context, req *sdk.SubscribeToTaskRequest) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		t, err := a.find(ctx, req.ID)
		if err == nil && t.Status.Ended() {
			err = refuse(sdk.ErrUnsupportedOperation, "the task has ended; get it instead")
		} else if err == nil {
			err = t.stream(ctx, false, yield)
		}
		if err != nil {
			yield(nil, a.explain(err))
		}
	}
}

// receive starts a task with a message, or answers one.
func (a *service) receive(ctx context.Context, req *sdk.SendMessageRequest) (*task, error) {
	m := req.Message
	switch {
	case req.Config != nil && req.Config.PushConfig != nil:
		return nil, errNoPush
	case m == nil || m.ID == "" || len(m.Parts) == 0 || m.Role != sdk.MessageRoleUser:
		return nil, refuse(sdk.ErrInvalidParams, "a message needs a messageId, parts and the role %s", sdk.MessageRoleUser)
	case max(len(m.ID), len(m.ContextID)) > maxIDBytes:
		return nil, refuse(sdk.ErrInvalidParams, "a messageId or a contextId may have %d bytes", maxIDBytes)
	}
	said, err := contentOf(m.Parts)
	if err != nil {
		return nil, err
	}
	id := m.TaskID
	if id == "" {
		id, err = a.start(ctx, req, said)
	} else {
		err = a.answer(ctx, m, said)
	}
	if err != nil {
		return nil, err
	}
	t, err := a.find(ctx, id)
	if err == nil && req.Config != nil {
		modes := req.Config.AcceptedOutputModes
		t.textOnly = !slices.Contains(modes, dataMode) && slices.ContainsFunc(modes, func(mode string) bool { return strings.HasPrefix(mode, "text") })
	}
	return t, err
}

func (a *service) start(ctx context.Context, req *sdk.SendMessageRequest, said content) (_ sdk.TaskID, err error) {
	c, order := clientOf(ctx), serve.StartRequest{Key: "a2a " + req.Message.ID}
	if order.Input, err = a.input.valueOf(said); err != nil {
		return "", err
	}
	if err := decode(req.Metadata[budgetKey], &order.Budget); err != nil {
		return "", refuse(sdk.ErrInvalidParams, "the metadata %q: %.500v", budgetKey, err)
	}
	// A caller that leaves now must find the task in its context all the same.
	ctx = context.WithoutCancel(ctx)
	started, err := c.Start(ctx, a.pipeline, order)
	if err == nil && req.Message.ContextID != "" {
		_, err = c.Note(ctx, started.ID, contextNote, req.Message.ContextID)
	}
	return sdk.TaskID(started.ID), err
}

// decode reads data that the SDK has decoded, and refuses a key that it does not know.
func decode[T any](data any, into *T) error {
	text, _ := json.Marshal(data) // it came from JSON
	return jsonv2.Unmarshal(text, into, jsonv2.RejectUnknownMembers(true))
}

// stream yields the task, an update as each node starts, and what comes of it. With fromStart,
// that includes the nodes that have started already.
func (t *task) stream(ctx context.Context, fromStart bool, yield func(sdk.Event, error) bool) error {
	if !yield(t.snapshot(), nil) || t.AtRest() {
		return nil
	}
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	live, heard := fromStart, true
	report, err := clientOf(ctx).Watch(ctx, t.ID, 0, func(e serve.Event) {
		if live = live || e.Kind == serve.RunStatus; !heard || !live || e.Kind != run.NodeStarted || e.Replayed {
			return
		}
		status := sdk.TaskStatus{State: sdk.TaskStateWorking, Timestamp: &e.At, Message: t.say(fmt.Sprint(e.ID), sdk.NewTextPart(e.Path))}
		if heard = yield(&sdk.TaskStatusUpdateEvent{TaskID: sdk.TaskID(t.ID), ContextID: t.contextID, Status: status}, nil); !heard {
			leave()
		}
	})
	if !heard {
		return nil
	} else if err != nil {
		return err
	}
	t.Report = report
	last := t.snapshot()
	for _, artifact := range last.Artifacts {
		if !yield(&sdk.TaskArtifactUpdateEvent{TaskID: last.ID, ContextID: last.ContextID, Artifact: artifact, LastChunk: true}, nil) {
			return nil
		}
	}
	yield(&sdk.TaskStatusUpdateEvent{TaskID: last.ID, ContextID: last.ContextID, Status: last.Status, Metadata: last.Metadata}, nil)
	return nil
}
