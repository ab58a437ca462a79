package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentmesh/agentmesh/serve"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// From this version on there are no sessions, and a client cancels a call by hanging up.
	// Before it, a client sends a notification, and hanging up means nothing.
	sessionless = "2026-07-28"

	// usualWait is how long a call waits for its run. Many clients give up after a minute, and cancel
	// the run; their model would then start it again, and pay again, and never see it end.
	usualWait = 45 * time.Second
	// preferHeader is how a client states another wait, in seconds, as RFC 7240 has it.
	preferHeader = "Prefer"
)

// NewHandler serves the pipelines of server as MCP tools, over streamable HTTP. Each request is
// held to the server's rules, as the caller that its Identify names.
//
// A call starts a run, and waits until that has ended or is paused for a person, but for 45 seconds
// at most. The tools get_run and cancel_run take it from there. No tool decides a pause.
func NewHandler(server *serve.Server) http.Handler {
	h := &handler{server: server}
	tools := h.tools()
	h.protocol = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tools }, &sdk.StreamableHTTPOptions{
		Stateless: true,
		// The server has checked the size of the body and the origin.
		MaxRequestBodyBytes: -1, DisableLocalhostProtection: true,
	})
	return h
}

func implementation() *sdk.Implementation {
	self := &sdk.Implementation{Name: "agentmesh", Version: "(devel)"}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		self.Version = build.Main.Version
	}
	return self
}

type handler struct {
	server   *serve.Server
	protocol http.Handler
	calls    sync.Map // callID to the context.CancelFunc of a call under way
	unheard  unheard
}

// callID has the subject in it, so the session of another is of no use to anybody.
type callID struct{ subject, session, request string }

// visit is one request, as its tool finds it in the context.
type visit struct {
	*serve.Client
	// serving ends as the HTTP server shuts down, connected as the caller hangs up, and wanted as
	// it cancels the call.
	serving, connected, wanted context.Context
	wait                       time.Duration
}

type visitKey struct{}

// message is as much of a JSON-RPC message as cancellation needs.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		RequestID json.RawMessage `json:"requestId"`
	} `json:"params"`
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	connected := r.Context()
	h.server.Guard(func(c *serve.Client, w http.ResponseWriter, r *http.Request) {
		h.serve(connected, c, w, r)
	}).ServeHTTP(w, r.WithContext(context.WithoutCancel(connected)))
}

func (h *handler) serve(connected context.Context, c *serve.Client, w http.ResponseWriter, r *http.Request) {
	wanted, cancel := context.WithCancel(context.Background())
	defer cancel()
	ctx, hangUp := context.WithCancel(context.WithValue(connected, visitKey{}, visit{c, r.Context(), connected, wanted, waitOf(r)}))
	defer hangUp()

	m := peek(r)
	id := callID{c.Caller().Subject, r.Header.Get(sessionHeader), string(m.ID)}
	switch {
	case m.Method == "initialize":
		// Nothing is kept of a session. It only tells apart the calls of one subject's clients.
		w.Header().Set(sessionHeader, rand.Text())
	case m.Method == "notifications/cancelled":
		id.request = string(m.Params.RequestID)
		if cancelCall, ok := h.calls.Load(id); ok {
			cancelCall.(context.CancelFunc)()
		}
	case m.Method != "tools/call":
		defer context.AfterFunc(r.Context(), hangUp)() // a subscription has no end of its own
	case r.Header.Get("Mcp-Protocol-Version") >= sessionless:
		defer context.AfterFunc(connected, func() {
			// Any other cause is the host's, such as a signal, and runs outlive that.
			if context.Cause(connected) == context.Canceled { //nolint:errorlint // a signal's cause matches it too
				cancel()
			}
		})()
	case id.session != "":
		h.calls.Store(id, cancel)
		defer h.calls.Delete(id)
	}
	h.protocol.ServeHTTP(w, r.WithContext(ctx))
}

var preferredWait = regexp.MustCompile(`(?i)(?:^|,)\s*wait\s*=\s*(\d{1,9})\s*(?:$|[,;])`)

func waitOf(r *http.Request) time.Duration {
	stated := preferredWait.FindStringSubmatch(strings.Join(r.Header.Values(preferHeader), ","))
	if stated == nil {
		return usualWait
	}
	seconds, _ := strconv.Atoi(stated[1]) // they are digits
	return time.Duration(seconds) * time.Second
}

// peek leaves it to the SDK to refuse what is no message.
func peek(r *http.Request) (m message) {
	if r.Method == http.MethodPost {
		body, _ := io.ReadAll(r.Body) // the guard has it in memory
		r.Body = io.NopCloser(bytes.NewReader(body))
		_ = json.Unmarshal(body, &m)
	}
	return m
}
