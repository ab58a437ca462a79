package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

const shopFile = `agents:
  clerk:
    agent: {tools: shop__*}
    policy: {approve: write}
`

// shop is an MCP server, which mcp.json names.
type shop struct {
	*sdk.Server
	calls atomic.Int32
}

func (d *desk) shop() *shop {
	s := &shop{Server: sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil)}
	s.add("refund", "Pays.")
	s.add("wipe", "Deletes.")
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.Server }, &sdk.StreamableHTTPOptions{Stateless: true})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer s3cret-token" {
			handler.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	d.Cleanup(front.Close)
	d.Setenv("SHOP_TOKEN", "s3cret-token")
	d.write("mcp.json", fmt.Sprintf(`{"mcpServers": {
		"shop": {"type": "http", "url": "%s?key=s3cret-key", "headers": {"Authorization": "Bearer ${SHOP_TOKEN}"}, "disabledTools": ["wipe"]},
		"Old one": {"type": "sse", "url": %[1]q}, "unused": {"command": ["of", "another", "host"]}}}`, front.URL))
	return s
}

func (s *shop) add(name, description string) {
	s.AddTool(&sdk.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object","description":"a < b"}`)},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			s.calls.Add(1)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "paid"}}}, nil
		})
}

func TestARunResumesWithItsServers(t *testing.T) {
	d := newDesk(t)
	s, models := d.shop(), d.service()
	models.Script(openroutertest.Call("shop__refund", "{}"), openroutertest.Say("Refunded."))
	d.write("w.yaml", shopFile)
	id := decoded[struct {
		ID string `json:"run_id"`
	}](d, exitPaused, "run", "w.yaml", "go", "--mcp-config", "mcp.json", "--allow-network").ID
	require.Len(t, models.Requests()[0].Tools, 1)

	s.add("refund", "Pays, in new words.")
	s.add("another", "")
	t.Chdir(t.TempDir())
	t.Setenv("SHOP_TOKEN", "wrong")
	d.do(exitOK, "runs", "show", id)
	d.do(exitOK, "runs", "approve", id)
	require.Contains(t, d.do(exitSetup, "runs", "resume", id).err, "Unauthorized")
	t.Setenv("SHOP_TOKEN", "s3cret-token")
	require.Equal(t, "Refunded.", d.do(exitOK, "runs", "resume", id).out)
	require.Len(t, models.Requests(), 2)
	require.EqualValues(t, 1, s.calls.Load())

	files, _ := filepath.Glob(d.store + "*")
	require.NotEmpty(t, files)
	for _, path := range files {
		stored, _ := os.ReadFile(path)
		require.NotContains(t, string(stored), "s3cret")
	}
}

func TestServersMustBeBound(t *testing.T) {
	d := newDesk(t)
	d.shop()
	d.write("w.yaml", shopFile+"  pay: {tool: shop__refund, arguments: {order: 1}}\n")
	require.Contains(t, d.do(exitOK, "validate", "w.yaml").out, "a run needs --mcp-config FILE (with shop)")
	require.Contains(t, d.do(exitOK, "validate", "w.yaml", "--mcp-config", "mcp.json").out, "a run needs --allow-network --mcp-config")
	require.Contains(t, d.do(exitOK, "graph", "w.yaml").out, "clerk")
	require.Contains(t, d.do(exitOK, "export", "w.yaml").out, "shop__*")
	require.Contains(t, d.do(exitNotGranted, "run", "w.yaml", "go", "--offline").err, "give it: --mcp-config FILE (with shop)")
	require.Contains(t, d.do(exitNotGranted, "run", "w.yaml", "go", "--offline", "--mcp-config", "mcp.json").err, "give it: --allow-network")
	d.do(exitOK, "run", "w.yaml", "go", "--offline", "--mcp-config", "mcp.json", "--allow-network")

	for name, c := range map[string]struct {
		code exitCode
		says string
	}{
		"shop__refnud": {exitInvalid, `did you mean "refund"?`}, "shpo__refund": {exitInvalid, `did you mean "shop"?`},
		"shop__wipe": {exitInvalid, `turns off "wipe"`}, "Old-one__a": {exitSetup, `its type is "sse"`},
	} {
		d.write("bad.yaml", "agents:\n  a: {tool: "+name+"}\n")
		said := d.do(c.code, "validate", "bad.yaml", "--mcp-config", "mcp.json").err
		require.Contains(t, said, "bad.yaml:2: ")
		require.Contains(t, said, c.says)
	}
	for number, want := range map[float64]time.Duration{600: 10 * time.Minute, 600000: 10 * time.Minute, 0: 0} {
		require.Equal(t, want, (&mcpEntry{Timeout: number}).timeout())
	}
	d.write("broken.json", "{\n\"a\": s3cret}")
	require.Contains(t, d.do(exitUsage, "run", "w.yaml", "--mcp-config", "broken.json").err, "broken.json:2: this is not JSON")
	d.write("writes.yaml", "workspace: {version: 1, roots: [{id: here, path: ., access: readWrite}]}\n"+shopFile)
	require.Contains(t, d.do(exitNotGranted, "run", "writes.yaml", "--allow-write", ".", "--mcp-config", "mcp.json").err, "could write to")
}

