package a2a_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/serve/a2a"
)

func TestCard(t *testing.T) {
	s := newWorld(t).serve()
	card, err := agentcard.NewResolver(s.web).Resolve(t.Context(), "http://elsewhere.test")
	require.NoError(t, err)
	require.Equal(t, deskURL, card.SupportedInterfaces[0].URL)
	require.Equal(t, "desk", card.Skills[0].ID)
	require.Equal(t, [][]string{{"text/plain", "application/json"}, {"text/plain"}}, [][]string{card.DefaultInputModes, card.DefaultOutputModes})
	require.Equal(t, sdk.HTTPAuthSecurityScheme{Scheme: "Bearer"}, card.SecuritySchemes["bearer"])
	require.Empty(t, card.Capabilities.Extensions[0].Params)

	full, err := s.as("ann").GetExtendedAgentCard(t.Context(), &sdk.GetExtendedAgentCardRequest{})
	require.NoError(t, err)
	require.Equal(t, "string", full.Capabilities.Extensions[0].Params["input_schema"].(object)["type"])
	_, err = s.as("").GetExtendedAgentCard(t.Context(), &sdk.GetExtendedAgentCardRequest{})
	require.ErrorContains(t, err, "401")

	for want, cfg := range map[string]a2a.Config{
		`did you mean "desk"`: {Pipeline: "desc", URL: deskURL},
		"its URL must be":     {Pipeline: "desk", URL: "/a2a/desk"},
		`no string field "x"`: {Pipeline: "desk", URL: deskURL, TextField: "x"},
	} {
		_, err := a2a.NewHandler(s.Server, cfg)
		require.ErrorContains(t, err, want)
	}
}

func TestSendGivesOutputAndCost(t *testing.T) {
	ann := newWorld(t).serve().as("ann")
	task := ann.send(message(text("hello")))
	require.Equal(t, "done: hello", output(t, task))
	require.Equal(t, "0.01", task.Metadata["agentmesh.usage"].(object)["cost"])
	require.Equal(t, task, ann.get(task.ID))

	failed := ann.send(message(text("fail")))
	require.Equal(t, sdk.TaskStateFailed, failed.Status.State)
	require.Contains(t, failed.Status.Message.Parts[0].Text(), "out of order")
	require.Empty(t, failed.Artifacts)

	poor := message(text("hello"))
	poor.SetMeta("agentmesh.budget", object{"max_model_calls": 0})
	require.Contains(t, ann.send(poor).Status.Message.Parts[0].Text(), "budget")
	poor.SetMeta("agentmesh.budget", object{"max_costs": "1"})
	require.ErrorIs(t, ann.refused(poor), sdk.ErrInvalidParams)
}

func TestRepeatedMessagePaysOnce(t *testing.T) {
	w := newWorld(t)
	here, there, req := w.serve(), w.serve(), message(text("hello"))
	var all sync.WaitGroup
	for _, c := range []caller{here.as("ann"), there.as("ann"), here.as("ann"), there.as("ann")} {
		all.Go(func() { assert.NoError(t, c.refused(req)) })
	}
	all.Wait()
	first := here.as("ann").send(req)
	require.Equal(t, "done: hello", output(t, first))
	require.EqualValues(t, 1, w.calls.Load())
	require.NotEqual(t, first.ID, here.as("bob").send(req).ID)
	req.Message.Parts[0] = text("something else")
	require.ErrorIs(t, here.as("ann").refused(req), sdk.ErrInvalidParams)
}

func TestStream(t *testing.T) {
	w := newWorld(t)
	ann := w.serve().as("ann")
	lines, err := drain(ann.SendStreamingMessage(t.Context(), message(text("wait"))), func() { close(w.open) })
	require.NoError(t, err)
	require.Equal(t, []string{"task TASK_STATE_WORKING", "TASK_STATE_WORKING desk/work", "artifact done: wait", "TASK_STATE_COMPLETED"}, lines)

	lines, err = drain(ann.SendStreamingMessage(t.Context(), message(text("sure"))), nil)
	require.NoError(t, err)
	require.Contains(t, lines[len(lines)-1], "TASK_STATE_INPUT_REQUIRED")
}

func TestTaskOutlivesItsConnectionAndItsServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		first, req := w.serve(), message(text("wait"))
		req.Message.ContextID = "ours"
		ctx, hangUp := context.WithTimeout(t.Context(), time.Minute)
		defer hangUp()
		_, err := first.as("ann").SendMessage(ctx, req)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		for _, err := range first.as("ann").SendStreamingMessage(t.Context(), req) {
			require.NoError(t, err)
			break
		}
		synctest.Wait()
		require.NoError(t, first.Close())

		ann := w.serve(adopting).as("ann")
		ids, page := ann.list(sdk.ListTasksRequest{Status: sdk.TaskStateWorking})
		require.Len(t, ids, 1)
		require.Equal(t, "ours", page.Tasks[0].ContextID)
		lines, err := drain(ann.SubscribeToTask(t.Context(), &sdk.SubscribeToTaskRequest{ID: ids[0]}), func() { close(w.open) })
		require.NoError(t, err)
		require.Equal(t, []string{"artifact done: wait", "TASK_STATE_COMPLETED"}, lines[len(lines)-2:])
		require.EqualValues(t, 1, w.calls.Load())

		_, err = drain(ann.SubscribeToTask(t.Context(), &sdk.SubscribeToTaskRequest{ID: ids[0]}), nil)
		require.ErrorIs(t, err, sdk.ErrUnsupportedOperation)
	})
}

func TestWaitOutlastsTimeoutsButNotAShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		s := w.serve()
		time.AfterFunc(3*time.Minute, func() { w.open <- struct{}{} })
		require.Equal(t, "done: wait", output(t, s.as("ann").send(message(text("wait")))))

		time.AfterFunc(time.Second, func() { assert.NoError(t, s.front.Shutdown(context.Background())) })
		require.ErrorContains(t, s.as("ann").refused(message(text("wait"))), "the server is stopping")
		time.Sleep(time.Second) // for Shutdown to return
	})
}

func TestCancelFromAnotherServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		here, there := w.serve().as("ann"), w.serve().as("ann")
		working, paused := here.send(atOnce(message(text("wait")))), here.send(message(text("sure")))
		require.Equal(t, sdk.TaskStateWorking, working.Status.State)
		for _, task := range []*sdk.Task{working, paused, working} {
			after, err := there.CancelTask(t.Context(), &sdk.CancelTaskRequest{ID: task.ID})
			require.NoError(t, err)
			require.Equal(t, sdk.TaskStateCanceled, after.Status.State)
		}
		_, err := there.CancelTask(t.Context(), &sdk.CancelTaskRequest{ID: here.send(message(text("hello"))).ID})
		require.ErrorIs(t, err, sdk.ErrTaskNotCancelable)
	})
}

func TestList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ann := newWorld(t).serve().as("ann")
		send := func(req *sdk.SendMessageRequest) *sdk.Task { time.Sleep(time.Minute); return ann.send(req) }
		a, b, followUp := send(message(text("sure"))), send(message(text("b"))), message(text("fail"))
		followUp.Message.ContextID = b.ContextID
		c := send(followUp)
		send(reply(a, approval(a, true)))

		ids, page := ann.list(sdk.ListTasksRequest{PageSize: 2})
		require.Equal(t, []sdk.TaskID{a.ID, c.ID}, ids)
		require.Equal(t, 3, page.TotalSize)
		require.Empty(t, page.Tasks[0].Artifacts)
		ids, page = ann.list(sdk.ListTasksRequest{PageSize: 2, PageToken: page.NextPageToken, IncludeArtifacts: true})
		require.Equal(t, []sdk.TaskID{b.ID}, ids)
		require.Equal(t, "done: b", output(t, page.Tasks[0]))
		require.Empty(t, page.NextPageToken)

		for _, tc := range []struct {
			req  sdk.ListTasksRequest
			want []sdk.TaskID
		}{
			{sdk.ListTasksRequest{ContextID: b.ContextID}, []sdk.TaskID{c.ID, b.ID}},
			{sdk.ListTasksRequest{Status: sdk.TaskStateFailed}, []sdk.TaskID{c.ID}},
			{sdk.ListTasksRequest{Status: sdk.TaskStateRejected}, nil},
			{sdk.ListTasksRequest{StatusTimestampAfter: c.Status.Timestamp}, []sdk.TaskID{a.ID, c.ID}},
		} {
			ids, _ := ann.list(tc.req)
			require.Equal(t, tc.want, ids, "%+v", tc.req)
		}
		for _, req := range []sdk.ListTasksRequest{{PageSize: 101}, {PageSize: -1}, {PageToken: "x"}} {
			_, err := ann.ListTasks(t.Context(), &req)
			require.ErrorIs(t, err, sdk.ErrInvalidParams)
		}
	})
}

