package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
)

// BenchmarkCall compares a call through the gate with one of the bare SDK, to the same server.
func BenchmarkCall(b *testing.B) {
	server := sdk.NewServer(&sdk.Implementation{Name: "bench"}, nil)
	server.AddTool(&sdk.Tool{Name: "echo", InputSchema: json.RawMessage(`{"type":"object","properties":{"message":{"type":"string"}}}`)},
		func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(req.Params.Arguments)}}}, nil
		})
	front := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	defer front.Close()
	b.Run("http", func(b *testing.B) {
		compare(b, mcp.Config{Name: "srv", URL: front.URL}, &sdk.StreamableClientTransport{Endpoint: front.URL})
	})
	b.Run("stdio", func(b *testing.B) {
		node, script := testenv.MCPEverything(b)
		compare(b, mcp.Config{Name: "srv", Command: node, Args: []string{script}}, &sdk.CommandTransport{Command: exec.Command(node, script)})
	})
}

func compare(b *testing.B, cfg mcp.Config, transport sdk.Transport) {
	const arguments = `{"message":"hello"}`
	bare, err := sdk.NewClient(&sdk.Implementation{Name: "bare"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}).Connect(b.Context(), transport, nil)
	require.NoError(b, err)
	defer bare.Close()
	echo := connect(b, cfg).tool("echo")
	b.Run("sdk", func(b *testing.B) {
		for b.Loop() {
			if _, err := bare.CallTool(b.Context(), &sdk.CallToolParams{Name: "echo", Arguments: json.RawMessage(arguments)}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("agentmesh", func(b *testing.B) {
		for b.Loop() {
			if _, err := harness.CallTool(b.Context(), echo, tool.Call{Arguments: arguments}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
