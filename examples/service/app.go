package main

import (
	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/openrouter"
)

// Report is the state that flows through the pipeline.
type Report struct {
	Topic, Research, Draft string
	NeedsReview            bool
}

// App wires everything from the tool to the handler.
func App(cfg openrouter.Config) fx.Option {
	return fx.Options(
		fxmodule.Module,
		fxmodule.OpenRouter(cfg),
		fx.Provide(NewIndex),
		fxmodule.Tool(NewSearch),
		fxmodule.Agent(NewResearcher),
		fxmodule.Node(NewResearchNode, NewWriteNode, NewReviewNode),

		// Every parameter after the graph is injected.
		fxmodule.Pipeline[Report]("research", func(g *mesh.Graph[Report], r *ResearchNode, w *WriteNode, v *ReviewNode) {
			g.AddNode("research", r)
			g.AddNode("write", w)
			g.AddNode("review", v)
			g.AddEdge(mesh.Start, "research")
			g.AddEdge("research", "write")
			g.AddConditionalEdge("write", func(r Report) string {
				if r.NeedsReview {
					return "review"
				}
				return mesh.End
			}, "review", mesh.End)
			g.AddEdge("review", mesh.End)
		}),

		fx.Provide(fx.Annotate(NewHandler, fx.ParamTags(`name:"research"`))),
	)
}