// history is a store with 6,000 runs more, each the twin of a stored one.
type history struct {
	run.Store
	twin run.Info
}

func (h *history) Runs(ctx context.Context, f run.Filter) (runs []run.Info, _ error) {
	if f.Subject == "" {
		return h.Store.Runs(ctx, f)
	}
	for i := int64(6000); i > 0 && len(runs) < f.Limit; i-- {
		if info := h.twin; f.After == nil || i < f.After.Created.Unix() {
			info.Created, info.Updated = time.Unix(i, 0), time.Unix(i, 0)
			runs = append(runs, info)
		}
	}
	return runs, nil
}

func TestAListHasEveryTask(t *testing.T) {
	w := newWorld(t)
	long := &history{Store: w.store}
	w.store = long
	ann := w.serve().as("ann")
	var err error
	long.twin, err = long.Run(t.Context(), string(ann.send(message(text("hello"))).ID))
	require.NoError(t, err)
	ids, page := ann.list(sdk.ListTasksRequest{PageSize: 2})
	require.Len(t, ids, 2)
	require.Equal(t, 6000, page.TotalSize)
}

func TestOneSubjectCannotReachTheRunOfAnother(t *testing.T) {
	w := newWorld(t)
	s := w.serve()
	ann, mallory := s.as("ann"), s.as("mallory") // who may approve, but only her own
	hers, own := ann.send(message(text("refund twice"))), mallory.send(message(text("refund twice")))

	attempts := func(task *sdk.Task) (errs []error) {
		_, read := mallory.GetTask(t.Context(), &sdk.GetTaskRequest{ID: task.ID})
		_, streamed := drain(mallory.SubscribeToTask(t.Context(), &sdk.SubscribeToTaskRequest{ID: task.ID}), nil)
		_, cancelled := mallory.CancelTask(t.Context(), &sdk.CancelTaskRequest{ID: task.ID})
		_, approved := drain(mallory.SendStreamingMessage(t.Context(), reply(task, approval(hers, true))), nil)
		return []error{read, streamed, cancelled, approved, mallory.refused(reply(task, approval(hers, true)))}
	}
	c, err := s.ClientFor(harness.Identity{Subject: "mallory"})
	require.NoError(t, err)
	other, err := c.Start(t.Context(), "other", serve.StartRequest{Input: json.RawMessage(`"sure"`)})
	require.NoError(t, err)
	for _, task := range []*sdk.Task{hers, {ID: "none"}, {ID: sdk.TaskID(other.ID)}} {
		for _, err := range attempts(task) {
			require.ErrorIs(t, err, sdk.ErrTaskNotFound)
			require.EqualError(t, err, `there is no task "`+string(task.ID)+`"`)
		}
	}
	require.ErrorIs(t, mallory.refused(reply(own, approval(hers, true))), sdk.ErrInvalidParams)
	ids, page := mallory.list(sdk.ListTasksRequest{})
	require.Equal(t, []sdk.TaskID{own.ID}, ids)
	require.Equal(t, 1, page.TotalSize)
	ids, _ = mallory.list(sdk.ListTasksRequest{ContextID: hers.ContextID})
	require.Empty(t, ids)

	require.Equal(t, hers, ann.get(hers.ID))
	require.Zero(t, w.refunds.Load())
	s.as("boss").send(reply(hers, approval(hers, true)))
	require.EqualValues(t, 1, w.refunds.Load())
}

