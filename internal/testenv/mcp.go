package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// MCPEverything returns the paths of node and of the script of the reference MCP server.
func MCPEverything(tb testing.TB) (node, script string) {
	tb.Helper()
	node, err := exec.LookPath("node")
	if script = os.Getenv("AGENTMESH_TEST_MCP_EVERYTHING"); script == "" || err != nil {
		Missing(tb, "AGENTMESH_TEST_MCP_EVERYTHING does not name dist/index.js of @modelcontextprotocol/server-everything, or there is no node")
	}
	return node, script
}
