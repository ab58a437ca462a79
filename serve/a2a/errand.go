package a2a

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/remote"
	"github.com/agentmesh/agentmesh/tool"
)

const (
	// The pause between requests grows from the shortest to the longest.
	shortestPause, longestPause = 50 * time.Millisecond, 5 * time.Second
	// A message is sent up to maxSends times. A task is given up after maxFailures in a row, which
	// takes about a minute and so outlasts a restart of its server.
	maxSends, maxFailures = 4, 22
	// longestRequest is when a connection that may be dead is replaced.
	longestRequest = time.Minute
	// grace is how long a call that is cancelled takes to learn of its task, and to cancel that.
	grace = 5 * time.Second
)

// errand is one call of a delegate. It has two steps: the message, which is journaled, and the
// wait for its task, which any process can take up.
type errand struct {
	*delegate
	request
	deadline time.Time
	peer     *peer // nil until the card has been read
}

// receipt is what came of a message. It is stored, and so cannot change without a migration.
type receipt struct {
	Task sdk.TaskID `json:"task,omitempty"`
	// Answer is a StreamResponse, if there is nothing to wait for.
	Answer json.RawMessage `json:"answer,omitempty"`
}

func (e *errand) run(ctx context.Context) (tool.Result, error) {
	// A failure is left to the steps: a resumed call must come to its receipt whatever the card does.
	unreachable := e.connect(ctx)
	options := []tool.Option{tool.WithEffects(e.effects)}
	if e.canResend() {
		options = append(options, tool.Idempotent())
	}
	var unrecorded receipt
	sent, err := harness.Once(context.WithValue(ctx, ctxkey.Step{}, true), "a2a_send", e.request, func(ctx context.Context, _ request) (_ receipt, err error) {
		if err = unreachable; err == nil {
			unrecorded, err = e.send(ctx)
		}
		if err != nil && e.canResend() && sentBefore(ctx) && isPassing(err) && !errors.Is(err, tool.ErrOutcomeUnknown) {
			err = e.doubt(err)
		}
		return unrecorded, err
	}, options...)
	if err != nil {
		e.abandon(ctx, unrecorded.Task, err)
		return tool.Result{}, err
	}
	var answer sdk.StreamResponse
	if sent.Answer != nil {
		err = json.Unmarshal(sent.Answer, &answer)
	} else {
		answer.Event, err = e.await(ctx, sent.Task)
	}
	if err != nil {
		if !e.abandon(ctx, sent.Task, err) && journal.Final(ctx, err) {
			err = e.doubt(err)
		}
		return tool.Result{}, err
	}
	result, err := resultOf(answer.Event)
	if err != nil && !hasEnded(answer.Event) {
		e.abandon(ctx, sent.Task, err)
	}
	return result, e.brief(err)
}

// sentBefore reports whether an earlier process began to send the message, which may have arrived.
func sentBefore(ctx context.Context) bool {
	return journal.From(ctx).Last(journal.KindIntent) != nil
}

func (e *errand) canResend() bool { return e.deduplicates || e.peer != nil && e.peer.deduplicates }

func (e *errand) connect(ctx context.Context) (err error) {
	if e.peer == nil {
		ctx, cancel := context.WithTimeout(ctx, min(longestRequest, time.Until(e.deadline)))
		defer cancel()
		e.peer, err = connect(ctx, e.fence, e.url)
	}
	return e.brief(err)
}