func TestOnlyADecisionApproves(t *testing.T) {
	w := newWorld(t)
	s := w.serve()
	ann, quinn := s.as("ann"), s.as("quinn")
	for _, ask := range []string{"refund twice", "sure"} {
		task := ann.send(message(text(ask)))
		require.Equal(t, sdk.TaskStateInputRequired, task.Status.State)
		typedOut, err := json.Marshal(approval(task, true).Data())
		require.NoError(t, err)
		for _, part := range []*sdk.Part{text("yes"), text("true"), text(string(typedOut)), data(true), data(object{"approved": true})} {
			require.ErrorContains(t, ann.refused(reply(task, part)), "only a decision")
		}
		require.Equal(t, task, ann.get(task.ID))

		task = quinn.send(message(text(ask)))
		require.ErrorIs(t, quinn.refused(reply(task, approval(task, true))), sdk.ErrUnauthorized)
	}
	require.Zero(t, w.refunds.Load())

	first := ann.send(message(text("refund twice")))
	yes := reply(first, approval(first, true))
	second := ann.send(yes)
	require.Equal(t, second, ann.send(yes))
	require.Equal(t, sdk.TaskStateFailed, ann.send(reply(second, approval(second, false))).Status.State)
	require.EqualValues(t, 1, w.refunds.Load())
}

func TestQuestions(t *testing.T) {
	s := newWorld(t).serve()
	bob, quinn := s.as("bob"), s.as("quinn")
	require.ErrorIs(t, bob.refused(reply(bob.send(message(text("interview"))), text("Bob"))), sdk.ErrUnauthorized)

	task := quinn.send(message(text("interview")))
	require.Equal(t, "Name?", task.Status.Message.Parts[0].Text())
	name := reply(task, text("7"))
	for range 2 { // the second must not pass for the age
		require.Equal(t, "Age?", quinn.send(name).Status.Message.Parts[0].Text())
	}
	require.ErrorIs(t, quinn.refused(reply(task, text("old"))), sdk.ErrInvalidParams)
	require.ErrorIs(t, quinn.refused(reply(&sdk.Task{ID: task.ID, ContextID: "other"}, text("2"))), sdk.ErrInvalidParams)
	age := reply(task, text("2"))
	for range 2 {
		require.Equal(t, "done: 7!!", output(t, quinn.send(age)))
	}
	require.ErrorIs(t, quinn.refused(reply(task, text("3"))), sdk.ErrUnsupportedOperation)
}

func TestRefusals(t *testing.T) {
	w := newWorld(t)
	s := w.serve(func(cfg *serve.Config) { cfg.MaxBodyBytes, cfg.MaxRunsPerSubject = 1000, 1 })
	ann, pushed := s.as("ann"), message(text("hello"))
	pushed.Config = &sdk.SendMessageConfig{PushConfig: &sdk.PushConfig{URL: "http://hook.test"}}
	require.ErrorIs(t, ann.refused(pushed), sdk.ErrPushNotificationNotSupported)
	_, err := ann.CreateTaskPushConfig(t.Context(), pushed.Config.PushConfig)
	require.ErrorIs(t, err, sdk.ErrPushNotificationNotSupported)
	require.ErrorIs(t, ann.refused(message(text("see"), sdk.NewFileURLPart("http://files.test/a", ""))), sdk.ErrUnsupportedContentType)
	require.ErrorIs(t, ann.refused(message(sdk.NewRawPart([]byte("a")))), sdk.ErrUnsupportedContentType)
	for _, req := range []*sdk.SendMessageRequest{{}, message(), message(nil)} {
		require.ErrorIs(t, ann.refused(req), sdk.ErrInvalidParams)
	}
	require.ErrorContains(t, ann.refused(message(text(strings.Repeat("a", 1000)))), "413")
	require.ErrorContains(t, s.as("").refused(message(text("hello"))), "401")
	ann.send(atOnce(message(text("wait"))))
	require.ErrorContains(t, ann.refused(message(text("hello"))), "runs at work")
	require.Zero(t, w.calls.Load())

	post := func(header, value string) (status int, answer struct{ Error struct{ Code int } }) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, deskURL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":{}}`))
		require.NoError(t, err)
		req.Header = http.Header{"Authorization": {"Bearer ann"}, "Content-Type": {"application/json"}}
		req.Header.Set(header, value)
		resp, err := s.web.Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		require.NoError(t, json.NewDecoder(resp.Body).Decode(&answer))
		return resp.StatusCode, answer
	}
	status, _ := post("Origin", "http://elsewhere.test")
	require.Equal(t, http.StatusForbidden, status)
	_, answer := post("A2A-Version", "0.3")
	require.Equal(t, -32009, answer.Error.Code)
}
