package main

import (
	"fmt"
	"strings"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/node"
)

// Report is the state that flows through the pipeline.
type Report struct {
	Question string
	Notes    string
	Draft
}

// Draft is the writer's answer. The model is held to a schema drawn from it.
type Draft struct {
	Text   string   `json:"text" jsonschema_description:"The report, with a [file:line] source for each claim"`
	Doubts []string `json:"doubts" jsonschema_description:"What the question asks that the notes leave open or contradict. Empty if nothing."`
}

// Wiring needs a model and a *library.Index, and provides the pipeline.
var Wiring = fx.Options(
	fxmodule.Module,
	fxmodule.Tool(NewSearch),
	fxmodule.Agent(NewResearcher, NewWriter, NewReviewer),
	fxmodule.Pipeline[Report]("research", declare),
)

// declare draws the graph. Every parameter after the first is injected.
func declare(g *mesh.Graph[Report], researcher Researcher, writer Writer, reviewer Reviewer) {
	g.AddNode("research", node.Agent(researcher, researchTask, keepNotes))
	g.AddNode("write", node.AgentAs(writer.Agent, writeTask, keepDraft))
	g.AddNode("review", node.Agent(reviewer, reviewTask, keepRevision))

	g.AddEdge(mesh.Start, "research")
	g.AddEdge("research", "write")
	g.AddConditionalEdge("write", func(r Report) string {
		if len(r.Doubts) > 0 {
			return "review"
		}
		return mesh.End
	}, "review", mesh.End)
	g.AddEdge("review", mesh.End)
}

func researchTask(r Report) agent.Task {
	return agent.Task{
		Description:    "Research: " + r.Question,
		ExpectedOutput: "The passages that matter, quoted, each with its source as [file:line]. If there are none, say so.",
		Guardrails:     []guardrail.Guardrail{guardrail.NotEmpty()},
		MaxRetries:     2,
	}
}

func keepNotes(r Report, res agent.Result) Report {
	r.Notes = res.Output
	return r
}

func writeTask(r Report) agent.Task {
	return agent.Task{
		Description:    fmt.Sprintf("Question: %s\n\nNotes:\n%s", r.Question, r.Notes),
		ExpectedOutput: "A short report in the language of the question, and your doubts about it.",
		MaxRetries:     2,
	}
}

func keepDraft(r Report, draft Draft) Report {
	r.Draft = draft
	return r
}

func reviewTask(r Report) agent.Task {
	return agent.Task{
		Description: fmt.Sprintf("Question: %s\n\nDraft:\n%s\n\nThe writer's doubts:\n- %s",
			r.Question, r.Text, strings.Join(r.Doubts, "\n- ")),
		ExpectedOutput: "The whole report, corrected, with its [file:line] sources. It ends with what remains open, if anything.",
		Guardrails:     []guardrail.Guardrail{guardrail.NotEmpty()},
		MaxRetries:     2,
	}
}

func keepRevision(r Report, res agent.Result) Report {
	r.Text = res.Output
	return r
}
