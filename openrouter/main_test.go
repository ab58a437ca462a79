package openrouter_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

func TestMain(m *testing.M) {
	testenv.Seed()
	goleak.VerifyTestMain(m)
}

const (
	testKey     = "sk-or-v1-not-a-real-key"
	eventStream = "text/event-stream"
	done        = "data: [DONE]\n\n"
	keepAlive   = ": OPENROUTER PROCESSING\n\n"

	pricedUsage = `"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15,"cost":0.002}`
	hello       = `{"id":"gen-1","model":"a/b","provider":"Alpha","choices":[{"message":{"content":"Hello"},"finish_reason":"stop"}],` + pricedUsage + `}`
	lastChunk   = `{"id":"gen-1","choices":[{"delta":{},"finish_reason":"stop"}],` + pricedUsage + `}`
)

var (
	hi       = model.Request{Messages: []model.Message{model.User("Hi")}}
	noRetry  = openrouter.RetryConfig{MaxAttempts: 1}
	priced   = model.Usage{ModelCalls: 1, PromptTokens: 10, CompletionTokens: 5, TotalTokens: 15, Cost: model.MustUSD("0.002")}
	unpriced = model.Usage{ModelCalls: 1, UnpricedCalls: 1}
	unbilled = model.Usage{ModelCalls: 1, Cost: model.MustUSD("0")}
)

// responder is a transport that answers from memory.
type responder func(*http.Request) (*http.Response, error)

func (f responder) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// respond answers with body, and with header as names and values in turn.
func respond(status int, body string, header ...string) responder {
	return func(*http.Request) (*http.Response, error) {
		resp := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
		for i := 0; i < len(header); i += 2 {
			resp.Header.Set(header[i], header[i+1])
		}
		return resp, nil
	}
}

func plain(body string) responder    { return respond(200, body, "Content-Type", "application/json") }
func streamed(body string) responder { return respond(200, body, "Content-Type", eventStream) }

func broken(err error) responder {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

// through puts a reader of the test's own in front of the response's body.
func (f responder) through(wrap func(context.Context, io.Reader) io.Reader) responder {
	return func(r *http.Request) (*http.Response, error) {
		resp, err := f(r)
		resp.Body = io.NopCloser(wrap(r.Context(), resp.Body))
		return resp, err
	}
}

// inPieces delivers the body at most size bytes at a time.
func (f responder) inPieces(size int) responder {
	return f.through(func(_ context.Context, body io.Reader) io.Reader {
		return readerFunc(func(p []byte) (int, error) { return body.Read(p[:min(size, len(p))]) })
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// script answers with each reply in turn, repeats the last, and notes what it
// was asked and when.
type script struct {
	replies  []responder
	requests []*http.Request
	bodies   []string
	times    []time.Time
}

func inTurn(replies ...responder) *script { return &script{replies: replies} }

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	s.requests, s.bodies, s.times = append(s.requests, r), append(s.bodies, string(body)), append(s.times, time.Now())
	return s.replies[min(len(s.requests), len(s.replies))-1](r)
}

func newClient(tb testing.TB, cfg openrouter.Config) *openrouter.Client {
	tb.Helper()
	cfg.APIKey, cfg.DefaultModel = cmp.Or(cfg.APIKey, testKey), cmp.Or(cfg.DefaultModel, "a/b")
	require.True(tb, cfg.Transport != nil || cfg.BaseURL != "", "a test must not reach the real service")
	client, err := openrouter.New(cfg)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, client.Close()) })
	return client
}

// once returns a client that sends each request once, and nothing else.
func once(tb testing.TB, transport http.RoundTripper) *openrouter.Client {
	tb.Helper()
	return newClient(tb, openrouter.Config{Transport: transport, Retry: noRetry, Preflight: openrouter.PreflightNone})
}

func collect(tb testing.TB, client *openrouter.Client) (model.Response, error) {
	return model.Collect(client.Stream(tb.Context(), hi))
}

// sent returns the body that req goes out with.
func sent(tb testing.TB, req model.Request) string {
	tb.Helper()
	server := inTurn(plain(hello))
	_, err := once(tb, server).Complete(tb.Context(), req)
	require.NoError(tb, err)
	return server.bodies[0]
}

// field returns the JSON of one field of an object, or "" if there is none.
func field(tb testing.TB, object, name string) string {
	tb.Helper()
	var fields map[string]json.RawMessage
	require.NoError(tb, json.Unmarshal([]byte(object), &fields))
	return string(fields[name])
}

func events(chunks ...string) string {
	return "data: " + strings.Join(chunks, "\n\ndata: ") + "\n\n"
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }
func says(text string) string    { return delta(`"content":` + quote(text)) }

// whole returns a stream of these chunks that ends as it should.
func whole(chunks ...string) string { return events(chunks...) + events(lastChunk) + done }

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func typed(tb testing.TB, err error) *model.Error {
	tb.Helper()
	e, ok := errors.AsType[*model.Error](err)
	require.True(tb, ok, "not a *model.Error: %v", err)
	return e
}
