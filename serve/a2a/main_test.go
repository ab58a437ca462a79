package a2a_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/serve/a2a"
	"github.com/agentmesh/agentmesh/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// All servers are on httptest's network in memory, where any name leads to them.
const deskURL = "http://desk.test/a2a/desk"

func newStore(t testing.TB) run.Store {
	store, err := sqlstore.Open(context.Background(), filepath.Join(t.TempDir(), "runs.db"), sqlstore.WithoutSync())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// single returns a pipeline of one node, "work".
func single[S any](t testing.TB, name string, work func(context.Context, S) (S, error), options ...mesh.Option) *mesh.Pipeline[S] {
	g := mesh.NewGraph[S]()
	g.AddFunc("work", work)
	g.AddEdge(mesh.Start, "work")
	g.AddEdge("work", mesh.End)
	p, err := g.Compile(name, options...)
	require.NoError(t, err)
	return p
}

// chat is a model whose every answer costs a cent.
type chat func(model.Request) model.Message

func (c chat) Complete(_ context.Context, req model.Request) (model.Response, error) {
	return model.Response{Message: c(req), Usage: model.Usage{ModelCalls: 1, Cost: model.MustUSD("0.01")}}, nil
}

// world is what several servers share.
type world struct {
	t     testing.TB
	store run.Store
	// A run that is asked to "wait" does so until open is closed.
	open           chan struct{}
	calls, refunds atomic.Int32
}

func newWorld(t testing.TB) *world {
	return &world{t: t, store: newStore(t), open: make(chan struct{})}
}

// desk does what its input says, and then has a model answer.
func (w *world) desk(ctx context.Context, ask string) (_ string, err error) {
	refund := tool.New("refund", "", func(context.Context, struct{}) (string, error) { w.refunds.Add(1); return "paid", nil })
	switch ask {
	case "wait":
		select {
		case <-w.open:
		case <-ctx.Done():
			err = ctx.Err()
		}
	case "fail":
		err = errors.New("out of order")
	case "refund twice":
		for i := 0; i < 2 && err == nil; i++ {
			_, err = harness.CallTool(ctx, refund, tool.Call{})
		}
	case "sure":
		_, err = harness.Ask[bool](ctx, "Sure?", 0)
	case "interview":
		var age int
		if ask, err = harness.Ask[string](ctx, "Name?", 0); err == nil {
			age, err = harness.Ask[int](ctx, "Age?", 0)
			ask += strings.Repeat("!", age)
		}
	}
	if err != nil {
		return ask, err
	}
	clerk, _ := agent.New(chat(func(model.Request) model.Message { w.calls.Add(1); return model.Assistant("done: " + ask) }), agent.Config{})
	res, err := clerk.Run(ctx, agent.Task{Description: ask})
	return res.Output, err
}

// site is one server of a world. A caller's token is its subject.
type site struct {
	*serve.Server
	t     testing.TB
	web   *http.Client
	front *http.Server
}

func (w *world) serve(changes ...func(*serve.Config)) *site {
	return serveAs(w.t, a2a.Config{}, []serve.Endpoint{
		serve.Pipeline(single(w.t, "desk", w.desk, mesh.WithStore(w.store))),
		serve.Pipeline(single(w.t, "other", w.desk, mesh.WithStore(w.store))),
	}, changes...)
}

// adopting has a server take up stored runs. Otherwise none does here, since it would now and then
// get to a run before the message that has answered it.
func adopting(cfg *serve.Config) { cfg.Ready = nil }

func serveAs(t testing.TB, as a2a.Config, endpoints []serve.Endpoint, changes ...func(*serve.Config)) *site {
	cfg := serve.Config{
		Endpoints: endpoints,
		Ready:     make(chan struct{}),
		Identify: func(r *http.Request) (harness.Identity, error) {
			_, token, _ := strings.Cut(r.Header.Get("Authorization"), "Bearer ")
			return harness.Identity{Subject: token}, nil
		},
		Permit: func(id harness.Identity) serve.Permissions {
			return map[string]serve.Permissions{
				"boss": {Oversee: true, Approve: true}, "ann": {Approve: true}, "mallory": {Approve: true, Answer: true}, "quinn": {Answer: true},
			}[id.Subject]
		},
		Govern: func(ctx context.Context, _ harness.Identity) context.Context {
			return harness.WithPolicy(ctx, harness.Policy{Tools: []string{"refund"}, Approve: tool.Write})
		},
		OnError: func(err error) { t.Error("the server reports:", err) },
	}
	for _, change := range changes {
		change(&cfg)
	}
	server, err := serve.New(context.Background(), cfg)
	require.NoError(t, err)
	as.Pipeline, as.URL = "desk", deskURL
	handler, err := a2a.NewHandler(server, as)
	require.NoError(t, err)
	front := httptest.NewTestServer(t, handler)
	front.Config.ReadTimeout, front.Config.WriteTimeout = time.Minute, time.Minute
	front.Config.IdleTimeout = -1 // else it may close a connection just as a test wakes to use it
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return &site{server, t, front.Client(), front.Config}
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// caller is the official client.
type caller struct {
	*a2aclient.Client
	t testing.TB
}

func (s *site) as(who string) caller {
	card, err := agentcard.NewResolver(s.web).Resolve(s.t.Context(), deskURL)
	require.NoError(s.t, err)
	client, err := a2aclient.NewFromCard(s.t.Context(), card, a2aclient.WithJSONRPCTransport(&http.Client{
		Transport: transport(func(r *http.Request) (*http.Response, error) {
			r.Header.Set("Authorization", "Bearer "+who)
			return s.web.Transport.RoundTrip(r)
		}),
	}))
	require.NoError(s.t, err)
	return caller{client, s.t}
}

var text, data = sdk.NewTextPart, sdk.NewDataPart

type object = map[string]any

func message(parts ...*sdk.Part) *sdk.SendMessageRequest {
	return &sdk.SendMessageRequest{Message: sdk.NewMessage(sdk.MessageRoleUser, parts...)}
}

func reply(to *sdk.Task, parts ...*sdk.Part) *sdk.SendMessageRequest {
	return &sdk.SendMessageRequest{Message: sdk.NewMessageForTask(sdk.MessageRoleUser, to, parts...)}
}

func atOnce(req *sdk.SendMessageRequest) *sdk.SendMessageRequest {
	req.Config = &sdk.SendMessageConfig{ReturnImmediately: true}
	return req
}

func (c caller) send(req *sdk.SendMessageRequest) *sdk.Task {
	c.t.Helper()
	res, err := c.SendMessage(c.t.Context(), req)
	require.NoError(c.t, err)
	return res.(*sdk.Task)
}

func (c caller) refused(req *sdk.SendMessageRequest) error {
	_, err := c.SendMessage(c.t.Context(), req)
	return err
}

func (c caller) get(id sdk.TaskID) *sdk.Task {
	c.t.Helper()
	task, err := c.GetTask(c.t.Context(), &sdk.GetTaskRequest{ID: id})
	require.NoError(c.t, err)
	return task
}

func (c caller) list(req sdk.ListTasksRequest) (ids []sdk.TaskID, page *sdk.ListTasksResponse) {
	c.t.Helper()
	page, err := c.ListTasks(c.t.Context(), &req)
	require.NoError(c.t, err)
	for _, task := range page.Tasks {
		ids = append(ids, task.ID)
	}
	return ids, page
}

func output(t testing.TB, task *sdk.Task) string {
	t.Helper()
	require.Equal(t, sdk.TaskStateCompleted, task.Status.State, "%+v", task.Status.Message)
	part := task.Artifacts[0].Parts[0]
	if part.Data() == nil {
		return part.Text()
	}
	encoded, err := json.Marshal(part.Data())
	require.NoError(t, err)
	return string(encoded)
}

func approval(task *sdk.Task, approved bool) *sdk.Part {
	pause := task.Status.Message.Parts[1].Data().(object)["pauses"].([]any)[0].(object)
	return data(object{"pause": pause["id"], "approved": approved})
}

func outline(event sdk.Event) string {
	switch e := event.(type) {
	case *sdk.Task:
		return "task " + string(e.Status.State)
	case *sdk.TaskArtifactUpdateEvent:
		return "artifact " + e.Artifact.Parts[0].Text()
	case *sdk.TaskStatusUpdateEvent:
		if e.Status.Message != nil {
			return string(e.Status.State) + " " + e.Status.Message.Parts[0].Text()
		}
		return string(e.Status.State)
	}
	return "message"
}

// drain calls begun once the first event has come.
func drain(events iter.Seq2[sdk.Event, error], begun func()) (lines []string, _ error) {
	for event, err := range events {
		if err != nil {
			return lines, err
		}
		if lines = append(lines, outline(event)); len(lines) == 1 && begun != nil {
			begun()
		}
	}
	return lines, nil
}