func TestAChildOfTheCommand(t *testing.T) {
	_, script := testenv.MCPEverything(t)
	d := newDesk(t)
	d.write("mcp.json", fmt.Sprintf(`{"mcpServers": {"all": {"command": "node", "args": [%q], "env": {"GIVEN": "${NOT_SET:-yes}"}}}}`, script))
	d.write("w.yaml", "agents:\n  a: {tool: all__get-env}\n")
	require.JSONEq(t, fmt.Sprintf(`{"GIVEN": "yes", "PATH": %q}`, os.Getenv("PATH")), d.do(exitOK, "run", "w.yaml", "--mcp-config", "mcp.json").out)
}

func TestServerFilesAsPeopleSaveThem(t *testing.T) {
	d := newDesk(t)
	d.write("mcp.json", "\ufeff"+`{ // as an editor has it
		"inputs": [],
		"servers": {
			/* "old": {}, */
			"a": {"command": "x", "args": ["http://h//p", 80,], "env": {"PORT": 8080, "DEBUG": true, "PATH": ""},},
			"b": {"serverUrl": "http://h/mcp", "headers": {"Key": "${input:key}"}},
			"c": {"command": ["x"]},
		},
	} // end`)
	entries, err := readMCPFile("mcp.json")
	require.NoError(t, err)
	_, cfg, err := readEntry(entries["a"], "a", "dir")
	require.NoError(t, err)
	require.Equal(t, []string{"http://h//p", "80"}, cfg.Args)
	require.Equal(t, map[string]string{"PORT": "8080", "DEBUG": "true", "PATH": ""}, cfg.Env)
	for name, want := range map[string]string{"b": "nobody is asked for ${input:key}", "c": "command cannot be a JSON array"} {
		_, _, err = readEntry(entries[name], name, "dir")
		require.ErrorContains(t, err, want)
	}
}

func TestAWorkflowCannotRewriteItsServer(t *testing.T) {
	d := newDesk(t)
	require.NoError(t, os.Mkdir("work", 0o755))
	d.write("work/server.js", "")
	d.write("w.yaml", "workspace: {version: 1, roots: [{id: here, path: work, access: readWrite}]}\n"+shopFile)
	for _, entry := range []string{`"command": "node", "args": ["--no-warnings", "work/server.js"]`, `"command": "./server.js", "cwd": "work"`} {
		d.write("mcp.json", `{"mcpServers": {"shop": {`+entry+`}}}`)
		require.Contains(t, d.do(exitNotGranted, "run", "w.yaml", "go", "--offline", "--allow-write", "work", "--mcp-config", "mcp.json").err, "outside any sandbox")
	}
}

func TestTheServersThatStartAreThoseThatWereChecked(t *testing.T) {
	d := newDesk(t)
	d.write("mcp.json", `{"mcpServers": {"shop": {"disabled": true}}}`)
	s := servers{binding: &binding{File: "mcp.json"}}
	require.NoError(t, s.complete(&inspection{}))
	d.write("mcp.json", `{"mcpServers": {}}`)
	_, err := s.open(t.Context(), "shop")
	require.ErrorContains(t, err, "it is disabled")
}

func TestARemoteAgentIsNoDelegateOfAFile(t *testing.T) {
	d := newDesk(t)
	for _, delegates := range []string{"desk", "[desk]", "[{tool: delegate_to_desk}]", "[{url: 'http://desk.test'}]"} {
		d.write("w.yaml", "agents:\n  a:\n    agent: {delegates: "+delegates+"}\n")
		require.Contains(t, d.do(exitInvalid, "validate", "w.yaml").err, "goes under tools")
	}
}

func FuzzExpander(f *testing.F) {
	f.Add("a${B}${env:C:-d}${input:e}${", "x")
	f.Fuzz(func(t *testing.T, text, fallback string) {
		var x expander
		if got := x.text(text); !strings.Contains(text, "${") {
			require.Equal(t, text, got)
		}
		if !strings.Contains(fallback, "}") {
			require.Equal(t, fallback, x.text("${AGENTMESH_NOT_SET:-"+fallback+"}"))
		}
	})
}
