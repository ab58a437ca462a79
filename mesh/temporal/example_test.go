package temporal_test

import (
	"context"
	"os"

	"go.temporal.io/sdk/client"
	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/mesh/temporal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

type Archive struct{ Texts, Summaries []string }

func declare(g *mesh.Graph[Archive], chat model.Chat) error {
	editor, err := agent.New(chat, agent.Config{Role: "Editor"})
	g.AddNode("summarise", node.Map(node.Mapping[Archive, string, string]{
		Items: func(a Archive) []string { return a.Texts },
		Each: func(ctx context.Context, text string) (string, error) {
			res, err := editor.Run(ctx, agent.Task{Description: "Summarise: " + text})
			return res.Output, err
		},
		Collect: func(a Archive, items []mesh.Item[string]) Archive {
			for _, item := range items {
				a.Summaries = append(a.Summaries, item.Value)
			}
			return a
		},
		MaxConcurrency: 200,
		Options:        []mesh.NodeOption{mesh.Distributed()},
	}))
	g.AddEdge(mesh.Start, "summarise")
	g.AddEdge("summarise", mesh.End)
	return err
}

// Each process of this application takes its share of the runs, and of their texts.
func ExampleModule() {
	dsn, address := os.Getenv("DATABASE_URL"), os.Getenv("TEMPORAL_ADDRESS")
	fx.New(
		fxmodule.Module,
		fxmodule.OpenRouter(openrouter.Config{APIKey: os.Getenv("OPENROUTER_API_KEY"), DefaultModel: "openai/gpt-5-mini"}),
		fxmodule.Pipeline[Archive]("archive", declare),
		sqlstore.Module(dsn),
		temporal.Module(temporal.Config{Client: client.Options{HostPort: address}}),
	).Run()
}
