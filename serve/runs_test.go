package serve_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

func TestARefundIsApprovedOnAnotherServer(t *testing.T) {
	w := newWorld(t)
	first, second := w.serve(func(c *serve.Config) { c.Budget.MaxCost = model.MustUSD("1") }), w.serve()
	id := first.start("ann", "refund")
	pause := first.pause("ann", id)
	require.Equal(t, []string{"refund", `{"order":"1042"}`, "write"}, []string{pause.Tool, pause.Arguments, pause.Effects})
	require.Equal(t, []serve.Pause{pause}, second.ask[serve.Page[serve.Pause]]("boss", "GET /pauses", "").Items)
	require.Zero(t, w.refunds.Load())

	second.ask[serve.Run]("boss", decision(pause), `{"approved": true}`)
	events := first.until(run.Completed, "ann", id)
	// A replay that the end of a batch cuts in two is shown.
	shown := strings.Replace(strings.Join(outline(events), ";"), ";node_started desk/book;node_finished desk/book (replayed)", "", 1)
	require.Equal(t, []string{
		"run_started", "node_started desk/book", "node_finished desk/book", "node_started desk/answer", "agent_started desk/answer/Clerk",
		"model_called desk/answer/Clerk", "tool_started desk/answer/Clerk/refund", "tool_finished desk/answer/Clerk/refund (held)",
		"agent_finished desk/answer/Clerk (held)", "node_finished desk/answer (held)",
		"run_resumed", "node_started desk/answer", "agent_started desk/answer/Clerk",
		"tool_started desk/answer/Clerk/refund", "tool_finished desk/answer/Clerk/refund", "text_delta desk/answer/Clerk",
		"model_called desk/answer/Clerk", "agent_finished desk/answer/Clerk", "node_finished desk/answer",
	}, strings.Split(shown, ";"))

	report := first.report("ann", id)
	require.JSONEq(t, `{"ask": "refund", "answer": "All done."}`, string(report.Output))
	require.Equal(t, w.models.Billed(), report.Usage)
	require.Equal(t, "Clerk", report.Bill[0].Agent)
	require.Equal(t, "1", report.Budget.MaxCost.String())
	require.EqualValues(t, 1, w.refunds.Load())
	second.refused(http.StatusConflict, "boss", decision(pause), `{"approved": false}`)
}

func TestWhatEachCallWasSentIsStoredOnce(t *testing.T) {
	w := newWorld(t)
	s := w.serve(func(c *serve.Config) { c.Govern = nil })
	long := strings.Repeat("a long order ", 100)
	w.models.Script(openroutertest.Call("refund", `{"order":"1"}`), openroutertest.Call("refund", `{"order":"2"}`))
	id := s.start("ann", long)
	var calls []serve.Exchange
	for _, e := range s.until(run.Completed, "ann", id) {
		if e.Kind == run.ModelCalled {
			calls = append(calls, s.ask[serve.Exchange]("ann", fmt.Sprintf("GET /runs/%s/events/%d/messages", id, e.ID), ""))
		}
	}
	require.Equal(t, []int{2, 4, 6}, []int{len(calls[0].Messages), len(calls[1].Messages), len(calls[2].Messages)})
	require.Equal(t, calls[1].Messages, calls[2].Messages[:4])
	require.Equal(t, calls[1].Answer, calls[2].Messages[4])
	require.Equal(t, []serve.Part{{Type: "text", Text: "A secret."}}, calls[2].Messages[0].Parts)
	require.Equal(t, []serve.Part{{Type: "text", Text: "All done."}}, calls[2].Answer.Parts)
	s.refused(http.StatusNotFound, "ann", "GET /runs/"+id+"/events/1/messages", "")

	stored, err := w.store.Documents(t.Context(), run.DocumentFilter{Space: "serve/calls"})
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(fmt.Sprintf("%s%s%s", stored[0].Data, stored[1].Data, stored[2].Data), long))
}

func TestAKeyStartsOneRun(t *testing.T) { onEachStore(t, testAKeyStartsOneRun) }

