package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/schema"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool/mcp"
)

type ticket struct {
	Ask    string `json:"ask"`
	Answer string `json:"answer"`
}

type tree struct {
	Kids []tree `json:"kids"`
}

// forestTool is that of a pipeline whose own name is taken.
const forestTool = "get_run-3b754d3aae"

type site struct {
	*serve.Server
	t     *testing.T
	front *httptest.Server
	asked atomic.Int32
	// A run that is asked to "wait" sends its id, and goes on once open is closed.
	waiting chan string
	open    chan struct{}
}

func chain[S any](t *testing.T, store run.Store, name string, do func(context.Context, S) (S, error)) *mesh.Pipeline[S] {
	g := mesh.NewGraph[S]()
	g.AddFunc("work", do)
	g.AddEdge(mesh.Start, "work")
	g.AddEdge("work", mesh.End)
	p, err := g.Compile(name, mesh.WithStore(store))
	require.NoError(t, err)
	return p
}

func newSite(t *testing.T) *site {
	s, store, models := &site{t: t, waiting: make(chan string, 1), open: make(chan struct{})}, openStore(t), openroutertest.Start(t)
	models.Handle(func(openroutertest.Request) openroutertest.Reply { s.asked.Add(1); return openroutertest.Say("Done.") })
	clerk, err := agent.New(models.Client(), agent.Config{})
	require.NoError(t, err)
	desk := chain(t, store, "desk", func(ctx context.Context, in ticket) (ticket, error) {
		res, err := clerk.Run(ctx, agent.Task{Description: in.Ask})
		switch in.Answer = res.Output; in.Ask {
		case "fail":
			err = errors.New("it broke")
		case "sure":
			_, err = harness.Ask[bool](ctx, "Sure?", 0)
		case "wait":
			s.waiting <- engine.From(ctx).ID()
			select {
			case <-s.open:
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return in, err
	})
	forest := chain(t, store, "get_run", func(_ context.Context, in []tree) ([]tree, error) { return []tree{{in}}, nil })
	s.Server, err = serve.New(t.Context(), serve.Config{
		Endpoints: []serve.Endpoint{serve.Pipeline(desk), serve.Pipeline(forest)}, MaxBodyBytes: 2000,
		Identify: func(r *http.Request) (harness.Identity, error) {
			return harness.Identity{Subject: r.Header.Get("X-User")}, nil
		},
		Permit:  func(harness.Identity) serve.Permissions { return serve.Permissions{Approve: true} },
		OnError: func(err error) { t.Error(err) },
		Ready:   make(chan struct{}), // or it might adopt a run before the call that has cancelled it does
	})
	require.NoError(t, err)
	s.front = httptest.NewServer(mcp.NewHandler(s.Server))
	t.Cleanup(func() { s.Close(); s.front.Close() })
	return s
}

type user string

func (u user) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set("X-User", string(u))
	return http.DefaultTransport.RoundTrip(r)
}

func (s *site) session(as user, version string, options *sdk.ClientOptions) *sdk.ClientSession {
	transport := &sdk.StreamableClientTransport{Endpoint: s.front.URL, HTTPClient: &http.Client{Transport: as}}
	cs, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, options).Connect(s.t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(s.t, err)
	require.Equal(s.t, version, cs.InitializeResult().ProtocolVersion)
	s.t.Cleanup(func() { cs.Close() })
	return cs
}

func (s *site) ann() *serve.Client {
	c, err := s.ClientFor(harness.Identity{Subject: "ann"})
	require.NoError(s.t, err)
	return c
}

type answer struct {
	RunID               string `json:"run_id"`
	Status, Error, Next string
	Cost                string `json:"cost_usd"`
	Output              json.RawMessage
	text                string
	failed              bool
}

// ask holds each structured answer to the schema that its tool has declared.
func (s *site) ask(cs *sdk.ClientSession, name, arguments string) (a answer) {
	res, err := cs.CallTool(s.t.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments), Meta: sdk.Meta{"progressToken": 1}})
	require.NoError(s.t, err)
	if a.text, a.failed = res.Content[0].(*sdk.TextContent).Text, res.IsError; res.StructuredContent == nil {
		return a
	}
	require.NoError(s.t, json.Unmarshal([]byte(a.text), &a))
	for listed, err := range cs.Tools(s.t.Context(), nil) {
		require.NoError(s.t, err)
		if doc, _ := json.Marshal(listed.OutputSchema); listed.Name == name {
			validator, err := schema.Compile(doc)
			require.NoError(s.t, err)
			require.NoError(s.t, validator.Validate(a.text))
		}
	}
	return a
}

