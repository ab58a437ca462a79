package shell_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/shell"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

// This runs the tests of a Go module that has no dependencies, or vendors them.
func ExampleSandbox_Check() {
	ctx := context.Background()
	ws, err := workspace.Open(workspace.Config{Roots: []workspace.Root{{ID: "repo", Path: ".", Access: workspace.ReadOnly}}})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	sandbox, err := shell.New(ctx, ws, shell.Config{
		Env: map[string]string{"PATH": "/usr/local/go/bin:/usr/bin", "HOME": "/tmp", "CGO_ENABLED": "0"},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	tests := sandbox.Check("run_tests", "Runs the tests.", "go", "test", "./...")

	result, err := harness.CallTool(ctx, tests, tool.Call{})
	fmt.Println(result.Text, err)
}
