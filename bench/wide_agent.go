package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/tool"
)

// manyTools offers its tools over HTTP. The model calls the last, and then answers.
func manyTools(f *fixture, via way, size int) (operation, error) {
	client, err := meshClient(f, job{Bulky: &bulky{Tools: size}})
	if err != nil {
		return nil, err
	}
	var tools []tool.Tool
	for i := range size - 1 {
		tools = append(tools, pageTool(toolName+strconv.Itoa(i)))
	}
	ask, err := agentVia(f, via, client, agent.Config{Tools: append(tools, pageTool(toolName))})
	return ask.answers(agent.Task{}, 2), err
}

// attachment sends a file with the question, over HTTP.
func attachment(f *fixture, via way, kilobytes int) (operation, error) {
	b := bulky{FileBytes: 1000 * kilobytes}
	client, err := meshClient(f, job{Bulky: &b})
	if err != nil {
		return nil, err
	}
	file := model.File{Name: "manual.pdf", MIME: "application/pdf", Data: b.file()}
	ask, err := agentVia(f, via, client, agent.Config{})
	return ask.answers(agent.Task{Attachments: []model.Part{file}}, 1), err
}

// shortContext, in tokens, is full after a few turns, so that even a tenth of the
// size is compacted many times.
const shortContext = 600

// turns reads a page in each turn. With compaction, the model refuses a history
// that cannot have been compacted.
func turns(cfg agent.Config) waySetup {
	return func(f *fixture, via way, pages int) (operation, error) {
		cfg := cfg
		cfg.Tools, cfg.MaxTurns = []tool.Tool{pageTool(toolName)}, pages+1
		chat, compacts := stepping(reading(pages), 1), cfg.Compact != agent.Compaction{}
		ask, err := agentVia(f, via, model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) {
			if compacts && len(req.Messages) > shortContext/4 {
				return model.Response{}, fmt.Errorf("%d messages were not compacted", len(req.Messages))
			}
			return chat(ctx, req)
		}), cfg)
		return func(ctx context.Context) error {
			res, err := ask(ctx, agent.Task{Description: question})
			return expect(res.Metrics.ToolCalls, pages, expect(res.Output, finalAnswer, err))
		}, err
	}
}

// parallelTools makes all its calls in one turn.
func parallelTools(f *fixture, via way, calls int) (operation, error) {
	ask, err := agentVia(f, via, stepping(reading(calls), calls),
		agent.Config{Tools: []tool.Tool{pageTool(toolName)}, MaxParallelTools: 8})
	return ask.answers(agent.Task{}, 2), err
}

// delegates hands a task to each delegate in turn.
func delegates(f *fixture, via way, size int) (operation, error) {
	cfg := agent.Config{MaxTurns: size + 1}
	var steps []step
	for _, name := range (chain{size}).names() {
		delegate, err := agent.New(answering(name), agent.Config{Name: name})
		if err != nil {
			return nil, err
		}
		cfg.Delegates = append(cfg.Delegates, delegate)
		steps = append(steps, step{"delegate_to_" + name, `{"task":"Say your name."}`, name})
	}
	ask, err := agentVia(f, via, stepping(steps, 1), cfg)
	return ask.answers(agent.Task{}, 2*size+1), err
}

// agentNode counts the model calls of a right answer.
func agentNode(a *agent.Agent) mesh.Node[int] {
	return node.Agent(a, func(int) agent.Task { return agent.Task{Description: question} }, func(n int, res agent.Result) int {
		if res.Output != finalAnswer {
			return n
		}
		return n + res.Usage.ModelCalls
	})
}

func agentNodes(f *fixture, via way, nodes int) (operation, error) {
	a, err := agent.New(answering(finalAnswer), agent.Config{})
	if err != nil {
		return nil, err
	}
	return countingVia(f, via, nodes, repeated(nodes, agentNode(a)))
}

// typedAnswer validates and decodes a long list. It is in a node, which is how a
// typed answer is streamed.
func typedAnswer(f *fixture, via way, size int) (operation, error) {
	type index struct {
		Pages []pageRequest `json:"pages"`
	}
	var want index
	for i := range size {
		want.Pages = append(want.Pages, pageRequest{"manual", i})
	}
	text, err := json.Marshal(want)
	if err != nil {
		return nil, err
	}
	a, err := agent.New(answering(string(text)), agent.Config{})
	if err != nil {
		return nil, err
	}
	task := func(int) agent.Task { return agent.Task{Description: question} }
	return countingVia(f, via, size, repeated(1, node.AgentAs(a, task, func(right int, got index) int {
		for i, page := range got.Pages {
			if page == (pageRequest{"manual", i}) {
				right++
			}
		}
		return right
	})))
}

// guardrails rejects every draft but the last.
func guardrails(f *fixture, via way, drafts int) (operation, error) {
	checked := 0
	picky := guardrail.New("picky", func(context.Context, string) error {
		if checked++; checked%drafts != 0 {
			return guardrail.Reject("Try again.")
		}
		return nil
	})
	ask, err := agentVia(f, via, answering(finalAnswer), agent.Config{})
	return ask.answers(agent.Task{
		Guardrails: []guardrail.Guardrail{guardrail.NotEmpty(), guardrail.Length(1, 100), picky}, MaxRetries: drafts - 1,
	}, drafts), err
}

// conversation takes that many turns of a new conversation, and deletes it. It is
// trimmed, since otherwise each turn must read all that came before.
func conversation(f *fixture, via way, size int) (operation, error) {
	store, err := unsyncedStore(f)
	if err != nil {
		return nil, err
	}
	talk := agent.Conversation{Store: store, ID: "talk"}
	ask, err := agentVia(f, via, answering(finalAnswer), agent.Config{Compact: agent.Trim(shortContext)})
	turn := ask.answers(agent.Task{Conversation: talk}, 1)
	return func(ctx context.Context) error {
		for range size {
			if err := turn(ctx); err != nil {
				return err
			}
		}
		messages, err := talk.Messages(ctx)
		if err := expect(len(messages), 2*size, err); err != nil {
			return err
		}
		return talk.Delete(ctx)
	}, err
}
