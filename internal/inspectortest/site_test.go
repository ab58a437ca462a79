package inspectortest_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool"
)

// permissions are by subject, which is also the token.
var permissions = map[string]serve.Permissions{
	"boss+1=": {Oversee: true, Approve: true, Inspect: true, Fork: true},
	"guest":   {},
	"quinn":   {Answer: true, Fork: true},
}

const boss, asBoss = "boss+1=", "#token=boss+1="

// site is a server below a prefix.
type site struct {
	t      testing.TB
	store  run.Store
	models *openroutertest.Server
	server *serve.Server
	// current is the server that answers, and notice what the next one says.
	current atomic.Pointer[serve.Server]
	notice  string
	maxBody int
	front   *httptest.Server
	url     string
	// pay, if set, is what a refund does.
	pay func(context.Context) error
	// refunds counts those that were paid.
	refunds atomic.Int32
	// loseAnswers has the server act on a POST, and a proxy answer that it has failed.
	loseAnswers atomic.Bool
	// streamEnded is closed once some stream of events has.
	streamEnded chan struct{}
}

func newSite(t testing.TB) *site {
	store, err := sqlstore.Open(context.Background(), filepath.Join(t.TempDir(), "runs.db"), sqlstore.WithoutSync())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	s := &site{t: t, store: store, models: openroutertest.Start(t), streamEnded: make(chan struct{})}
	s.models.Handle(clerkReply)
	return s
}

// clerkReply has costs that floats would not add up to 0.0003.
func clerkReply(r openroutertest.Request) openroutertest.Reply {
	if strings.Contains(r.LastUserText(), "refund") && len(r.ToolResults()) == 0 {
		reply := openroutertest.Call("refund", `{"order":"1042"}`)
		reply.Cost = model.MustUSD("0.0001")
		return reply
	}
	return openroutertest.Reply{Text: "All done.", Cost: model.MustUSD("0.0002")}
}

// replace puts a new server at the address of the last.
func (s *site) replace(endpoints ...serve.Endpoint) {
	if s.server != nil {
		require.NoError(s.t, s.server.Close())
	}
	var err error
	s.server, err = serve.New(context.Background(), serve.Config{
		Endpoints: endpoints, MaxBodyBytes: s.maxBody, Inspector: true, Notice: cmp.Or(s.notice, "The models are stand-ins."),
		Identify: func(r *http.Request) (harness.Identity, error) {
			subject := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			if cookie, err := r.Cookie("session"); err == nil {
				subject = cookie.Value
			}
			if _, known := permissions[subject]; !known {
				return harness.Identity{}, errors.New("unknown")
			}
			return harness.Identity{Subject: subject}, nil
		},
		Permit: func(id harness.Identity) serve.Permissions { return permissions[id.Subject] },
		Govern: func(ctx context.Context, _ harness.Identity) context.Context {
			return harness.WithPolicy(ctx, harness.Policy{Tools: []string{"*"}, Approve: tool.Write})
		},
	})
	require.NoError(s.t, err)
	s.current.Store(s.server)
}

func (s *site) serve(endpoints ...serve.Endpoint) *site {
	s.replace(endpoints...)
	mux, streamEnded := http.NewServeMux(), sync.OnceFunc(func() { close(s.streamEnded) })
	mux.HandleFunc("/agents/login", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "guest", HttpOnly: true})
		http.Redirect(w, r, "./", http.StatusFound)
	})
	mux.Handle("/agents/", http.StripPrefix("/agents", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && s.loseAnswers.Load() {
			w.WriteHeader(http.StatusBadGateway)
			w = httptest.NewRecorder()
		}
		if s.current.Load().ServeHTTP(w, r); strings.HasSuffix(r.URL.Path, "/events") {
			streamEnded()
		}
	})))
	s.front = httptest.NewServer(mux)
	s.url = s.front.URL + "/agents/"
	s.t.Cleanup(func() { require.NoError(s.t, s.server.Close()); s.front.Close() })
	return s
}

func (s *site) client(who string) *serve.Client {
	c, err := s.server.ClientFor(harness.Identity{Subject: who})
	require.NoError(s.t, err)
	return c
}

// start begins a run of the first pipeline, apart from the page.
func (s *site) start(who, input string) string {
	started, err := s.client(who).Start(s.t.Context(), s.server.Pipelines()[0].Name, serve.StartRequest{Input: json.RawMessage(input)})
	require.NoError(s.t, err)
	return started.ID
}

func (s *site) runs() []serve.Run {
	list, err := s.client(boss).Runs(s.t.Context(), serve.RunFilter{})
	require.NoError(s.t, err)
	return list.Items
}

type ticket struct {
	Ask    string `json:"ask"`
	Serial int64  `json:"serial,omitempty"`
	Answer string `json:"answer,omitempty"`
}

type refundRequest struct {
	Order string `json:"order"`
}

func (s *site) clerk() *agent.Agent {
	refund := tool.New("refund", "", func(ctx context.Context, _ refundRequest) (string, error) {
		if s.refunds.Add(1); s.pay != nil {
			return "", s.pay(ctx)
		}
		return "paid", nil
	})
	clerk, err := agent.New(s.models.Client(), agent.Config{Name: "Clerk", Instructions: "Be fair.", Tools: []tool.Tool{refund}})
	require.NoError(s.t, err)
	return clerk
}

// desk runs the node "check", which does what it is given, and then has a clerk answer.
func (s *site) desk(check func(context.Context, ticket) (ticket, error)) serve.Endpoint {
	clerk := s.clerk()
	g := mesh.NewGraph[ticket]()
	g.AddFunc("check", check)
	g.AddFunc("answer", func(ctx context.Context, t ticket) (ticket, error) {
		res, err := clerk.Run(ctx, agent.Task{Description: t.Ask})
		t.Answer = res.Output
		return t, err
	})
	g.AddEdge(mesh.Start, "check")
	g.AddEdge("check", "answer")
	g.AddEdge("answer", mesh.End)
	return serve.Pipeline(s.compile("desk", g))
}

func (s *site) compile[S any](name string, g *mesh.Graph[S]) *mesh.Pipeline[S] {
	p, err := g.Compile(name, mesh.WithStore(s.store))
	require.NoError(s.t, err)
	return p
}

// single is a graph of one node, "work".
func single[S any](work func(context.Context, S) (S, error)) *mesh.Graph[S] {
	g := mesh.NewGraph[S]()
	g.AddFunc("work", work)
	g.AddEdge(mesh.Start, "work")
	g.AddEdge("work", mesh.End)
	return g
}

func pass[S any](_ context.Context, state S) (S, error) { return state, nil }

// waitFor returns a node that ends once open is closed.
func waitFor(open chan struct{}) func(context.Context, ticket) (ticket, error) {
	return func(ctx context.Context, t ticket) (ticket, error) {
		select {
		case <-open:
			return t, nil
		case <-ctx.Done():
			return t, ctx.Err()
		}
	}
}

// restarted returns another desk with the same store and models.
func (s *site) restarted() *site {
	next := &site{t: s.t, store: s.store, models: s.models, streamEnded: make(chan struct{})}
	return next.serve(next.desk(pass))
}

func newDesk(t *testing.T) *site {
	s := newSite(t)
	return s.serve(s.desk(pass))
}
