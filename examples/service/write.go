package main

import (
	"context"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

// WriteNode turns the research into a draft. Nothing else uses its agent, which
// therefore needs no type or registration of its own.
type WriteNode struct{ writer *agent.Agent }

// NewWriteNode returns the second node of the pipeline.
func NewWriteNode(chat model.Chat) (*WriteNode, error) {
	writer, err := agent.New(chat, agent.Config{
		Role:    "Writer",
		Goal:    "Write a short report from the research alone, and keep its sources.",
		Routing: routing.New().DenyDataCollection(),
	})
	return &WriteNode{writer}, err
}

type draft struct {
	Text   string   `json:"text" jsonschema_description:"The report"`
	Doubts []string `json:"doubts" jsonschema_description:"What the research leaves open. Empty if nothing."`
}

// Run fills in the draft, and asks for a review if the writer has doubts.
func (n *WriteNode) Run(ctx context.Context, r Report) (Report, error) {
	d, _, err := agent.RunAs[draft](ctx, n.writer, agent.Task{
		Description: "Topic: " + r.Topic + "\n\nResearch:\n" + r.Research,
		MaxRetries:  2,
	})
	r.Draft, r.NeedsReview = d.Text, len(d.Doubts) > 0
	return r, err
}
