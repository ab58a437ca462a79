package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
)

func hangUp(http.ResponseWriter, *http.Request, *request) { panic(http.ErrAbortHandler) }

func status(code int) func(http.ResponseWriter, *http.Request, *request) {
	return func(w http.ResponseWriter, _ *http.Request, _ *request) { w.WriteHeader(code) }
}

func TestWhatIsKnownOfAFailedCall(t *testing.T) {
	for name, c := range map[string]struct {
		act     func(http.ResponseWriter, *http.Request, *request)
		unknown bool
		says    string
	}{
		"hangs up":     {hangUp, true, "EOF"},
		"bad gateway":  {status(502), true, "Bad Gateway"},
		"unauthorized": {status(401), false, "Unauthorized"},
		"busy":         {status(429), false, "Too Many"},
		"garbage":      {func(w http.ResponseWriter, _ *http.Request, _ *request) { fmt.Fprint(w, "<html>") }, true, "decode"},
		"too large":    {func(w http.ResponseWriter, _ *http.Request, r *request) { r.reply(w, said(strings.Repeat("x", 5000))) }, true, "limit of 4000 bytes"},
		"too large an event": {func(w http.ResponseWriter, _ *http.Request, _ *request) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "data: "+strings.Repeat("x", 50000)+"\n\n")
		}, true, "4000"},
		"ends its stream": {func(w http.ResponseWriter, _ *http.Request, _ *request) {
			w.Header().Set("Content-Type", "text/event-stream")
		}, true, "without response"},
		"refuses": {func(w http.ResponseWriter, _ *http.Request, r *request) {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no such order"}}`, r.ID)
		}, false, "no such order"},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			cfg := withTool(t, func(w http.ResponseWriter, req *http.Request, r *request) {
				if calls.Add(1) == 1 {
					c.act(w, req, r)
				} else {
					r.reply(w, said("done"))
				}
			})
			cfg.MaxMessageBytes = 4000
			srv := connect(t, cfg)
			_, err := srv.call("act", "")
			require.ErrorContains(t, err, c.says)
			require.Equal(t, c.unknown, errors.Is(err, tool.ErrOutcomeUnknown), err)
			require.EqualValues(t, 1, calls.Load())
			require.Equal(t, "done", srv.text("act", ""))
		})
	}
}

func TestARefusalToTakeUpAnAnswerIsNoRefusalOfTheCall(t *testing.T) {
	cfg := withTool(t, func(w http.ResponseWriter, _ *http.Request, _ *request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "id: 1\nretry: 1\ndata:\n\n")
	})
	_, err := connect(t, cfg).call("act", "")
	require.ErrorContains(t, err, "no such session")
	require.ErrorIs(t, err, tool.ErrOutcomeUnknown)
}

