package openroutertest_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	mini   = "openai/gpt-5-mini"
	sonnet = "anthropic/claude-sonnet-4.6"
	// hi is the messages field of a body.
	hi = `"messages":[{"role":"user","content":"hi"}]`
)

func ask(text string) model.Request {
	return model.Request{Messages: []model.Message{model.User(text)}}
}

type caller func(*openroutertest.Server, model.Request) (model.Response, error)

// bothWays runs a test with plain calls and with streams.
func bothWays(t *testing.T, test func(*testing.T, caller)) {
	t.Helper()
	t.Run("plain", func(t *testing.T) {
		test(t, func(srv *openroutertest.Server, req model.Request) (model.Response, error) {
			return srv.Client().Complete(t.Context(), req)
		})
	})
	t.Run("stream", func(t *testing.T) {
		test(t, func(srv *openroutertest.Server, req model.Request) (model.Response, error) {
			return model.Collect(srv.Client().Stream(t.Context(), req))
		})
	})
}

func always(reply openroutertest.Reply) func(openroutertest.Request) openroutertest.Reply {
	return func(openroutertest.Request) openroutertest.Reply { return reply }
}

type response struct {
	status int
	header http.Header
	body   string
	err    error
}

// send speaks HTTP itself, for what the client would not send or not show.
func send(t *testing.T, srv *openroutertest.Server, method, path, body string) response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, srv.Config().BaseURL+path, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+srv.Config().APIKey)
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return response{err: err}
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, string(data), err}
}

func post(t *testing.T, srv *openroutertest.Server, fields string) response {
	t.Helper()
	return send(t, srv, http.MethodPost, "/chat/completions", "{"+fields+"}")
}

func get(t *testing.T, srv *openroutertest.Server, path string) response {
	t.Helper()
	return send(t, srv, http.MethodGet, path, "")
}

// events returns the data of a stream's events.
func events(body string) []string {
	var all []string
	for line := range strings.Lines(body) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			all = append(all, strings.TrimSpace(data))
		}
	}
	return all
}
