package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
)

// asServer as its first argument makes the test binary a server, of the kind that the second names.
const asServer = "as-server"

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == asServer {
		serveStdio(os.Args[2])
		syscall.Exit(0) // the race detector would sleep for a second
	}
	goleak.VerifyTestMain(m)
}

// request is read and answered by hand, since the SDK's server would refuse to misbehave.
type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Cursor, Name string
		Arguments    json.RawMessage
	}
}

func (r *request) reply(w io.Writer, result string) {
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", r.ID, strings.ReplaceAll(result, "\n", ""))
}

// greet answers all but the methods of tools, as a server of the time before discovery.
func (r *request) greet(w io.Writer) bool {
	switch {
	case strings.HasPrefix(r.Method, "tools/"):
		return false
	case r.Method == "initialize":
		r.reply(w, `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"fake","version":"1"}}`)
	case r.ID != nil:
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`+"\n", r.ID)
	}
	return true
}

func listOf(names ...string) string {
	var tools []string
	for _, name := range names {
		tools = append(tools, fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true,"idempotentHint":true}}`, name))
	}
	return `{"tools":[` + strings.Join(tools, ",") + `]}`
}

func said(text string) string { return fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, text) }

func serveStdio(kind string) {
	switch kind {
	case "broken":
		fmt.Fprintln(os.Stderr, strings.Repeat("noise ", 10000)+"bad token "+os.Getenv("TOKEN"), os.Args[3:])
		syscall.Exit(3)
	case "deaf":
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(time.Minute)
	}
	fmt.Println("Listening on stdio")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var r request
		_ = json.Unmarshal(lines.Bytes(), &r)
		switch {
		case kind == "mute":
		case kind == "touchy" && r.Method == "server/discover":
			syscall.Exit(1)
		case r.greet(os.Stdout):
		case r.Method == "tools/list":
			r.reply(os.Stdout, listOf("pid", "die", "freeze", "spawn", "flood"))
		case r.Params.Name == "pid":
			r.reply(os.Stdout, said(strconv.Itoa(os.Getpid())))
		case r.Params.Name == "die":
			fmt.Fprintln(os.Stderr, "out of memory")
			syscall.Exit(7)
		case r.Params.Name == "freeze":
			r.reply(os.Stdout, said("frozen"))
			time.Sleep(time.Minute)
		case r.Params.Name == "flood":
			r.reply(os.Stdout, said(strings.Repeat("x", 1<<20)))
		case r.Params.Name == "spawn":
			helper := exec.Command(os.Args[0], asServer, "deaf")
			helper.Stdout, helper.Stderr = os.Stdout, os.Stderr
			_ = helper.Start()
			r.reply(os.Stdout, said(strconv.Itoa(helper.Process.Pid)))
		}
	}
}

func child(kind string) mcp.Config {
	return mcp.Config{Name: "srv", Command: os.Args[0], Args: []string{asServer, kind}}
}

// remote is a server over HTTP. handle gets the requests for tools.
func remote(t testing.TB, handle func(http.ResponseWriter, *http.Request, *request)) mcp.Config {
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var r request
		body, _ := io.ReadAll(req.Body)
		_ = json.Unmarshal(body, &r)
		w.Header().Set("Content-Type", "application/json")
		if r.Method == "initialize" {
			w.Header().Set("Mcp-Session-Id", "session")
		}
		if req.Method == http.MethodGet {
			http.Error(w, `{"jsonrpc":"2.0","id":0,"error":{"code":-32000,"message":"no such session"}}`, http.StatusBadRequest)
		} else if !r.greet(w) {
			handle(w, req, &r)
		}
	}))
	t.Cleanup(srv.Close)
	return mcp.Config{Name: "srv", URL: srv.URL}
}

// withTool is a remote server with the one tool "act".
func withTool(t testing.TB, act func(http.ResponseWriter, *http.Request, *request)) mcp.Config {
	return remote(t, func(w http.ResponseWriter, req *http.Request, r *request) {
		if r.Method == "tools/list" {
			r.reply(w, listOf("act"))
		} else {
			act(w, req, r)
		}
	})
}

func listing(t testing.TB, list string) mcp.Config {
	return remote(t, func(w http.ResponseWriter, _ *http.Request, r *request) {
		if r.Method == "tools/list" {
			r.reply(w, list)
		} else {
			r.reply(w, said(r.Params.Name+" "+string(r.Params.Arguments)))
		}
	})
}

type client struct {
	*mcp.Client
	t testing.TB
}

func connect(t testing.TB, cfg mcp.Config) client {
	t.Helper()
	c, err := mcp.Connect(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return client{c, t}
}

func (c client) tool(name string) tool.Tool {
	c.t.Helper()
	tools, err := c.Tools(name)
	require.NoError(c.t, err)
	require.Len(c.t, tools, 1)
	return tools[0]
}

func (c client) call(name, arguments string) (tool.Result, error) {
	c.t.Helper()
	return harness.CallTool(c.t.Context(), c.tool(name), tool.Call{Arguments: arguments})
}

func (c client) text(name, arguments string) string {
	c.t.Helper()
	result, err := c.call(name, arguments)
	require.NoError(c.t, err)
	return result.Text
}

func namesOf(tools []tool.Tool) (names []string) {
	for _, t := range tools {
		names = append(names, t.Spec().Name)
	}
	return names
}

func openStore(t testing.TB) run.Store {
	store, err := sqlstore.Open(context.Background(), filepath.Join(t.TempDir(), "runs.db"), sqlstore.WithoutSync())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}