func inEachVersion(t *testing.T, test func(t *testing.T, s *site, version string)) {
	for _, version := range []string{"2026-07-28", "2025-11-25", "2025-06-18"} {
		t.Run(version, func(t *testing.T) { test(t, newSite(t), version) })
	}
}

func TestTheOfficialClientRunsAPipeline(t *testing.T) {
	inEachVersion(t, func(t *testing.T, s *site, version string) {
		progress := make(chan string, 100)
		cs := s.session("ann", version, &sdk.ClientOptions{ProgressNotificationHandler: func(_ context.Context, n *sdk.ProgressNotificationClientRequest) {
			progress <- n.Params.Message
		}})
		a := s.ask(cs, "desk", `{"ask":"hello"}`)
		require.JSONEq(t, `{"ask":"hello","answer":"Done."}`, string(a.Output))
		report, err := s.ann().Report(t.Context(), a.RunID)
		require.NoError(t, err)
		require.Equal(t, report.Usage.Cost.String(), a.Cost)
		require.Positive(t, model.MustUSD(a.Cost).Sign())
		require.Equal(t, "run "+a.RunID+" has started", <-progress)
		require.Contains(t, <-progress, "work")

		a = s.ask(cs, "desk", `{"ask":"fail"}`)
		require.True(t, a.failed)
		require.Contains(t, a.Error, "it broke")
		require.Nil(t, a.Output)
		require.Positive(t, model.MustUSD(a.Cost).Sign())
		require.Contains(t, s.ask(cs, "desk", `{"ask":1}`).text, "the input does not fit")
	})
}

func TestAPausedRunIsFetchedLater(t *testing.T) {
	inEachVersion(t, func(t *testing.T, s *site, version string) {
		ann, bob := s.session("ann", version, nil), s.session("bob", version, nil)
		a := s.ask(ann, "desk", `{"ask":"sure"}`)
		require.Equal(t, "paused", a.Status)
		require.False(t, a.failed)
		require.Contains(t, a.text, "Sure?")
		require.Contains(t, a.Next, "get_run")
		id := `{"run_id":"` + a.RunID + `"}`
		for _, name := range []string{"get_run", "cancel_run"} {
			require.Contains(t, s.ask(bob, name, id).text, "there is no run")
		}
		require.True(t, s.ask(ann, "get_run", `{"run_id":"`+a.RunID+`","approved":true}`).failed)
		require.Equal(t, "paused", s.ask(ann, "get_run", id).Status)

		pauses, err := s.ann().Pauses(t.Context(), serve.PauseFilter{})
		require.NoError(t, err)
		_, err = s.ann().Decide(t.Context(), pauses.Items[0].ID, serve.Decision{Approved: new(true)})
		require.NoError(t, err)
		done := s.ask(ann, "get_run", id)
		require.Equal(t, "completed", done.Status)
		require.Equal(t, a.Cost, done.Cost)
		require.EqualValues(t, 1, s.asked.Load())

		id = `{"run_id":"` + s.ask(ann, "desk", `{"ask":"sure"}`).RunID + `"}`
		require.False(t, s.ask(ann, "cancel_run", id).failed)
		require.Equal(t, "cancelled", s.ask(ann, "get_run", id).Status)
	})
}

func TestCancellingACallCancelsItsRun(t *testing.T) {
	inEachVersion(t, func(t *testing.T, s *site, version string) {
		ctx, cancel := context.WithCancel(t.Context())
		cs := s.session("ann", version, nil)
		go cs.CallTool(ctx, &sdk.CallToolParams{Name: "desk", Arguments: ticket{Ask: "wait"}}) //nolint:errcheck // it is cancelled
		id := <-s.waiting
		cancel()
		report, err := s.ann().Wait(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, run.Cancelled, report.Status)
	})
}

