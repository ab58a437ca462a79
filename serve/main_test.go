package serve_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// ticket is the state of the pipeline "desk". Its Ask says what the run is to do.
type ticket struct {
	Ask    string `json:"ask"`
	Answer string `json:"answer"`
	Amount int    `json:"amount,omitempty" jsonschema:"maximum=100"`
}

// world is what several servers share.
type world struct {
	t      testing.TB
	store  run.Store
	models *openroutertest.Server
	// inMemory keeps servers off the network, so that the clock can be synctest's.
	inMemory bool
	// A run that is asked to "wait" does so until open is closed.
	open            chan struct{}
	refunds, undone atomic.Int32
}

func newFile(t testing.TB) string { return filepath.Join(t.TempDir(), "runs.db") }

func newWorld(t testing.TB) *world { return newWorldOn(t, newFile(t)) }

func onEachStore(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { test(t, newWorld(t)) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, newWorldOn(t, testenv.Postgres(t))) })
}

func openStore(t testing.TB, dsn string) run.Store {
	store, err := sqlstore.Open(context.Background(), dsn, sqlstore.WithoutSync())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func newWorldOn(t testing.TB, dsn string) *world {
	w := &world{t: t, store: openStore(t, dsn), models: openroutertest.Start(t), open: make(chan struct{})}
	w.models.Handle(func(r openroutertest.Request) openroutertest.Reply {
		if last := r.Messages[len(r.Messages)-1]; last.Text() == "refund" {
			return openroutertest.Call("refund", `{"order":"1042"}`)
		}
		return openroutertest.Say("All done.")
	})
	return w
}

func (w *world) desk() *mesh.Pipeline[ticket] {
	refund := tool.New("refund", "", func(context.Context, struct {
		Order string `json:"order"`
	}) (string, error) {
		w.refunds.Add(1)
		return "paid", nil
	})
	clerk, err := agent.New(w.models.Client(), agent.Config{Name: "Clerk", Instructions: "A secret.", Tools: []tool.Tool{refund}})
	require.NoError(w.t, err)
	g := mesh.NewGraph[ticket]()
	g.AddCheck(func(s ticket) error {
		if s.Ask == "" {
			return errors.New("ask for something")
		}
		return nil
	})
	g.AddFunc("book", func(_ context.Context, s ticket) (ticket, error) { return s, nil })
	g.AddUndo("book", func(context.Context, ticket) error { w.undone.Add(1); return nil })
	g.AddFunc("answer", func(ctx context.Context, s ticket) (_ ticket, err error) {
		switch s.Ask {
		case "wait":
			select {
			case <-w.open:
			case <-ctx.Done():
				return s, ctx.Err()
			}
		case "how much":
			s.Amount, err = harness.Ask[int](ctx, "How much?", 0)
		case "sure":
			_, err = harness.Ask[bool](ctx, "Sure?", 0)
		}
		if err != nil {
			return s, err
		}
		res, err := clerk.Run(ctx, agent.Task{Description: s.Ask})
		s.Answer = res.Output
		return s, err
	})
	g.AddEdge(mesh.Start, "book")
	g.AddEdge("book", "answer")
	g.AddEdge("answer", mesh.End)
	p, err := g.Compile("desk", mesh.WithStore(w.store))
	require.NoError(w.t, err)
	return p
}

// single returns a pipeline "desk" of one node.
func (w *world) single(node func(context.Context, ticket) (ticket, error), options ...mesh.Option) *mesh.Pipeline[ticket] {
	g := mesh.NewGraph[ticket]()
	g.AddFunc("only", node)
	g.AddEdge(mesh.Start, "only")
	g.AddEdge("only", mesh.End)
	p, err := g.Compile("desk", append(options, mesh.WithStore(w.store))...)
	require.NoError(w.t, err)
	return p
}

func serving(p *mesh.Pipeline[ticket]) func(*serve.Config) {
	return func(c *serve.Config) { c.Endpoints = []serve.Endpoint{serve.Pipeline(p)} }
}

// adopting has a server take up stored runs. Otherwise none does here, since it would now and then
// get to a run before the request that has decided or cancelled it.
func adopting(c *serve.Config) { c.Ready = nil }

var permissions = map[string]serve.Permissions{
	"boss":      {Oversee: true, Approve: true, Inspect: true, Fork: true},
	"ann":       {Approve: true, Inspect: true, Fork: true},
	"mallory":   {Approve: true, Answer: true, Inspect: true, Fork: true},
	"quinn":     {Answer: true},
	"acme/boss": {Oversee: true, Tenant: "acme", Approve: true},
}

// site is one server of a world. A caller's token is its subject.
type site struct {
	*serve.Server
	t   testing.TB
	web *http.Client
	url string
}

func (w *world) serve(changes ...func(*serve.Config)) *site {
	cfg := serve.Config{
		Ready: make(chan struct{}),
		Identify: func(r *http.Request) (harness.Identity, error) {
			return harness.Identity{Subject: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}, nil
		},
		Permit: func(id harness.Identity) serve.Permissions { return permissions[id.Subject] },
		Govern: func(ctx context.Context, _ harness.Identity) context.Context {
			return harness.WithPolicy(ctx, harness.Policy{Tools: []string{"refund"}, Approve: tool.Write})
		},
		OnError: func(err error) { w.t.Error("the server reports:", err) },
	}
	for _, change := range changes {
		change(&cfg)
	}
	if cfg.Endpoints == nil {
		serving(w.desk())(&cfg)
	}
	s, err := serve.New(context.Background(), cfg)
	require.NoError(w.t, err)
	front := httptest.NewTestServer(w.t, s)
	if !w.inMemory {
		front.Start()
	}
	w.t.Cleanup(func() { require.NoError(w.t, s.Close()) })
	web := front.Client()
	return &site{s, w.t, web, front.URL}
}

// send makes a request such as "GET /runs". Headers come as names and values.
func (s *site) send(who, request, body string, headers ...string) *http.Response {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s.t, err)
	req.Header.Set("Content-Type", "application/json")
	if who != "" {
		req.Header.Set("Authorization", "Bearer "+who)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := s.web.Do(req)
	require.NoError(s.t, err)
	return resp
}

func (s *site) ask[T any](who, request, body string, headers ...string) (answer T) {
	s.t.Helper()
	resp := s.send(who, request, body, headers...)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(s.t, err)
	require.Less(s.t, resp.StatusCode, 300, "%s: %s", request, text)
	require.NoError(s.t, json.Unmarshal(text, &answer))
	return answer
}

// refused returns the detail of the problem that a request must get.
func (s *site) refused(status int, who, request, body string, headers ...string) string {
	s.t.Helper()
	resp := s.send(who, request, body, headers...)
	defer resp.Body.Close()
	require.Equal(s.t, "application/problem+json", resp.Header.Get("Content-Type"), request)
	var p serve.Problem
	require.NoError(s.t, json.NewDecoder(resp.Body).Decode(&p))
	require.Equal(s.t, []any{status, status, http.StatusText(status)}, []any{resp.StatusCode, p.Status, p.Title}, "%s: %s", request, p.Detail)
	return p.Detail
}

const startDesk = "POST /pipelines/desk/runs"

func order(ask string) string { return `{"input": {"ask": "` + ask + `"}}` }

func (s *site) start(who, ask string) string { return s.ask[serve.Run](who, startDesk, order(ask)).ID }

func (s *site) report(who, id string) serve.Report {
	return s.ask[serve.Report](who, "GET /runs/"+id, "")
}

func (s *site) events(who, id string, headers ...string) iter.Seq[serve.Event] {
	return func(yield func(serve.Event) bool) {
		resp := s.send(who, "GET /runs/"+id+"/events", "", headers...)
		defer resp.Body.Close()
		require.Equal(s.t, "text/event-stream", resp.Header.Get("Content-Type"))
		lines, named := bufio.NewScanner(resp.Body), ""
		lines.Buffer(nil, 4<<20)
		for lines.Scan() {
			if field, value, _ := strings.Cut(lines.Text(), ": "); field == "id" {
				named = value
			} else if field == "data" {
				var e serve.Event
				require.NoError(s.t, json.Unmarshal([]byte(value), &e))
				require.Equal(s.t, strconv.FormatInt(e.ID, 10), cmp.Or(named, "0"))
				if named = ""; !yield(e) {
					return
				}
			}
		}
	}
}

// until returns the stored events of a run as it comes to a status.
func (s *site) until(status run.Status, who, id string) (stored []serve.Event) {
	s.t.Helper()
	for e := range s.events(who, id) {
		if e.Kind != serve.RunStatus {
			stored = append(stored, e)
		} else if e.Run.Status == status {
			return stored
		}
	}
	require.Fail(s.t, "the run never became "+string(status), "%+v", s.report(who, id))
	return nil
}

func (s *site) pause(who, id string) serve.Pause {
	s.until(run.Paused, who, id)
	return s.report(who, id).Pauses[0]
}

func decision(p serve.Pause) string { return "POST /pauses/" + p.ID + "/decision" }

func outline(events []serve.Event) (lines []string) {
	for _, e := range events {
		line := strings.TrimSpace(string(e.Kind) + " " + e.Path)
		if e.Replayed {
			line += " (replayed)"
		} else if e.Held {
			line += " (held)"
		}
		lines = append(lines, line)
	}
	return slices.Compact(lines)
}
