package mcp_test

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
	"github.com/agentmesh/agentmesh/workflow"
)

func ExampleConnect() {
	ctx := context.Background()
	github, err := mcp.Connect(ctx, mcp.Config{
		Name:    "github",
		Command: "github-mcp-server", Args: []string{"stdio"},
		Env:     map[string]string{"GITHUB_PERSONAL_ACCESS_TOKEN": os.Getenv("GITHUB_TOKEN")},
		Declare: map[string][]tool.Option{"search_issues": {tool.WithEffects(tool.Read)}},
	})
	if err != nil {
		log.Panic(err)
	}
	defer github.Close()
	tools, err := github.Tools("search_issues", "issue_*") // for agent.Config.Tools
	log.Print(tools, err)

	host := workflow.Host{OpenServer: workflow.Servers(github)}
	log.Print(workflow.LoadFile("triage.yaml", host))
}

func ExampleNewHandler() {
	var server *serve.Server // from serve.New
	http.Handle("/mcp", mcp.NewHandler(server))
}
