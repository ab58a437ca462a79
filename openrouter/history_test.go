package openrouter_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/tool"
)

// Each turn is redirected, turned away, redirected again and then answered, so its body
// is read four times. The first turn's is in one piece, and the others are in several.
func TestAGrowingHistoryArrivesWholeOverHTTP2(t *testing.T) {
	const turns, sends = 6, 4
	page := func(n int) string { return strings.Repeat(fmt.Sprintf("page %d: \"é\"\n", n), 2000) }
	call := func(n int) string {
		return fmt.Sprintf(`{"role":"assistant","content":null,"tool_calls":[`+
			`{"id":"call-%d","type":"function","function":{"name":"read","arguments":"{\"page\":%[1]d}"}}]}`, n)
	}

	var mu sync.Mutex
	var bodies []string
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		assert.Equal(t, 2, r.ProtoMajor)
		assert.EqualValues(t, len(body), r.ContentLength)
		assert.Equal(t, "application/json", r.Header.Get("Content-Type"))
		mu.Lock()
		defer mu.Unlock()
		bodies = append(bodies, string(body))
		switch {
		case r.URL.Path != "/moved":
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		case len(bodies)%sends != 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		case len(bodies) < turns*sends:
			_, _ = io.WriteString(w, `{"choices":[{"message":`+call(len(bodies)/sends)+`,"finish_reason":"tool_calls"}],`+pricedUsage+`}`)
		default:
			_, _ = io.WriteString(w, hello)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	type place struct {
		Page int `json:"page"`
	}
	read := tool.New("read", "Reads a page.", func(_ context.Context, at place) (string, error) { return page(at.Page), nil })
	client := newClient(t, openrouter.Config{
		BaseURL: server.URL, Transport: server.Client().Transport, Retry: openrouter.RetryConfig{InitialDelay: time.Millisecond},
	})
	reader, err := agent.New(client, agent.Config{Name: "reader", Tools: []tool.Tool{read}})
	require.NoError(t, err)
	result, err := reader.Run(t.Context(), agent.Task{Description: "Read on."})
	require.NoError(t, err)
	require.Equal(t, "Hello", result.Output)

	mu.Lock()
	defer mu.Unlock()
	require.Len(t, bodies, turns*sends)
	want := `{"role":"user","content":"Read on."}`
	for turn := range turns {
		body := bodies[turn*sends]
		require.Equal(t, turn > 0, len(body) > 16<<10)
		require.JSONEq(t, "["+want+"]", field(t, body, "messages"), "turn %d", turn)
		for _, again := range bodies[turn*sends:][1:sends] {
			require.Equal(t, body, again, "turn %d", turn)
		}
		want += fmt.Sprintf(`,%s,{"role":"tool","tool_call_id":"call-%d","content":%s}`, call(turn+1), turn+1, quote(page(turn+1)))
	}
}

func TestAttachmentsArriveWholeOnTheClientsOwnConnections(t *testing.T) {
	large, small := bytes.Repeat([]byte{0, 1, 254}, 1<<20), []byte("sound")
	want := fmt.Sprintf(`[
		{"role":"user","content":[{"type":"text","text":"Look."},
			{"type":"image_url","image_url":{"url":"data:image/png;base64,%[1]s"}},
			{"type":"input_audio","input_audio":{"data":"%[2]s","format":"wav"}}]},
		{"role":"assistant","content":[{"type":"file","file":{"filename":"file","file_data":"data:a/\"b;base64,%[2]s"}}],
			"images":[{"type":"image_url","image_url":{"url":"data:image/png;base64,%[1]s"}}]}
	]`, base64.StdEncoding.EncodeToString(large), base64.StdEncoding.EncodeToString(small))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var got struct{ Messages json.RawMessage }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&got))
		assert.JSONEq(t, want, string(got.Messages))
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
			return
		}
		_, _ = io.WriteString(w, hello)
	}))
	defer server.Close()

	image := model.Image{MIME: "image/png", Data: large}
	_, err := newClient(t, openrouter.Config{BaseURL: server.URL, Preflight: openrouter.PreflightNone}).Complete(t.Context(), model.Request{Model: "a/b", Messages: []model.Message{
		model.User("Look.", image, model.Audio{MIME: "audio/wav", Data: small}),
		model.Assistant("", image, model.File{MIME: `a/"b`, Data: small}),
	}})
	require.NoError(t, err)
}
