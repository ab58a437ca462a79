package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool"
)

// Request is what a run starts from. The inspector draws its form from the tags.
type Request struct {
	Order   string `json:"order" jsonschema:"title=Order,enum=1042,enum=1043,enum=1044,default=1042"`
	Message string `json:"message" jsonschema:"title=What the customer writes,minLength=1,default=My kettle arrived with a cracked lid. I would like my money back."`
}

// Ticket is the state of a run.
type Ticket struct {
	Request
	Topic   string `json:"topic,omitempty"`
	Facts   string `json:"facts,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Verdict string `json:"verdict,omitempty"`
	Refund  string `json:"refund,omitempty"`
	Reply   string `json:"reply,omitempty"`
}

type triage struct {
	Topic string `json:"topic" jsonschema:"enum=damaged,enum=late,enum=other"`
}

type verdict struct {
	Verdict string `json:"verdict" jsonschema:"enum=refund,enum=explain"`
}

func newDesk(chat model.Chat, store run.Store, s shop) (serve.Endpoint, error) {
	const quick, careful = "openai/gpt-5-mini", "anthropic/claude-sonnet-4.6"
	var faults error
	hire := func(role, modelID, goal string, tools ...tool.Tool) *agent.Agent {
		a, err := agent.New(chat, agent.Config{Role: role, Goal: goal, Model: modelID, Tools: tools})
		faults = errors.Join(faults, err)
		return a
	}
	sorter := hire("Sorter", quick, "Say what a support ticket is about.")
	tracker := hire("Tracker", quick, "Find out what was ordered, and what became of the parcel.", s.orderTool(), s.parcelTool())
	librarian := hire("Librarian", quick, "Quote the rule of the shop that applies.", s.policyTool())
	judge := hire("Judge", careful, "Decide by the facts and the rule whether a refund is due.")
	clerk := hire("Clerk", careful, "Refund the order, and say what came of that.", s.refundTool())
	writer := hire("Writer", careful, "Answer the customer briefly and kindly. Promise nothing that has not been done.")
	if faults != nil {
		return serve.Endpoint{}, faults
	}

	g := mesh.NewGraph[Ticket]()
	g.AddNode("triage", node.AgentAs(sorter, brief, func(t Ticket, a triage) Ticket { t.Topic = a.Topic; return t }))
	g.AddNode("track order", node.Agent(tracker, brief, func(t Ticket, a agent.Result) Ticket { t.Facts = a.Output; return t }))
	g.AddNode("find policy", node.Agent(librarian, brief, func(t Ticket, a agent.Result) Ticket { t.Rule = a.Output; return t }))
	g.AddNode("decide", node.AgentAs(judge, brief, func(t Ticket, a verdict) Ticket { t.Verdict = a.Verdict; return t }))
	g.AddNode("refund", node.Agent(clerk, brief, func(t Ticket, a agent.Result) Ticket { t.Refund = a.Output; return t }))
	g.AddNode("reply", node.Agent(writer, brief, func(t Ticket, a agent.Result) Ticket { t.Reply = a.Output; return t }))
	g.AddEdge(mesh.Start, "triage")
	g.AddFork("triage", "track order", "find policy")
	g.AddEdge("track order", "decide")
	g.AddEdge("find policy", "decide")
	g.AddConditionalEdge("decide", func(t Ticket) string {
		if t.Verdict == "refund" {
			return "refund"
		}
		return "reply"
	}, "refund", "reply")
	g.AddEdge("refund", "reply")
	g.AddEdge("reply", mesh.End)
	p, err := g.Compile("support", mesh.WithStore(store))
	if err != nil {
		return serve.Endpoint{}, err
	}
	desk := serve.PipelineAs(p, func(r Request) Ticket { return Ticket{Request: r} }, func(t Ticket) string { return t.Reply })
	desk.Description = "Looks into a ticket, refunds the order if that is due, and answers."
	return desk, nil
}

// brief tells an agent all that is known so far.
func brief(t Ticket) agent.Task {
	lines := []string{fmt.Sprintf("Order: %s\nMessage: %q", t.Order, t.Message)}
	for _, known := range [][2]string{{"Topic", t.Topic}, {"Facts", t.Facts}, {"Rule", t.Rule}, {"Refund", t.Refund}} {
		if known[1] != "" {
			lines = append(lines, known[0]+": "+known[1])
		}
	}
	return agent.Task{Description: strings.Join(lines, "\n"), MaxRetries: 1}
}