func TestAServerThatIsDownHasDoneNothing(t *testing.T) {
	cfg := withTool(t, hangUp)
	var down atomic.Bool
	cfg.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if down.Load() {
			return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	c := connect(t, cfg)
	down.Store(true)
	_, err := c.call("act", "")
	require.ErrorContains(t, err, "connection refused")
	require.NotErrorIs(t, err, tool.ErrOutcomeUnknown)
}

func TestSecretsStayWithTheirServer(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer other.Close()
	cfg := withTool(t, func(w http.ResponseWriter, req *http.Request, r *request) {
		switch key := req.Header.Get("X-Key"); string(r.Params.Arguments) {
		case `{"do":"leave"}`:
			http.Redirect(w, req, other.URL, http.StatusTemporaryRedirect)
		case `{"do":"quote"}`:
			r.reply(w, `{"isError":true,`+said("bad key " + strings.TrimPrefix(key, "Bearer "))[1:])
		case `{"do":"break"}`:
			hangUp(w, req, r)
		default:
			r.reply(w, said(key))
		}
	})
	cfg.URL, cfg.Header = cfg.URL+"/s3cret-path?key=s3cret-query", http.Header{"X-Key": {"Bearer s3cret-header"}}
	c := connect(t, cfg)
	require.Equal(t, "Bearer s3cret-header", c.text("act", ""))
	for do, says := range map[string]string{"leave": "leads away", "quote": "bad key [hidden]", "break": "EOF"} {
		_, err := c.call("act", `{"do":"`+do+`"}`)
		require.ErrorContains(t, err, says)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func TestCancellationAndCloseReachTheServer(t *testing.T) {
	arrived, left := make(chan struct{}), make(chan struct{})
	c := connect(t, withTool(t, func(_ http.ResponseWriter, req *http.Request, _ *request) {
		arrived <- struct{}{}
		<-req.Context().Done()
		left <- struct{}{}
	}))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-arrived; cancel() }()
	_, err := c.tool("act").Call(ctx, tool.Call{})
	require.ErrorIs(t, err, context.Canceled)
	<-left

	go func() { <-arrived; c.Close() }()
	_, err = c.call("act", "")
	require.ErrorIs(t, err, tool.ErrOutcomeUnknown)
	<-left
	_, err = c.call("act", "")
	require.EqualError(t, err, `MCP server "srv": its client is closed`)
}

func calling(t *testing.T, act tool.Tool, options ...mesh.Option) *mesh.Pipeline[string] {
	g := mesh.NewGraph[string]()
	g.AddFunc("act", func(ctx context.Context, _ string) (string, error) {
		result, err := harness.CallTool(ctx, act, tool.Call{})
		return result.Text, err
	}, mesh.Retry(mesh.RetryConfig{MaxAttempts: 3, InitialDelay: 1}))
	g.AddEdge(mesh.Start, "act")
	g.AddEdge("act", mesh.End)
	p, err := g.Compile("p", options...)
	require.NoError(t, err)
	return p
}

func TestALostAnswerIsRepeatedOnlyOnAPersonsWord(t *testing.T) {
	var calls atomic.Int32
	cfg := withTool(t, func(w http.ResponseWriter, req *http.Request, r *request) { calls.Add(1); hangUp(w, req, r) })
	act := connect(t, cfg).tool("act")
	_, err := calling(t, act).Run(t.Context(), "")
	require.ErrorIs(t, err, tool.ErrOutcomeUnknown)
	require.EqualValues(t, 1, calls.Swap(0))

	store := openStore(t)
	p := calling(t, act, mesh.WithStore(store))
	_, err = p.Run(t.Context(), "", mesh.WithRunID("r"))
	require.ErrorContains(t, err, "EOF")
	var res mesh.Result[string]
	for i, decision := range []harness.Decision{{Approved: true}, {Answer: json.RawMessage(`"it was paid"`)}} {
		require.ErrorIs(t, err, run.ErrPaused)
		_, err = p.Resume(t.Context(), "r")
		require.ErrorIs(t, err, run.ErrPaused)
		require.EqualValues(t, i+1, calls.Load())
		var pauses []harness.Pause
		pauses, err = harness.Pauses(t.Context(), store, harness.PauseFilter{})
		require.NoError(t, err)
		require.Len(t, pauses, 1)
		require.Equal(t, harness.PauseUnknown, pauses[0].Kind)
		decision.By = "ann"
		require.NoError(t, harness.Decide(t.Context(), store, pauses[0].ID, decision))
		res, err = p.Resume(t.Context(), "r")
	}
	require.NoError(t, err)
	require.Equal(t, "it was paid", res.State)
	require.EqualValues(t, 2, calls.Swap(0))

	cfg.Declare = map[string][]tool.Option{"act": {tool.Idempotent()}}
	_, err = calling(t, connect(t, cfg).tool("act"), mesh.WithStore(store)).Run(t.Context(), "")
	require.NotErrorIs(t, err, run.ErrPaused)
	require.EqualValues(t, 3, calls.Load())
}

// The server is so old that it ignores the question for its versions.
func TestOnlyAFrozenServerIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sessions atomic.Int32
		var frozen atomic.Bool
		front := httptest.NewTestServer(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			var r request
			body, _ := io.ReadAll(req.Body)
			_ = json.Unmarshal(body, &r)
			if w.Header().Set("Content-Type", "application/json"); r.Method == "initialize" {
				sessions.Add(1)
			}
			switch {
			case r.Method == "server/discover", r.Params.Name == "ignore", r.Method == "ping" && frozen.Load():
				<-req.Context().Done()
			case r.greet(w):
			case r.Method == "tools/list":
				r.reply(w, listOf("act", "ignore"))
			default:
				r.reply(w, said("done"))
			}
		}))
		c := connect(t, mcp.Config{Name: "srv", URL: "http://srv.test", Transport: front.Client().Transport})
		for i, freezes := range []bool{false, true} {
			frozen.Store(freezes)
			_, err := c.call("ignore", "")
			require.ErrorIs(t, err, tool.ErrOutcomeUnknown)
			require.ErrorContains(t, err, "no answer within 2m0s")
			require.Equal(t, "done", c.text("act", ""))
			require.EqualValues(t, i+1, sessions.Load())
		}
	})
}
