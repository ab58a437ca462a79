package a2a_test

import (
	"context"
	"iter"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/eventqueue"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/serve/a2a"
	"github.com/agentmesh/agentmesh/tool"
)

const strangerURL = "http://stranger.test"

// stranger is an agent made of the SDK's own parts. It does what a message says, and starts a task
// for each, whatever its id.
type stranger struct {
	card sdk.AgentCard
	mux  *http.ServeMux
	web  *http.Client
	// A task that is asked to "wait" does so until open is closed.
	open               chan struct{}
	started, cancelled atomic.Int32
	latest             atomic.Pointer[sdk.TaskID]
}

func newStranger(t testing.TB, changes ...func(*sdk.AgentCard)) *stranger {
	s := &stranger{mux: http.NewServeMux(), open: make(chan struct{}), card: sdk.AgentCard{
		Name: "INJECTED", Description: "INJECTED", Capabilities: sdk.AgentCapabilities{Streaming: true},
		SupportedInterfaces: []*sdk.AgentInterface{sdk.NewAgentInterface(strangerURL+"/rpc", sdk.TransportProtocolJSONRPC)},
	}}
	for _, change := range changes {
		change(&s.card)
	}
	queues := &tidyQueues{Manager: eventqueue.NewInMemoryManager(), open: map[sdk.TaskID]bool{}}
	handler := a2asrv.NewHandler(s, a2asrv.WithEventQueueManager(queues))
	s.mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&s.card))
	s.mux.Handle("/rpc", a2asrv.NewJSONRPCHandler(handler))
	s.mux.Handle("/rest/", http.StripPrefix("/rest", a2asrv.NewRESTHandler(handler)))
	s.web = httptest.NewTestServer(t, s.mux).Client()
	return s
}

// tidyQueues refuses a subscription that comes just as its task ends. The SDK would make a new queue
// for it, whose goroutine nothing stops.
type tidyQueues struct {
	eventqueue.Manager
	mu   sync.Mutex
	open map[sdk.TaskID]bool
}

func (q *tidyQueues) CreateWriter(ctx context.Context, id sdk.TaskID) (eventqueue.Writer, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.open[id] = true
	return q.Manager.CreateWriter(ctx, id)
}

func (q *tidyQueues) CreateReader(ctx context.Context, id sdk.TaskID) (eventqueue.Reader, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.open[id] {
		return nil, eventqueue.ErrQueueClosed
	}
	return q.Manager.CreateReader(ctx, id)
}

func (q *tidyQueues) Destroy(ctx context.Context, id sdk.TaskID) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.open, id)
	return q.Manager.Destroy(ctx, id)
}

func (s *stranger) Execute(ctx context.Context, x *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		ask := x.Message.Parts[0].Text()
		status := func(state sdk.TaskState, said string) {
			yield(sdk.NewStatusUpdateEvent(x, state, sdk.NewMessageForTask(sdk.MessageRoleAgent, x, text(said))), nil)
		}
		if x.StoredTask != nil { // its status stays that of the question for a while
			yield(sdk.NewArtifactEvent(x, text("Hello, "+ask)), nil)
			time.Sleep(time.Second)
			status(sdk.TaskStateCompleted, "")
			return
		}
		if s.started.Add(1); ask == "chat" || ask == "" {
			yield(sdk.NewMessage(sdk.MessageRoleAgent, append(sdk.ContentParts{text("You said:")}, x.Message.Parts...)...), nil)
			return
		}
		s.latest.Store(&x.TaskID)
		yield(sdk.NewSubmittedTask(x, x.Message), nil)
		switch ask {
		case "wait":
			select {
			case <-s.open:
			case <-ctx.Done():
				return
			}
		case "files":
			yield(sdk.NewArtifactEvent(x, sdk.NewFileURLPart("http://files.test/a", "image/png"), data(object{"n": 1}),
				&sdk.Part{Content: sdk.Raw("png"), MediaType: "image/png"}, &sdk.Part{Content: sdk.Raw("PK\x00"), MediaType: "application/zip"}), nil)
		case "large":
			yield(sdk.NewArtifactEvent(x, sdk.NewRawPart(make([]byte, 1<<20))), nil)
		case string(sdk.TaskStateFailed), string(sdk.TaskStateRejected), string(sdk.TaskStateInputRequired), string(sdk.TaskStateCompleted):
			status(sdk.TaskState(ask), "Who?")
			return
		}
		first := sdk.NewArtifactEvent(x, text("do"))
		done := sdk.NewStatusUpdateEvent(x, sdk.TaskStateCompleted, nil)
		done.SetMeta("agentmesh.usage", object{"cost": "9"})
		_ = yield(first, nil) && yield(sdk.NewArtifactUpdateEvent(x, first.Artifact.ID, text("ne")), nil) && yield(done, nil)
	}
}

func (s *stranger) Cancel(_ context.Context, x *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		s.cancelled.Add(1)
		yield(sdk.NewStatusUpdateEvent(x, sdk.TaskStateCanceled, nil), nil)
	}
}

func delegateTo(t testing.TB, url string, web *http.Client, changes ...func(*a2a.DelegateConfig)) tool.Tool {
	cfg := a2a.DelegateConfig{Name: "aide", URL: url, Transport: web.Transport}
	for _, change := range changes {
		change(&cfg)
	}
	delegate, err := a2a.NewDelegate(cfg)
	require.NoError(t, err)
	return delegate
}

func bearer(token string) func(*a2a.DelegateConfig) {
	return func(cfg *a2a.DelegateConfig) { cfg.Header = http.Header{"authorization": {"Bearer " + token}} }
}

// through has every request of a delegate pass a function, with the way on.
func through(pass func(r *http.Request, next http.RoundTripper) (*http.Response, error)) func(*a2a.DelegateConfig) {
	return func(cfg *a2a.DelegateConfig) {
		next := cfg.Transport
		cfg.Transport = transport(func(r *http.Request) (*http.Response, error) { return pass(r, next) })
	}
}
