package openroutertest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

const (
	basePath = "/api/v1"
	apiKey   = "openroutertest-key" //nolint:gosec // It opens nothing but the stand-in.
	// accountID stands where the service puts the account's id.
	accountID = "user_openroutertest"
)

// Server is a running stand-in. It is safe for concurrent use.
type Server struct {
	settings
	url    string
	http   *http.Server
	client *openrouter.Client

	// relay takes the place of the stand-in's own answers when it records or
	// replays.
	relay relay

	account    account
	upstreams  upstreams
	turns      turns
	operations operations
	jobs       jobs

	mu       sync.Mutex
	closed   bool
	script   []Reply
	handler  func(Request) Reply
	requests []Request

	serving sync.WaitGroup
	closing sync.Once
}

// TB is the part of [testing.TB] that [Start] needs.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Start starts a server that closes when the test ends.
func Start(tb TB, opts ...Option) *Server {
	tb.Helper()
	s, err := listen(opts)
	if err != nil {
		tb.Fatalf("openroutertest: %v", err)
		return nil
	}
	tb.Cleanup(s.Close)
	return s
}

// NewServer starts a server that the caller must close. Like
// httptest.NewServer it panics if it cannot, as when a recording is missing.
func NewServer(opts ...Option) *Server {
	s, err := listen(opts)
	if err != nil {
		panic(fmt.Errorf("openroutertest: %w", err))
	}
	return s
}

func listen(opts []Option) (*Server, error) {
	s := &Server{models: Models()}
	for _, opt := range opts {
		opt.apply(&s.settings)
	}
	err := checkModels(s.models)
	if err == nil && s.openRelay != nil {
		s.relay, err = s.openRelay()
	}
	if err != nil {
		return nil, err
	}

	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.url = "http://" + listener.Addr().String() + basePath
	if s.client, err = openrouter.New(s.Config()); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.http = &http.Server{Handler: s.tracked(s.routes()), ReadHeaderTimeout: time.Minute}
	s.serving.Go(func() { _ = s.http.Serve(listener) })
	return s, nil
}

func (s *Server) routes() http.Handler {
	if s.relay != nil {
		return http.HandlerFunc(s.serveRelayed)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+basePath+"/chat/completions", s.serveChat)
	mux.Handle("GET "+basePath+"/models", endpoint(s.listModels))
	mux.Handle("GET "+basePath+"/models/{author}/{slug}/endpoints", endpoint(s.listEndpoints))
	mux.Handle("GET "+basePath+"/generation", endpoint(s.describeGeneration))
	mux.Handle("GET "+basePath+"/key", endpoint(s.describeKey))
	s.operations.route(s, mux)
	s.jobs.route(s, mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(http.StatusNotFound, "openroutertest does not serve %s %s", r.Method, r.URL.Path).write(w)
	})
	return mux
}

// tracked lets Close wait for the requests in progress, which http.Server's
// own Close does not.
func (s *Server) tracked(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		if s.closed {
			s.mu.Unlock()
			panic(http.ErrAbortHandler)
		}
		s.serving.Add(1)
		s.mu.Unlock()
		defer s.serving.Done()
		next.ServeHTTP(w, r)
	})
}

// Close stops the server and its client. It breaks off the replies in
// progress, and does not wait for a function given to [Server.Handle].
func (s *Server) Close() {
	s.closing.Do(func() {
		s.mu.Lock()
		s.closed = true
		s.mu.Unlock()
		_ = s.http.Close()
		s.serving.Wait()
		_ = s.client.Close()
	})
}

// Config returns a configuration that points a client at the server. Its
// default model is the first of the catalog, and its retries wait only for
// milliseconds.
func (s *Server) Config() openrouter.Config {
	cfg := openrouter.Config{
		APIKey:       apiKey,
		BaseURL:      s.url,
		DefaultModel: s.models[0].ID,
		Retry:        openrouter.RetryConfig{InitialDelay: time.Millisecond, MaxDelay: 5 * time.Millisecond},
	}
	if s.relay != nil {
		// A recorder is silent until it has the upstream's whole answer.
		cfg.IdleTimeout = recordTimeout
	}
	return cfg
}

// Client returns the client of [Server.Config]. It is the same one each time,
// and is closed with the server.
func (s *Server) Client() *openrouter.Client { return s.client }

// Script queues replies. Each chat request that the server accepts takes the
// next one; a refused request takes none.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, replies...)
}

// Handle sets the function that computes a reply when none is queued. It is
// called concurrently, and may block. With neither a queued reply nor a
// function, a request gets an error that says so and is not retried.
func (s *Server) Handle(reply func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = reply
}

// Requests returns the chat requests so far in order of arrival, refused ones
// included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Billed returns what the server has charged, whether or not a client got to
// hear of it: an answer that was cut or cancelled is billed in full. As in a
// client's usage, ModelCalls counts every request, failed ones too.
func (s *Server) Billed() model.Usage {
	usage, operations := s.account.total(), len(s.Operations())
	s.mu.Lock()
	defer s.mu.Unlock()
	usage.ModelCalls = len(s.requests) + operations + int(s.jobs.calls.Load())
	return usage
}

func (s *Server) capture(req Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, req)
}