func (s *site) post(body string, header ...string) (int, string) {
	req, _ := http.NewRequest(http.MethodPost, s.front.URL, strings.NewReader(body))
	header = append(header, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	res, err := s.front.Client().Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer res.Body.Close()
	text, _ := io.ReadAll(res.Body)
	return res.StatusCode, string(text)
}

const waitCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"desk","arguments":{"ask":"wait"}}}`

func TestEachRequestIsHeldToTheServersRules(t *testing.T) {
	s := newSite(t)
	for want, header := range map[int][]string{401: nil, 403: {"X-User", "ann", "Sec-Fetch-Site", "cross-site"}} {
		code, _ := s.post(waitCall, header...)
		require.Equal(t, want, code)
	}
	code, _ := s.post(waitCall+strings.Repeat(" ", 2000), "X-User", "ann")
	require.Equal(t, 413, code)
	require.Zero(t, s.asked.Load())

	answered := make(chan string)
	go func() { _, text := s.post(waitCall, "X-User", "ann", "Mcp-Session-Id", "one"); answered <- text }()
	<-s.waiting
	for subject, session := range map[string]string{"bob": "one", "ann": "two"} {
		code, _ = s.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`, "X-User", subject, "Mcp-Session-Id", session)
		require.Equal(t, 202, code)
	}
	close(s.open)
	require.Contains(t, <-answered, `"status":"completed"`)
}

func TestShutdownTellsTheCallerOfItsRun(t *testing.T) {
	s, answered := newSite(t), make(chan string)
	go func() { _, text := s.post(waitCall, "X-User", "ann"); answered <- text }()
	id := <-s.waiting
	require.NoError(t, s.front.Config.Shutdown(t.Context()))
	require.Contains(t, <-answered, `"run_id":"`+id+`","status":"running"`)
	close(s.open)
	report, err := s.ann().Wait(t.Context(), id)
	require.NoError(t, err)
	require.Equal(t, run.Completed, report.Status)
}

func TestValuesThatAreNoObjects(t *testing.T) {
	s := newSite(t)
	c := connect(t, mcp.Config{Name: "ours", URL: s.front.URL, Header: http.Header{"X-User": {"ann"}}})
	tools, err := c.Tools()
	require.NoError(t, err)
	require.Len(t, tools, 4) // none decides a pause
	require.Contains(t, c.text("get_run-*", `{"input":[{"kids":[]}]}`), `"output":[{"kids":[{"kids":[]}]}]`)
	_, err = c.call("get_run-*", `{"input":[{"kids":[1]}]}`)
	require.ErrorContains(t, err, "invalid arguments: at /input")

	cs := s.session("ann", "2025-11-25", nil)
	require.Equal(t, "completed", s.ask(cs, forestTool, `{"input":[]}`).Status)
	require.Contains(t, s.ask(cs, forestTool, `{}`).text, `one argument, "input"`)
}

// The TypeScript SDK comes with the reference server, and checks results against their schemas.
func TestTheOfficialTypeScriptClient(t *testing.T) {
	t.Parallel()
	node, script := testenv.MCPEverything(t)
	cmd := exec.CommandContext(t.Context(), node, "--input-type=module", "-e", `
		import {Client} from "@modelcontextprotocol/sdk/client/index.js";
		import {StreamableHTTPClientTransport} from "@modelcontextprotocol/sdk/client/streamableHttp.js";
		const client = new Client({name: "test", version: "1"}), [, url, forest] = process.argv;
		await client.connect(new StreamableHTTPClientTransport(new URL(url), {requestInit: {headers: {"X-User": "ann"}}}));
		await client.listTools();
		let told = 0;
		for (const call of [{name: forest, arguments: {input: []}}, {name: "desk", arguments: {ask: "sure"}}]) {
			const {status, output} = (await client.callTool(call, undefined, {onprogress: () => told++})).structuredContent;
			console.log(status, JSON.stringify(output), told > 0);
		}
		await client.close();`, newSite(t).front.URL, forestTool)
	cmd.Dir, cmd.Env = filepath.Dir(script), []string{}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	require.Equal(t, "completed [{\"kids\":[]}] true\npaused undefined true\n", string(out))
}
