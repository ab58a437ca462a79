package mcp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
)

const deskURL = "http://desk.test"

// inMemory serves work as "desk" on a network in memory, where the clock can be synctest's.
func inMemory(t *testing.T, work func(context.Context, ticket) (ticket, error)) http.RoundTripper {
	server, err := serve.New(t.Context(), serve.Config{
		Endpoints: []serve.Endpoint{serve.Pipeline(chain(t, openStore(t), "desk", work))},
		Ready:     make(chan struct{}), // an adopter would search the store in each of these many seconds
		Identify: func(r *http.Request) (harness.Identity, error) {
			return harness.Identity{Subject: "user " + r.Header.Get("X-User")}, nil
		},
	})
	require.NoError(t, err)
	front := httptest.NewTestServer(t, mcp.NewHandler(server))
	t.Cleanup(func() { server.Close() })
	return front.Client().Transport
}

func taking(long time.Duration, runs *atomic.Int32) func(context.Context, ticket) (ticket, error) {
	return func(ctx context.Context, in ticket) (ticket, error) { runs.Add(1); return in, ctxerr.Sleep(ctx, long) }
}

func TestALongRunOutlastsAClientThatGivesUp(t *testing.T) {
	for _, version := range []string{"2026-07-28", "2025-11-25"} {
		synctest.Test(t, func(t *testing.T) {
			var runs atomic.Int32
			web := inMemory(t, taking(100*time.Second, &runs))
			transport := &sdk.StreamableClientTransport{Endpoint: deskURL, HTTPClient: &http.Client{Transport: web}}
			cs, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
			require.NoError(t, err)
			defer cs.Close()
			call := &sdk.CallToolParams{Name: "desk", Arguments: ticket{Ask: "a"}}
			for _, want := range []string{"running", "running", "completed"} {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				res, err := cs.CallTool(ctx, call)
				cancel()
				require.NoError(t, err)
				require.False(t, res.IsError)
				a := res.StructuredContent.(map[string]any)
				require.Equal(t, want, a["status"])
				call = &sdk.CallToolParams{Name: "get_run", Arguments: map[string]any{"run_id": a["run_id"]}}
			}
			require.EqualValues(t, 1, runs.Load())

			ours := connect(t, mcp.Config{Name: "ours", URL: deskURL, Transport: web}) // which says that it waits longer
			require.Contains(t, ours.text("desk", `{"ask":"b"}`), `"status":"completed"`)
		})
	}
}

func TestACallThatLostItsConnectionIsNotPaidForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		web := &http.Client{Transport: inMemory(t, taking(10*time.Second, &runs))}
		post := func(user, arguments string, patience time.Duration) string {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			req, _ := http.NewRequestWithContext(ctx, http.MethodPost, deskURL,
				strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"desk","arguments":`+arguments+`}}`))
			req.Header = http.Header{"X-User": {user}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
			defer synctest.Wait()
			res, err := web.Do(req)
			if err != nil {
				return ""
			}
			defer res.Body.Close()
			body, _ := io.ReadAll(res.Body)
			return string(body)
		}
		const ask, done = `{"ask":"a","answer":""}`, `"status":"completed"`
		require.Empty(t, post("ann", ask, time.Second))
		require.Contains(t, post("bob", ask, time.Minute), done)
		require.Contains(t, post("ann", `{"ask":"b"}`, time.Minute), done)
		require.EqualValues(t, 3, runs.Load())
		require.Contains(t, post("ann", `{"answer": "", "ask": "a"}`, time.Minute), done)
		require.EqualValues(t, 3, runs.Load())

		require.Contains(t, post("ann", ask, time.Minute), done) // that answer was heard
		require.Empty(t, post("ann", ask, time.Second))
		time.Sleep(11 * time.Minute)
		require.Contains(t, post("ann", ask, time.Minute), done)
		require.EqualValues(t, 6, runs.Load())
	})
}

func TestAPipelineThatCallsItselfComesToAnEnd(t *testing.T) {
	var self tool.Tool
	var runs atomic.Int32
	web := inMemory(t, func(ctx context.Context, in ticket) (ticket, error) {
		runs.Add(1)
		_, err := harness.CallTool(ctx, self, tool.Call{Arguments: `{"ask":"a"}`})
		return in, err
	})
	c := connect(t, mcp.Config{Name: "ours", URL: deskURL, Transport: web})
	self = c.tool("desk")
	_, err := c.call("desk", `{"ask":"a"}`)
	require.ErrorContains(t, err, "in a circle")
	require.EqualValues(t, 5, runs.Load())
}