func testAKeyStartsOneRun(t *testing.T, w *world) {
	sites, ids := []*site{w.serve(), w.serve()}, make([]string, 8)
	var all sync.WaitGroup
	for i := range ids {
		all.Go(func() {
			ids[i] = sites[i%2].ask[serve.Run]("ann", startDesk, `{"input": {"ask": "hi", "amount": 1}}`, "Idempotency-Key", "k").ID
		})
	}
	all.Wait()
	s := sites[0]
	require.Len(t, slices.Compact(ids), 1)
	s.until(run.Completed, "ann", ids[0])
	again := s.ask[serve.Run]("ann", startDesk, `{"input":{"amount":1,"ask":"hi"}}`, "Idempotency-Key", "k")
	require.Equal(t, []any{ids[0], run.Completed}, []any{again.ID, again.Status})
	require.Len(t, w.models.Requests(), 1)

	require.Contains(t, s.refused(http.StatusUnprocessableEntity, "ann", startDesk, order("other"), "Idempotency-Key", "k"), "another request")
	require.NotEqual(t, ids[0], s.ask[serve.Run]("bob", startDesk, order("hi"), "Idempotency-Key", "k").ID)
	s.refused(http.StatusUnprocessableEntity, "ann", startDesk, order(""), "Idempotency-Key", "mended")
	s.ask[serve.Run]("ann", startDesk, order("hi"), "Idempotency-Key", "mended")
}

func TestCancellingUndoesWhereverTheRunIs(t *testing.T) {
	onEachStore(t, testCancellingUndoesWhereverTheRunIs)
}

func testCancellingUndoesWhereverTheRunIs(t *testing.T, w *world) {
	here, there := w.serve(), w.serve()
	for i, c := range []struct {
		ask string
		by  *site
	}{{"wait", here}, {"wait", there}, {"refund", here}, {"refund", there}} {
		id := here.start("bob", c.ask)
		for e := range here.events("bob", id) {
			if c.ask == "wait" && e.Path == "desk/answer" || e.Run != nil && e.Run.Status == run.Paused {
				break
			}
		}
		c.by.ask[serve.Run]("bob", "POST /runs/"+id+"/cancel", "")
		here.until(run.Cancelled, "bob", id)
		require.EqualValues(t, i+1, w.undone.Load())
		require.Equal(t, run.Cancelled, here.ask[serve.Run]("bob", "POST /runs/"+id+"/cancel", "").Status)
		here.refused(http.StatusConflict, "bob", "POST /runs/"+id+"/resume", "")
	}
	require.Empty(t, here.ask[serve.Page[serve.Pause]]("bob", "GET /pauses", "").Items)
	require.Zero(t, w.refunds.Load())
}

func TestARunOutlivesItsServer(t *testing.T) { onEachStore(t, testARunOutlivesItsServer) }

func testARunOutlivesItsServer(t *testing.T, w *world) {
	first := w.serve()
	id := first.start("bob", "wait")
	var before []serve.Event
	for e := range first.events("bob", id) {
		if e.ID > 0 {
			before = append(before, e)
		}
		if e.Path == "desk/answer" {
			break
		}
	}
	require.NoError(t, first.Close())
	first.refused(http.StatusServiceUnavailable, "bob", startDesk, order("hi"))
	close(w.open)

	events := w.serve(adopting).until(run.Completed, "bob", id)
	require.Equal(t, before, events[:len(before)])
	for i, e := range events {
		require.EqualValues(t, i+1, e.ID)
	}
	require.Zero(t, w.undone.Load())
}

