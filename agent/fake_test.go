package agent_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

var errBoom = errors.New("boom")

// script is a model that gives its replies in turn, the last one for ever, at a
// cent each.
type script struct {
	replies  []model.Message
	finish   model.FinishReason
	requests []model.Request
}

func replies(messages ...model.Message) *script { return &script{replies: messages} }

func (s *script) Complete(_ context.Context, req model.Request) (model.Response, error) {
	reply := s.replies[min(len(s.requests), len(s.replies)-1)]
	s.requests = append(s.requests, req)
	return model.Response{Message: reply, Usage: model.Usage{Cost: model.MustUSD("0.01")}, FinishReason: s.finish}, nil
}

func say(text string) model.Message { return model.Assistant(text) }

// call asks for tools, each written as its name, a space and its arguments.
func call(calls ...string) model.Message {
	m := model.Message{Role: model.RoleAssistant}
	for _, c := range calls {
		name, arguments, _ := strings.Cut(c, " ")
		m.Parts = append(m.Parts, model.ToolCall{Name: name, Arguments: arguments})
	}
	return m
}

func build(t *testing.T, chat model.Chat, cfg agent.Config) *agent.Agent {
	t.Helper()
	a, err := agent.New(chat, cfg)
	require.NoError(t, err)
	return a
}

func with(tools ...tool.Tool) agent.Config { return agent.Config{Tools: tools} }

var work = agent.Task{Description: "Work."}

func does[Out any](name string, fn func(context.Context) (Out, error)) tool.Tool {
	return tool.New(name, "", func(ctx context.Context, _ struct{}) (Out, error) { return fn(ctx) })
}

func returns[Out any](name string, out Out, err error) tool.Tool {
	return does(name, func(context.Context) (Out, error) { return out, err })
}

// counter returns a tool named "count", and how often it has run.
func counter() (tool.Tool, *int) {
	n := new(int)
	return does("count", func(context.Context) (int, error) { *n++; return *n, nil }), n
}

// results lists the tool results of a conversation as "status:text".
func results(messages []model.Message) (list []string) {
	for _, m := range messages {
		for _, r := range model.PartsOf[model.ToolResult](m) {
			list = append(list, string(r.Status)+":"+r.Text)
		}
	}
	return list
}

var (
	skipped     = "skipped:" + agent.DefaultPrompts().ToolSkipped
	interrupted = "interrupted:" + agent.DefaultPrompts().ToolInterrupted
)