func (e *errand) send(ctx context.Context) (receipt, error) {
	req := &sdk.SendMessageRequest{
		Message: e.message(tool.IdempotencyKey(ctx), e.peer.takesOnlyData),
		Config:  &sdk.SendMessageConfig{ReturnImmediately: true, HistoryLength: new(1)},
	}
	// To hang up at once would leave a task at work whose id nobody knows.
	lingering, hangUp := context.WithDeadline(context.WithoutCancel(ctx), e.deadline)
	defer hangUp()
	defer context.AfterFunc(ctx, func() { _ = ctxerr.Sleep(lingering, grace); hangUp() })()

	var begun bool
	try := func() (sdk.SendMessageResult, error) {
		tracked, delivery := remote.Track(lingering)
		answer, err := e.peer.SendMessage(tracked, req)
		begun = begun || mayHaveBegun(delivery, err)
		return answer, err
	}
	answer, err := try()
	for n := 1; err != nil && n < maxSends && e.canResend() && isPassing(err) && lingering.Err() == nil && ctxerr.Sleep(ctx, shortestPause<<(2*n)) == nil; n++ {
		answer, err = try()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return receipt{}, ctxerr.Of(ctx)
	case err != nil && begun:
		return receipt{}, e.doubt(e.brief(err))
	case err != nil:
		return receipt{}, e.brief(err)
	}
	sent := receipt{Task: answer.TaskInfo().TaskID}
	if t, isTask := answer.(*sdk.Task); !isTask || e.isOver(t.ID, t.Status) {
		sent.Answer, err = json.Marshal(sdk.StreamResponse{Event: answer})
	} else if t.ID == "" {
		err = e.doubt(errors.New("it has answered with a task that has no id"))
	}
	return sent, err
}

// await returns the task once there is nothing more to wait for.
func (e *errand) await(ctx context.Context, id sdk.TaskID) (last sdk.Event, err error) {
	wait := func(ctx context.Context) (err error) {
		limited, cancel := context.WithDeadline(ctx, e.deadline)
		defer cancel()
		if last, err = e.follow(limited, id); err != nil && limited.Err() != nil {
			if err = ctxerr.Of(ctx); err == nil {
				err = fmt.Errorf("no answer within %v", e.timeout)
			}
		}
		return err
	}
	if slot := journal.From(ctx); slot != nil {
		err = slot.Idle(ctx, wait) // a process that stops need not see the task out
	} else {
		err = wait(ctx)
	}
	return last, err
}

func (e *errand) follow(ctx context.Context, id sdk.TaskID) (sdk.Event, error) {
	for pause, failures := shortestPause, 0; ; pause = min(pause*3/2, longestPause) {
		t, err := e.look(ctx, id)
		if err == nil && e.isOver(id, t.Status) {
			return t, nil
		}
		if failures++; err == nil {
			failures = 0
		} else if !isPassing(err) || failures == maxFailures {
			return nil, e.brief(err)
		}
		if err := ctxerr.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// look gets the task. A stream only says when to, so one that breaks or is refused loses nothing.
func (e *errand) look(ctx context.Context, id sdk.TaskID) (*sdk.Task, error) {
	if err := e.connect(ctx); err != nil {
		return nil, err
	}
	if e.peer.streams {
		e.watch(ctx, id)
	}
	ctx, cancel := context.WithTimeout(ctx, longestRequest)
	defer cancel()
	return e.peer.GetTask(ctx, &sdk.GetTaskRequest{ID: id, HistoryLength: new(1)})
}

func (e *errand) watch(ctx context.Context, id sdk.TaskID) {
	ctx, cancel := context.WithTimeout(ctx, longestRequest)
	defer cancel()
	for event, err := range e.peer.SubscribeToTask(ctx, &sdk.SubscribeToTaskRequest{ID: id}) {
		var status sdk.TaskStatus
		switch event := event.(type) {
		case *sdk.Task:
			status = event.Status
		case *sdk.TaskStatusUpdateEvent:
			status = event.Status
		}
		if err != nil || e.isOver(id, status) {
			return
		}
	}
}

// isOver is false for the question that the call answers, which a task may show for a while yet.
func (e *errand) isOver(id sdk.TaskID, status sdk.TaskStatus) bool {
	if status.State == sdk.TaskStateInputRequired {
		return replyTo(id, status) != e.ReplyTo || status.Timestamp == nil && status.Message == nil
	}
	return status.State.Terminal() || status.State == sdk.TaskStateAuthRequired
}

// abandon asks to cancel a task that nobody will come back for, and reports whether the agent has agreed.
func (e *errand) abandon(ctx context.Context, id sdk.TaskID, why error) bool {
	if id == "" || journal.From(ctx) != nil && (engine.Holds(why) || engine.Suspends(ctx, why)) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if e.deadline, _ = ctx.Deadline(); e.connect(ctx) != nil {
		return false
	}
	_, err := e.peer.CancelTask(ctx, &sdk.CancelTaskRequest{ID: id})
	return err == nil
}
