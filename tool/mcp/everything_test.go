package mcp_test

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
)

// onLoopback keeps the reference server from listening on every interface, and has it tell its port.
const onLoopback = `import net from "node:net";
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port) {
	return listen.call(this, Number(port), "127.0.0.1", () => console.log("port " + this.address().port));
};`

func everythingOverHTTP(t *testing.T) (port string, stop func()) {
	node, script := testenv.MCPEverything(t)
	cmd := exec.Command(node, "--import", "data:text/javascript,"+url.PathEscape(onLoopback), script, "streamableHttp")
	cmd.Env = []string{"PORT=0"}
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	t.Cleanup(stop)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port "); ok {
			return port, stop
		}
	}
	t.Fatal("the server did not listen")
	return "", nil
}

func TestEverythingOverStdio(t *testing.T) {
	t.Parallel()
	node, script := testenv.MCPEverything(t)
	cfg := mcp.Config{Name: "all", Command: node, Args: []string{script, "stdio"}}
	c := connect(t, cfg)
	useEverything(t, c)
	require.JSONEq(t, `{}`, c.text("get-env", ""))
	cfg.Env = map[string]string{"GIVEN": "yes"}
	require.JSONEq(t, `{"GIVEN":"yes"}`, connect(t, cfg).text("get-env", ""))
}

func TestEverythingOverHTTP(t *testing.T) {
	t.Parallel()
	// The second server gets a port of its own, since another program may have taken that of the first.
	var port atomic.Value
	web := &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port.Load().(string))
	}}
	first, stop := everythingOverHTTP(t)
	port.Store(first)
	c := connect(t, mcp.Config{Name: "all", URL: "http://127.0.0.1:" + first + "/mcp", Transport: web})
	useEverything(t, c)

	stop()
	second, _ := everythingOverHTTP(t)
	port.Store(second)
	require.Equal(t, "Echo: again", c.text("echo", `{"message":"again"}`))
}

func useEverything(t *testing.T, c client) {
	tools, err := c.Tools()
	require.NoError(t, err)
	require.Greater(t, len(tools), 10)
	for _, one := range tools {
		require.True(t, one.Spec().Does().Has(tool.Write))
		require.NotRegexp(t, "sampling|roots|elicitation", one.Spec().Name) // it has those for clients that offer them
	}
	require.JSONEq(t, `{"temperature":33,"conditions":"Cloudy","humidity":82}`, c.text("get-structured-content", `{"location":"New York"}`))
	require.Contains(t, c.text("get-resource-links", `{"count":2}`), "](demo://resource/")
	for _, kind := range []string{"Text", "Blob"} {
		require.Contains(t, c.text("get-resource-reference", `{"resourceType":"`+kind+`","resourceId":1}`), "Resource 1: This is a")
	}
	require.Contains(t, c.text("trigger-long-running-operation", `{"duration":0.02,"steps":2}`), "completed")
	_, err = c.call("get-resource-reference", `{"resourceId":-1}`)
	require.ErrorContains(t, err, "Invalid resourceId")
	require.NotErrorIs(t, err, tool.ErrOutcomeUnknown)

	models := openroutertest.Start(t)
	models.Script(openroutertest.Call("all__get-sum", `{"a":2,"b":3}`), openroutertest.Call("all__get-tiny-image", `{}`), openroutertest.Say("Five."))
	a, err := agent.New(models.Client(), agent.Config{Tools: tools})
	require.NoError(t, err)
	res, err := a.Run(t.Context(), agent.Task{Description: "Add."})
	require.NoError(t, err)
	var results []model.ToolResult
	for _, m := range res.Messages {
		if result, ok := m.Parts[0].(model.ToolResult); ok {
			results = append(results, result)
		}
	}
	require.Equal(t, "The sum of 2 and 3 is 5.", results[0].Text)
	require.Equal(t, "\x89PNG", string(results[1].Media[0].(model.Image).Data[:4]))
}
