package serve_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

// about returns every request that concerns a run and its pause, with its body.
func about(id string, pause serve.Pause) map[string]string {
	at := "/runs/" + id
	return map[string]string{
		"GET " + at: "", "GET " + at + "/events": "", "GET " + at + "/steps": "", "GET " + at + "/steps/0": "", "GET " + at + "/events/6/messages": "",
		"POST " + at + "/cancel": "", "POST " + at + "/resume": "", "POST " + at + "/fork": `{"step": 0}`,
		"GET /pauses?run=" + id: "", decision(pause): `{"approved": true}`,
	}
}

func TestOneSubjectCannotReadStreamCancelOrApproveTheRunOfAnother(t *testing.T) {
	onEachStore(t, testOneSubjectCannotReadStreamCancelOrApproveTheRunOfAnother)
}

func testOneSubjectCannotReadStreamCancelOrApproveTheRunOfAnother(t *testing.T, w *world) {
	s := w.serve()
	id := s.start("bob", "refund")
	pause := s.pause("bob", id)
	for request, body := range about(id, pause) {
		require.Regexp(t, "^there is no (run|pause) ", s.refused(http.StatusNotFound, "mallory", request, body))
		s.refused(http.StatusUnauthorized, "", request, body)
	}
	require.Empty(t, s.ask[serve.Page[serve.Run]]("mallory", "GET /runs", "").Items)
	require.Empty(t, s.ask[serve.Page[serve.Pause]]("mallory", "GET /pauses", "").Items)
	cursor := s.ask[serve.Page[serve.Pause]]("bob", "GET /pauses?limit=1", "").Next
	require.Empty(t, s.ask[serve.Page[serve.Pause]]("mallory", "GET /pauses?after="+cursor[:len(cursor)-1], "").Items)
	for _, odd := range []string{"%00", "%ff", strings.Repeat("x", 3000)} {
		s.refused(http.StatusNotFound, "mallory", "GET /runs/"+odd, "")
		s.refused(http.StatusNotFound, "mallory", "POST /pauses/"+odd+"/decision", `{"approved": true}`)
	}
	for _, request := range []string{"GET /me", "GET /pipelines", "GET /runs", "GET /pauses", "GET /openapi.json", startDesk} {
		s.refused(http.StatusUnauthorized, "", request, order("hi"))
	}

	// Its own run a subject can read, and nothing more.
	for request, body := range about(id, pause) {
		if strings.Contains(request, "steps") || strings.HasSuffix(request, "messages") || body != "" {
			s.refused(http.StatusForbidden, "bob", request, body)
		}
	}
	require.Equal(t, []serve.Pause{pause}, s.report("bob", id).Pauses)
	require.Zero(t, w.refunds.Load()+w.undone.Load())
}

func TestAnsweringIsNotApproving(t *testing.T) {
	s := newWorld(t).serve()
	for _, ask := range []string{"refund", "sure"} {
		id := s.start("quinn", ask)
		pause := s.pause("quinn", id)
		s.refused(http.StatusForbidden, "quinn", decision(pause), `{"answer": true}`)
		s.refused(http.StatusUnprocessableEntity, "boss", decision(pause), `{}`)
		s.ask[serve.Run]("boss", decision(pause), `{"approved": false}`)
		s.until(run.Completed, "quinn", id)
	}
	id := s.start("quinn", "how much")
	pause := s.pause("quinn", id)
	require.Contains(t, s.refused(http.StatusUnprocessableEntity, "quinn", decision(pause), `{"answer": "ten"}`), "want integer")
	s.ask[serve.Run]("quinn", decision(pause), `{"answer": 10}`)
	s.until(run.Completed, "quinn", id)
	require.Contains(t, string(s.report("quinn", id).Output), `"amount":10`)
}

func TestACallerCanOnlyNarrowItsBudget(t *testing.T) {
	w := newWorld(t)
	s := w.serve(func(c *serve.Config) { c.Budget = harness.Budget{MaxCost: model.MustUSD("0.5"), MaxModelCalls: 5} })
	for asked, want := range map[string]run.Status{`{"max_cost": "9", "max_model_calls": 99, "max_seconds": 9223372036854775807}`: run.Completed, `{"max_model_calls": 0}`: run.Failed, `{"max_cost": "0"}`: run.Failed} {
		id := s.ask[serve.Run]("bob", startDesk, `{"input": {"ask": "hi"}, "budget": `+asked+`}`).ID
		s.until(want, "bob", id)
		got := s.report("bob", id).Budget
		require.LessOrEqual(t, got.MaxCost.Cmp(model.MustUSD("0.5")), 0)
		require.LessOrEqual(t, *got.MaxModelCalls, 5)
	}
	require.Len(t, w.models.Requests(), 1)
}

