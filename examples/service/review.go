package main

import (
	"context"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/tool"
)

// ReviewNode checks a draft against the library.
type ReviewNode struct{ reviewer *agent.Agent }

// NewReviewNode returns the node that runs only for a draft that needs it.
func NewReviewNode(chat model.Chat, search Search) (*ReviewNode, error) {
	reviewer, err := agent.New(chat, agent.Config{
		Role:    "Reviewer",
		Goal:    "Search for what a draft leaves open, and strike what no source supports.",
		Tools:   []tool.Tool{search},
		Routing: routing.New().DenyDataCollection(),
	})
	return &ReviewNode{reviewer}, err
}

// Run replaces the draft with a corrected one.
func (n *ReviewNode) Run(ctx context.Context, r Report) (Report, error) {
	res, err := n.reviewer.Run(ctx, agent.Task{
		Description:    "Topic: " + r.Topic + "\n\nDraft:\n" + r.Draft,
		ExpectedOutput: "The whole report, corrected, with its sources.",
		Guardrails:     []guardrail.Guardrail{guardrail.NotEmpty()},
		MaxRetries:     2,
	})
	r.Draft = res.Output
	return r, err
}
