package serve_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool"
)

func TestWhatPipelineAsHidesIsNotInTheEventsOrPauses(t *testing.T) {
	w := newWorld(t)
	pay := tool.New("pay", "", func(context.Context, ticket) (string, error) { return "paid", nil })
	p := w.single(func(ctx context.Context, s ticket) (ticket, error) {
		s, err := harness.Once(ctx, "look", s, func(_ context.Context, s ticket) (ticket, error) { return s, nil })
		if err == nil {
			_, err = harness.CallTool(ctx, pay, tool.Call{Arguments: `{"ask": "", "answer": "` + s.Answer + `"}`})
		}
		return s, err
	})
	s := w.serve(func(c *serve.Config) {
		c.Endpoints = []serve.Endpoint{serve.PipelineAs(p, func(ask string) ticket { return ticket{Ask: ask, Answer: "a secret"} }, func(s ticket) string { return s.Ask })}
		c.Govern = func(ctx context.Context, _ harness.Identity) context.Context {
			return harness.WithPolicy(ctx, harness.Policy{Tools: []string{"pay"}, Approve: tool.Write})
		}
	})
	id := s.ask[serve.Run]("bob", startDesk, `{"input": "hi"}`).ID
	for who, told := range map[string]func(require.TestingT, any, any, ...any){"bob": require.NotContains, "boss": require.Contains} {
		events, err := json.Marshal(s.until(run.Paused, who, id))
		require.NoError(t, err)
		require.Contains(t, string(events), `"tool_finished"`)
		told(t, string(events), "a secret")
		for _, request := range []string{"GET /runs/" + id, "GET /pauses", "GET /pauses?run=" + id} {
			told(t, string(s.ask[json.RawMessage](who, request, "")), "a secret")
		}
	}
}

func TestTheRunsOfAnotherServiceAreInNoList(t *testing.T) {
	w := newWorld(t)
	s := w.serve()
	id := s.start("bob", "hi")
	g := mesh.NewGraph[int]()
	g.AddEdge(mesh.Start, mesh.End)
	payroll, err := g.Compile("payroll", mesh.WithStore(w.store))
	require.NoError(t, err)
	_, err = payroll.Run(t.Context(), 0)
	require.NoError(t, err)
	page := s.ask[serve.Page[serve.Run]]("boss", "GET /runs?limit=1", "")
	require.Len(t, page.Items, 1)
	require.Equal(t, id, page.Items[0].ID)
}

// countingStore counts the documents that are listed.
type countingStore struct {
	run.Store
	listed atomic.Int64
}

func (s *countingStore) Documents(ctx context.Context, f run.DocumentFilter) ([]run.Document, error) {
	docs, err := s.Store.Documents(ctx, f)
	s.listed.Add(int64(len(docs)))
	return docs, err
}

func TestASubjectsPausesAreFoundWithoutReadingThoseOfOthers(t *testing.T) {
	w := newWorld(t)
	store := &countingStore{Store: w.store}
	w.store = store
	s := w.serve(serving(w.single(func(ctx context.Context, s ticket) (ticket, error) {
		_, err := mesh.Map(ctx, []string{"a", "b", "c"}, 3, func(ctx context.Context, q string) (bool, error) { return harness.Ask[bool](ctx, q, 0) })
		return s, err
	})))
	var want, got []serve.Pause
	for _, who := range []string{"bob", "ann", "bob", "ann"} {
		id := s.start(who, "x")
		if s.pause(who, id); who == "bob" {
			want = append(want, s.report(who, id).Pauses...)
		}
	}
	store.listed.Store(0)
	for page := (serve.Page[serve.Pause]{}); page.Items == nil || page.Next != ""; got = append(got, page.Items...) {
		page = s.ask[serve.Page[serve.Pause]]("bob", "GET /pauses?limit=2&after="+page.Next, "")
	}
	require.ElementsMatch(t, want, got)
	require.EqualValues(t, 6, store.listed.Load())
}

func TestAFaultOfTheHostIsAProblem(t *testing.T) {
	for name, change := range map[string]func(*serve.Config){
		"Identify panics": func(c *serve.Config) {
			c.Identify = func(*http.Request) (harness.Identity, error) { panic("a secret") }
		},
		"Permit panics": func(c *serve.Config) { c.Permit = func(harness.Identity) serve.Permissions { panic("a secret") } },
		"Govern drops its context": func(c *serve.Config) {
			c.Govern = func(context.Context, harness.Identity) context.Context { return context.Background() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			var told atomic.Bool
			s := w.serve(change, func(c *serve.Config) { c.OnError = func(error) { told.Store(true); panic("and so does OnError") } })
			require.NotContains(t, s.refused(http.StatusInternalServerError, "bob", startDesk, order("hi")), "secret")
			require.True(t, told.Load())
			require.Empty(t, w.models.Requests())
		})
	}
}

// lingeringStore keeps whoever reads a failed run waiting.
type lingeringStore struct {
	run.Store
	asked chan struct{}
}

func (s lingeringStore) Run(ctx context.Context, id string) (run.Info, error) {
	info, err := s.Store.Run(ctx, id)
	if info.Status != run.Failed {
		return info, err
	}
	close(s.asked)
	<-ctx.Done()
	return run.Info{}, ctx.Err()
}

func TestAServerThatClosesDoesNotReportTheFailureOfARunAsItsOwn(t *testing.T) {
	w := newWorld(t)
	store := lingeringStore{w.store, make(chan struct{})}
	w.store = store
	p := w.single(func(ctx context.Context, s ticket) (ticket, error) {
		_, err := harness.Ask[bool](ctx, "Sure?", 0)
		return s, cmp.Or(err, errors.New("broken"))
	})
	_, err := p.Run(t.Context(), ticket{})
	var paused *run.PausedError
	require.ErrorAs(t, err, &paused)
	require.NoError(t, harness.Decide(t.Context(), store, paused.ID, harness.Decision{By: "boss", Answer: []byte("true")}))

	var told error
	s := w.serve(serving(p), adopting, func(c *serve.Config) { c.OnError = func(err error) { told = err } })
	<-store.asked
	require.NoError(t, s.Close())
	require.NoError(t, told)
}

func TestAServerTakesNoIdentityOfItsOwn(t *testing.T) {
	_, err := serve.New(harness.WithIdentity(t.Context(), harness.Identity{Subject: "ops"}), serve.Config{
		Endpoints: []serve.Endpoint{serve.Pipeline(newWorld(t).desk())},
		Identify:  func(*http.Request) (harness.Identity, error) { return harness.Identity{}, nil },
	})
	require.ErrorContains(t, err, "has an identity")
}

func TestALimitCanBeLifted(t *testing.T) {
	s := newWorld(t).serve(func(c *serve.Config) {
		c.MaxRuns, c.MaxRunsPerSubject, c.MaxBodyBytes = math.MaxInt, math.MaxInt, math.MaxInt
	})
	s.until(run.Completed, "bob", s.start("bob", "hi"))
}