func TestRequestsThatAreRefused(t *testing.T) {
	w := newWorld(t)
	s := w.serve(func(c *serve.Config) { c.MaxBodyBytes = 1000 })
	for _, c := range []struct {
		status              int
		request, body, want string
		headers             []string
	}{
		{400, startDesk, `{"input": {"ask": "hi"}, "identity": {"subject": "boss"}}`, `"identity"`, nil},
		{400, startDesk, `{"input": {"ask": "hi"}, "policy": {}}`, `"policy"`, nil},
		{400, startDesk, `{"input": {"ask": "a", "ask": "b"}}`, "duplicate", nil},
		{400, startDesk, `{"input": `, "unexpected EOF", nil},
		{400, startDesk, order("hi"), "255 bytes", []string{"Idempotency-Key", strings.Repeat("k", 256)}},
		{422, startDesk, `{}`, `no "input"`, nil},
		{422, startDesk, `{"input": {"asc": "hi"}}`, "'asc' not allowed", nil},
		{422, startDesk, `{"input": {"ask": "hi", "amount": 101}}`, "at /amount: maximum", nil},
		{422, startDesk, order(""), "ask for something", nil},
		{422, startDesk, `{"input": {"ask": "hi"}, "budget": {"max_tokens": -1}}`, "negative", nil},
		{422, startDesk, `{"input": {"ask": "hi"}, "budget": {"max_cost": "-1"}}`, "negative", nil},
		{422, startDesk, `{"input": {"ask": "hi"}, "budget": {"max_seconds": 0}}`, "no time", nil},
		{400, startDesk, `{"input": {"ask": "hi"}, "budget": {"max_cost": "1e30"}}`, "beyond the range", nil},
		{422, startDesk, `{"input": {"ask": "hi", "amount": -1e999999999}}`, "does not fit", nil},
		{404, "GET /runs?pipeline=dsk", "", `did you mean "desk"?`, nil},
		{400, "GET /pauses?after=x", "", `"next"`, nil},
		{413, startDesk, order(strings.Repeat("x", 1000)), "1000 bytes", nil},
		{415, startDesk, order("hi"), "application/json", []string{"Content-Type", "text/plain"}},
		{403, startDesk, order("hi"), "another origin", []string{"Origin", "https://example.com"}},
		{404, "POST /pipelines/dsk/runs", order("hi"), `did you mean "desk"?`, nil},
		{404, "GET /", "", "openapi.json", nil},
		{405, "DELETE /runs", "", "only GET", nil},
		{400, "GET /runs?limit=many", "", "from 1 to 500", nil},
		{400, "GET /runs?status=done", "", `no status "done"`, nil},
		{400, "GET /runs?after=x", "", `"next"`, nil},
		{400, "GET /runs/x/events", "", "the id of an event", []string{"Last-Event-ID", "x"}},
	} {
		require.Contains(t, s.refused(c.status, "bob", c.request, c.body, c.headers...), c.want)
	}
	require.Empty(t, s.ask[serve.Page[serve.Run]]("boss", "GET /runs", "").Items)
}

func TestTooManyRunsAreRefusedAtOnce(t *testing.T) {
	w := newWorld(t)
	s := w.serve(func(c *serve.Config) { c.MaxRuns, c.MaxRunsPerSubject = 3, 2 })
	first := s.ask[serve.Run]("bob", startDesk, order("wait"), "Idempotency-Key", "k").ID
	s.start("bob", "wait")
	require.Contains(t, s.refused(http.StatusTooManyRequests, "bob", startDesk, order("wait")), "you have 2")
	require.Equal(t, first, s.ask[serve.Run]("bob", startDesk, order("wait"), "Idempotency-Key", "k").ID)
	s.start("ann", "wait")
	require.Contains(t, s.refused(http.StatusTooManyRequests, "ann", startDesk, order("wait")), "the server has 3")
}

func TestWhatTheHostFailsAtIsNotShown(t *testing.T) {
	var told error
	s := newWorld(t).serve(func(c *serve.Config) {
		c.OnError = func(err error) { told = err }
		c.Govern = func(context.Context, harness.Identity) context.Context { panic("a secret") }
		identify := c.Identify
		c.Identify = func(r *http.Request) (harness.Identity, error) {
			if r.URL.Path == "/me" {
				return harness.Identity{Subject: "bob"}, errors.New("a secret")
			}
			return identify(r)
		}
	})
	require.NotContains(t, s.refused(http.StatusUnauthorized, "bob", "GET /me", ""), "secret")
	require.NotContains(t, s.refused(http.StatusInternalServerError, "bob", startDesk, order("hi")), "secret")
	require.ErrorContains(t, told, "a secret")
}

func TestAServerThatIsNotBuilt(t *testing.T) {
	w := newWorld(t)
	g := mesh.NewGraph[int]()
	g.AddEdge(mesh.Start, mesh.End)
	fleeting, err := g.Compile("fleeting")
	require.NoError(t, err)
	taken, free := serve.Pipeline(w.desk()), serve.Pipeline(w.desk())
	w.serve(func(c *serve.Config) { c.Endpoints = []serve.Endpoint{taken} })

	_, err = serve.New(t.Context(), serve.Config{Endpoints: []serve.Endpoint{free}})
	require.ErrorContains(t, err, "Config.Identify is needed")
	for want, endpoints := range map[string][]serve.Endpoint{
		"no pipeline": nil, "make each Endpoint": {{}}, "has no store": {serve.Pipeline(fleeting)}, "has a server already": {taken},
		"two pipelines are named": {free, free}, "another store": {free, serve.Pipeline(newWorld(t).desk())},
	} {
		_, err := serve.New(t.Context(), serve.Config{Endpoints: endpoints, Identify: func(*http.Request) (harness.Identity, error) { return harness.Identity{}, nil }})
		require.ErrorContains(t, err, want)
	}
}
