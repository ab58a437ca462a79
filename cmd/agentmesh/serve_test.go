//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/serve/a2a"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
)

const gatedFile = `name: gated
agents:
  draft: {agent: {role: Writer}}
  send: {dependsOn: draft, approval: 'Send?', agent: {role: Sender}}
`

// site is "agentmesh serve" as a child, with the tokens that it has printed.
type site struct {
	*process
	base string
	tokens
}

func (d *desk) serve(args ...string) *site {
	d.Helper()
	p := d.spawn(append([]string{"serve", "--port", "0", "--offline-delay", "0"}, args...)...)
	p.await("Ctrl-C stops")
	found := regexp.MustCompile(`(?s)(http://\S+)/#token=(\S+).*Bearer (\w+)`).FindStringSubmatch(p.seen)
	return &site{p, found[1], tokens{found[2], found[3]}}
}

func (s *site) stop() {
	s.Helper()
	require.NoError(s, s.cmd.Process.Signal(syscall.SIGINT))
	s.end(exitOK)
}

// ask takes a request such as "GET /me", and headers in pairs.
func (s *site) ask(want int, token, request, body string, headers ...string) []byte {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(s.Context(), method, s.base+path, strings.NewReader(body))
	require.NoError(s, err)
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	for ; len(headers) > 0; headers = headers[2:] {
		req.Header.Set(headers[0], headers[1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	res, err := http.DefaultClient.Do(req)
	require.NoError(s, err)
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	require.NoError(s, err)
	require.Equal(s, want, res.StatusCode, "%s: %s", request, answer)
	return answer
}

func (s *site) get[T any](path string) (value T) {
	s.Helper()
	require.NoError(s, json.Unmarshal(s.ask(http.StatusOK, s.owner, "GET "+path, ""), &value))
	return value
}

func (s *site) begin(token, workflow, input string) string {
	s.Helper()
	var started serve.Run
	require.NoError(s, json.Unmarshal(s.ask(http.StatusAccepted, token, "POST /pipelines/"+workflow+"/runs", `{"input":`+input+`}`), &started))
	return started.ID
}

// once returns the report of a run once that has the status.
func (s *site) once(status run.Status, id string) serve.Report {
	s.Helper()
	for ; ; time.Sleep(10 * time.Millisecond) {
		r := s.get[serve.Report]("/runs/" + id)
		if r.Status == status {
			return r
		}
		require.False(s, r.Status.Ended(), "%+v", r)
	}
}

func TestServeAnswersOnlyItsOwnTokensAndPages(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", echoFile)
	s, other := d.serve("w.yaml"), d.serve("w.yaml")
	require.True(t, strings.HasPrefix(s.base, "http://127.0.0.1:"), s.base)
	for _, token := range []string{"", s.owner[1:], other.owner, other.agent} {
		s.ask(http.StatusUnauthorized, token, "GET /runs", "")
	}
	for _, path := range []string{"/", "/runs", "/mcp", "/a2a/echo"} {
		for _, header := range [][]string{{"Host", "example.com"}, {"Host", "localhost.example.com"}, {"Origin", other.base}, {"Origin", "null"}} {
			s.ask(http.StatusForbidden, s.owner, "GET "+path, "", header...)
		}
	}
	s.ask(http.StatusOK, s.owner, "GET /runs", "", "Origin", s.base)
	s.ask(http.StatusOK, s.owner, "GET /runs", "", "Host", "localhost:9000", "Origin", "http://localhost:9000")

	port := s.base[strings.LastIndex(s.base, ":")+1:]
	require.Contains(t, d.do(exitSetup, "serve", "w.yaml", "--port", port).err, "--port")
	s.stop()
	other.stop()
}

func TestAServedRunCanBeShown(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", gatedFile)
	s := d.serve("w.yaml", "--offline")
	id := s.begin(s.owner, "gated", `"Go."`)
	s.once(run.Paused, id)
	require.Contains(t, d.do(exitOK, "runs", "show", id).out, "draft")
	d.do(exitOK, "runs", "approve", id)
	s.once(run.Completed, id)
	require.Contains(t, d.do(exitOK, "runs", "show", id).out, "send")
	s.stop()
}

func TestServeRefusesBeforeItStoresAnything(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", echoFile)
	d.write("twin.yaml", echoFile)
	d.write("agent.yaml", agentFile)
	d.write("bad.yaml", "agents: {a: {txet: x}}")
	require.Contains(t, d.do(exitUsage, "serve", "w.yaml", "twin.yaml").err, `both named "echo"`)
	d.write("dots.yaml", "{name: .., agents: {a: {text: x}}}")
	require.Contains(t, d.do(exitUsage, "serve", "dots.yaml").err, "cannot stand in a URL")
	d.do(exitInvalid, "serve", "w.yaml", "bad.yaml")
	d.do(exitSetup, "serve", "w.yaml", "agent.yaml")
	t.Setenv("AGENTMESH_TOKEN", "secret")
	require.Contains(t, d.do(exitSetup, "serve", "w.yaml").err, "16 characters")
	require.NoFileExists(t, d.store)
}

func TestServeTakesEachFilesInputAndGivesItsFinalOutputs(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", echoFile)
	d.write("agent.yaml", agentFile)
	d.write("typed.yaml", `
inputSchema: {type: object, properties: {n: {type: integer}}, required: [n]}
agents:
  first: {text: '{{ input.n }}'}
  last: {dependsOn: first, text: 'n is {{ outputs.first }}'}
`)
	srv := d.service()
	s := d.serve("w.yaml", "typed.yaml", "agent.yaml", "--max-cost", "0")
	require.JSONEq(t, `{"say": "<b>\"é\""}`, string(s.once(run.Completed, s.begin(s.owner, "echo", `"<b>\"é\""`)).Output))
	require.JSONEq(t, `{"last": "n is 7"}`, string(s.once(run.Completed, s.begin(s.owner, "typed", `{"n": 7}`)).Output))
	s.ask(http.StatusUnprocessableEntity, s.owner, "POST /pipelines/typed/runs", `{"input": {"n": "7"}}`)

	capped := s.once(run.Failed, s.begin(s.owner, "one", `"hi"`))
	require.Contains(t, capped.Error, "budget")
	require.True(t, capped.Budget.MaxCost.IsSet())
	require.Empty(t, srv.Requests())
	s.stop()
}

func TestAStoppedServerFinishesItsCallsAndTheNextGoesOn(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", gatedFile)
	t.Setenv("AGENTMESH_TOKEN", "the-same-at-every-start")
	srv, asked, stopping := d.service(), make(chan struct{}), make(chan struct{})
	srv.Handle(func(req openroutertest.Request) openroutertest.Reply {
		if strings.Contains(req.SystemText(), "Writer") {
			close(asked)
			<-stopping
		}
		return openroutertest.Say("done")
	})
	first := d.serve("w.yaml")
	id := first.begin(first.agent, "gated", `"hi"`)
	<-asked
	require.NoError(t, first.cmd.Process.Signal(syscall.SIGTERM))
	first.await("Stopping")
	close(stopping)
	first.end(exitOK)

	s := d.serve("w.yaml")
	decision := "POST /pauses/" + s.once(run.Paused, id).Pauses[0].ID + "/decision"
	s.ask(http.StatusForbidden, first.agent, decision, `{"answer": true}`)
	s.ask(http.StatusAccepted, first.owner, decision, `{"answer": true}`)
	spent := s.once(run.Completed, id).Usage
	require.Equal(t, srv.Billed().Cost, spent.Cost)
	require.Len(t, srv.Requests(), 2)
	s.stop()
}

func TestAServerTakesUpNoRunButThoseOfItsKind(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", gatedFile)
	srv := d.service()
	srv.Handle(func(openroutertest.Request) openroutertest.Reply { return openroutertest.Say("done") })
	ids := []string{decoded[report](d, exitPaused, "run", "w.yaml", "hi").RunID}
	for _, mode := range []string{"--offline", "--offline=false"} {
		s := d.serve("w.yaml", mode)
		id := s.begin(s.owner, "gated", `"hi"`)
		s.once(run.Paused, id)
		s.stop()
		ids = append(ids, id)
	}
	for _, id := range ids {
		require.Len(t, decoded[[]harness.Pause](d, exitOK, "runs", "approve", id), 1)
	}

	s := d.serve("w.yaml")
	s.once(run.Completed, ids[2])
	require.Len(t, s.get[serve.Page[serve.Run]]("/runs").Items, 1)
	require.Len(t, s.get[serve.Page[serve.Run]]("/runs?pipeline=gated").Items, 1)
	s.ask(http.StatusNotFound, s.owner, "POST /runs/"+ids[0]+"/resume", "")
	s.stop()
	require.Len(t, decoded[[]summary](d, exitOK, "runs", "list", "--status", "paused"), 2)

	require.True(t, decoded[report](d, exitOK, "runs", "resume", ids[1]).Offline)
	require.Len(t, srv.Requests(), 3)
}

func TestAServedRunThatGoesOnAtATerminalStaysWholeInTheInspector(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", gatedFile)
	s := d.serve("w.yaml", "--offline")
	id, other := s.begin(s.owner, "gated", `"hi"`), s.begin(s.owner, "gated", `"ho"`)
	s.once(run.Paused, id)
	s.once(run.Paused, other)
	s.stop()
	decoded[[]harness.Pause](d, exitOK, "runs", "approve", other)
	decoded[report](d, exitOK, "runs", "approve", id, "--resume")
	require.Len(t, decoded[[]summary](d, exitOK, "runs", "list", "--status", "paused"), 1)

	d.write("w.yaml", strings.Replace(gatedFile, "send:", "post:", 1))
	s = d.serve("w.yaml", "--offline")
	r := s.once(run.Completed, id)
	require.Contains(t, string(r.Output), `"send":`)
	events := string(s.ask(http.StatusOK, s.owner, "GET /runs/"+id+"/events", ""))
	require.Equal(t, []int{2, 2}, []int{r.Usage.ModelCalls, strings.Count(events, `"kind":"model_called"`)})
	s.stop()
}

func TestServedWorkflowsAreToolsAndAgents(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", echoFile)
	d.write("odd.yaml", "name: 'a/b {c} é'\nagents: {say: {text: 'odd {{ input }}'}}")
	s := d.serve("w.yaml", "odd.yaml")
	bearer := "Bearer " + s.agent

	client, err := mcp.Connect(t.Context(), mcp.Config{Name: "own", URL: s.base + "/mcp", Header: http.Header{"Authorization": {bearer}}})
	require.NoError(t, err)
	defer client.Close()
	tools, err := client.Tools("echo")
	require.NoError(t, err)
	res, err := tools[0].Call(t.Context(), tool.Call{Arguments: `{"input": "by MCP"}`})
	require.NoError(t, err)
	require.Contains(t, res.Text, `"say":"by MCP"`)

	delegate, err := a2a.NewDelegate(a2a.DelegateConfig{Name: "odd", URL: s.base + "/a2a/" + url.PathEscape("a/b {c} é"), Header: http.Header{"Authorization": {bearer}}})
	require.NoError(t, err)
	res, err = delegate.Call(t.Context(), tool.Call{Arguments: `{"task": "by A2A"}`})
	require.NoError(t, err)
	require.Contains(t, res.Text, "odd by A2A")
	s.stop()
}
