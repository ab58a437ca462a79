package main

import (
	"context"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/tool"
)

// Wiring needs a model and a Ledger. With a store beside it, the pipeline is durable.
var Wiring = fx.Options(
	fxmodule.Module,
	fxmodule.Tool(NewRefund),
	fxmodule.Agent(NewSorter, NewClerk),
	fxmodule.Pipeline[Ticket]("triage", declare),
)

// Ticket is the state of a run.
type Ticket struct{ Text, Category, Outcome string }

type sorting struct {
	Category string `json:"category" jsonschema:"enum=refund,enum=technical,enum=general"`
}

func declare(g *mesh.Graph[Ticket], sorter Sorter, clerk Clerk) {
	task := func(t Ticket) agent.Task { return agent.Task{Description: t.Text, MaxRetries: 1} }
	g.AddNode("sort", node.AgentAs(sorter.Agent, task, func(t Ticket, s sorting) Ticket {
		t.Category = s.Category
		return t
	}))
	g.AddNode("refund", node.Agent(clerk, task, func(t Ticket, res agent.Result) Ticket {
		t.Outcome = res.Output
		return t
	}))
	g.AddFunc("leave", func(_ context.Context, t Ticket) (Ticket, error) {
		t.Outcome = "Left for the " + t.Category + " team."
		return t, nil
	})
	g.AddEdge(mesh.Start, "sort")
	g.AddConditionalEdge("sort", func(t Ticket) string {
		if t.Category == "refund" {
			return "refund"
		}
		return "leave"
	}, "refund", "leave")
	g.AddEdge("refund", mesh.End)
	g.AddEdge("leave", mesh.End)
}

// Sorter says what a ticket is about.
type Sorter struct{ *agent.Agent }

// NewSorter returns the agent, which has no tools.
func NewSorter(chat model.Chat) (Sorter, error) {
	a, err := agent.New(chat, agent.Config{Role: "Sorter", Goal: "Say which category a support ticket belongs to."})
	return Sorter{a}, err
}

// Clerk refunds orders.
type Clerk struct{ *agent.Agent }

// NewClerk returns the agent. It knows nothing of approvals: those are the policy's.
func NewClerk(chat model.Chat, refund Refund) (Clerk, error) {
	a, err := agent.New(chat, agent.Config{
		Role:  "Clerk",
		Goal:  "Refund the order that a ticket names, and tell the customer briefly what came of it.",
		Tools: []tool.Tool{refund},
	})
	return Clerk{a}, err
}