func TestAFailedRunIsResumed(t *testing.T) {
	w, broken := newWorld(t), true
	g := mesh.NewGraph[int]()
	g.AddFunc("flaky", func(_ context.Context, n int) (int, error) {
		if broken {
			broken = false
			return n, errors.New("broken")
		}
		return n + 1, nil
	})
	g.AddFunc("optional", func(context.Context, int) (int, error) { return 0, errors.New("no luck") }, mesh.OnError(mesh.Isolate))
	g.AddEdge(mesh.Start, "flaky")
	g.AddEdge("flaky", "optional")
	g.AddEdge("optional", mesh.End)
	p, err := g.Compile("count", mesh.WithStore(w.store))
	require.NoError(t, err)
	s := w.serve(func(c *serve.Config) {
		c.Endpoints = []serve.Endpoint{serve.PipelineAs(p, func(s string) int { return len(s) }, strconv.Itoa)}
	})

	id := s.ask[serve.Run]("bob", "POST /pipelines/count/runs", `{"input": "abc"}`).ID
	s.until(run.Failed, "bob", id)
	report := s.report("bob", id)
	require.Equal(t, []string{`pipeline "count": node "flaky": broken`, `"3"`}, []string{report.Error, string(report.Output)})
	s.ask[serve.Run]("bob", "POST /runs/"+id+"/resume", "")
	s.until(run.Completed, "bob", id)
	report = s.report("bob", id)
	require.Equal(t, `"4"`, string(report.Output))
	require.Equal(t, []serve.Failure{{Node: "optional", Path: "count/optional", Error: "no luck"}}, report.Failures)
}

func TestRunsOfOtherCodeAreServedToo(t *testing.T) {
	w := newWorld(t)
	served := w.desk()
	s := w.serve(func(c *serve.Config) { c.Endpoints = []serve.Endpoint{serve.Pipeline(served)} })
	for p, recorded := range map[*mesh.Pipeline[ticket]]bool{served: true, w.desk(): false} {
		res, err := p.Run(harness.WithIdentity(t.Context(), harness.Identity{Subject: "bob"}), ticket{Ask: "hi"})
		require.NoError(t, err)
		require.Equal(t, recorded, len(s.until(run.Completed, "bob", res.RunID)) > 0)
		report := s.report("bob", res.RunID)
		require.JSONEq(t, `{"ask": "hi", "answer": "All done."}`, string(report.Output))
		require.Equal(t, res.Bill, report.Bill)
	}
}

func TestStepsAndForks(t *testing.T) {
	s := newWorld(t).serve()
	id := s.start("ann", "hi")
	s.until(run.Completed, "ann", id)
	steps := s.ask[serve.Page[serve.Step]]("ann", "GET /runs/"+id+"/steps", "").Items
	require.Equal(t, []string{mesh.Start, "book", "answer"}, []string{steps[0].Node, steps[1].Node, steps[2].Node})
	require.JSONEq(t, `{"ask": "hi", "answer": ""}`, string(s.ask[serve.Step]("ann", "GET /runs/"+id+"/steps/1", "").State))

	for body, want := range map[string]string{`{"step": 1}`: "hi", `{"step": 1, "state": null}`: "hi", `{"step": 1, "state": {"ask": "other"}}`: "other"} {
		fork := s.ask[serve.Run]("boss", "POST /runs/"+id+"/fork", body)
		require.Equal(t, "boss", fork.Subject)
		require.Equal(t, serve.RunStarted, s.until(run.Completed, "boss", fork.ID)[0].Kind)
		require.JSONEq(t, `{"ask": "`+want+`", "answer": "All done."}`, string(s.report("boss", fork.ID).Output))
	}
	s.refused(http.StatusNotFound, "ann", "POST /runs/"+id+"/fork", `{"step": 3}`)
	s.refused(http.StatusUnprocessableEntity, "ann", "POST /runs/"+id+"/fork", `{"step": 1, "state": {"asc": "x"}}`)
}

func TestListsComeInPages(t *testing.T) {
	s := newWorld(t).serve()
	var ids []string
	for range 5 {
		ids = append(ids, s.start("bob", "refund"))
		s.pause("bob", ids[len(ids)-1])
		s.pause("ann", s.start("ann", "refund"))
	}
	for list, key := range map[string]string{"runs?status=paused,failed&": "id", "pauses?": "run_id"} {
		var listed []string
		for page := (serve.Page[map[string]any]{}); page.Items == nil || page.Next != ""; {
			page = s.ask[serve.Page[map[string]any]]("bob", "GET /"+list+"limit=2&after="+page.Next, "")
			for _, item := range page.Items {
				listed = append(listed, item[key].(string))
			}
		}
		require.ElementsMatch(t, ids, listed)
	}
	require.Empty(t, s.ask[serve.Page[json.RawMessage]]("bob", "GET /runs?status=completed", "").Items)
}
