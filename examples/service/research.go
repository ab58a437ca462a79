package main

import (
	"context"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/tool"
)

// Researcher is the agent that gathers sources.
type Researcher struct{ *agent.Agent }

// NewResearcher gives the researcher its persona, its model and its tool.
func NewResearcher(chat model.Chat, search Search) (Researcher, error) {
	a, err := agent.New(chat, agent.Config{
		Role:      "Researcher",
		Goal:      "Find reliable information.",
		Backstory: "You check every source.",
		Model:     "anthropic/claude-sonnet-4.6",
		Tools:     []tool.Tool{search},
		Routing:   routing.New().PreferLowLatency().DenyDataCollection(),
	})
	return Researcher{a}, err
}

// ResearchNode puts the researcher to work on a report.
type ResearchNode struct{ researcher Researcher }

// NewResearchNode returns the first node of the pipeline.
func NewResearchNode(researcher Researcher) *ResearchNode { return &ResearchNode{researcher} }

// Run fills in the research.
func (n *ResearchNode) Run(ctx context.Context, r Report) (Report, error) {
	res, err := n.researcher.Run(ctx, agent.Task{
		Description:    "Research: " + r.Topic,
		ExpectedOutput: "A summary with its sources.",
		Guardrails:     []guardrail.Guardrail{guardrail.NotEmpty()},
		MaxRetries:     2,
	})
	r.Research = res.Output
	return r, err
}
