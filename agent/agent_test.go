package agent_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

func TestPersonaAndTask(t *testing.T) {
	chat := replies(call("extra"), say("done"))
	a := build(t, chat, agent.Config{
		Role: "Writer", Goal: "Be clear.", Backstory: "You edit.", Instructions: "No lists.", Model: "a/b",
		Options: model.Options{MaxTokens: 9, Temperature: new(1.0)}, Tools: []tool.Tool{returns("own", "", nil)},
	})
	image := model.Image{MIME: "image/png", Data: []byte{1}}
	res, err := a.Run(t.Context(), agent.Task{
		Description: "Describe it.", ExpectedOutput: "A line.", Attachments: []model.Part{image},
		Messages: []model.Message{model.User("Hi."), say("Hello.")}, Tools: []tool.Tool{returns("extra", "x", nil)},
		ToolChoice: model.ToolChoice{Name: "extra"}, Model: "c/d", Options: model.Options{Temperature: new(0.0)},
	})
	require.NoError(t, err)
	require.Equal(t, "done", res.Output)
	require.Equal(t, "Writer", a.Name())
	first := chat.requests[0]
	require.Equal(t, []model.Message{
		model.System("Your role: Writer\n\nYour goal: Be clear.\n\nYou edit.\n\nNo lists."),
		model.User("Hi."), say("Hello."), model.User("Describe it.\n\nExpected output: A line.", image),
	}, first.Messages)
	require.Equal(t, first.Messages[1:], res.Messages[:3])
	require.Equal(t, "c/d", first.Model)
	require.Equal(t, model.Options{MaxTokens: 9, Temperature: new(0.0)}, first.Options)
	require.Len(t, first.Tools, 2)
	require.Equal(t, "extra", first.ToolChoice.Name)
	require.Zero(t, chat.requests[1].ToolChoice)

	_, err = a.Run(t.Context(), work)
	require.NoError(t, err)
	require.Len(t, chat.requests[2].Tools, 1, "a task's tools do not stay")
}

func TestEveryPromptCanBeReplaced(t *testing.T) {
	chat := replies(call("nope", `fail {"x":1}`, "fail"), call("fail"), say(""), say("ok"))
	a := build(t, chat, agent.Config{Role: "R", Tools: []tool.Tool{returns("fail", "", errBoom)}, Prompts: agent.Prompts{
		System:           func(agent.Config) string { return "1" },
		Task:             func(string, string) string { return "2" },
		UnknownTool:      func(string, []string) string { return "3" },
		InvalidArguments: func(error) string { return "4" },
		ToolSkipped:      "5",
		ToolFailed:       func(error) string { return "6" },
		Rejected:         func(*guardrail.ViolationError) string { return "7" },
	}})
	_, err := a.Run(t.Context(), agent.Task{Description: "x", Guardrails: []guardrail.Guardrail{guardrail.NotEmpty()}, MaxRetries: 1})
	require.NoError(t, err)
	var seen strings.Builder
	for _, m := range chat.requests[3].Messages {
		seen.WriteString(m.Text())
	}
	require.Equal(t, "1234567", seen.String())
}

func TestFaultsComeBeforeAnySpending(t *testing.T) {
	chat, one := replies(say("")), returns("one", "", nil)
	for reason, cfg := range map[string]agent.Config{
		`two tools are named "one"`: with(one, one), "tool 0 is nil": with(struct{ tool.Tool }{}),
		"1 to 64": with(returns("a b", "", nil)), "negative": {MaxTurns: -1}, "delegate is nil": {Delegates: []*agent.Agent{nil}},
	} {
		_, err := agent.New(chat, cfg)
		require.ErrorContains(t, err, reason)
	}
	_, err := agent.New(nil, agent.Config{Role: "R"})
	require.EqualError(t, err, `agent "R": the model.Chat is nil`)

	for reason, task := range map[string]agent.Task{
		"is empty": {}, "negative": {Description: "x", MaxRetries: -1},
		"guardrail of the task is nil": {Description: "x", Guardrails: []guardrail.Guardrail{nil}},
		"two tools":                    {Description: "x", Tools: []tool.Tool{one}},
	} {
		_, err := build(t, chat, with(one)).Run(t.Context(), task)
		require.ErrorContains(t, err, reason)
	}
	require.Empty(t, chat.requests)
}

func TestConcurrentRunsStayApart(t *testing.T) {
	chat := model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
		last := req.Messages[len(req.Messages)-1]
		reply := say(last.Text())
		if last.Role == model.RoleUser {
			reply = call("own", "mine")
		}
		return model.Response{Message: reply, Usage: model.Usage{Cost: model.MustUSD("0.01")}}, nil
	})
	a := build(t, chat, agent.Config{Role: "R", Tools: []tool.Tool{returns("own", "", nil)}, MaxParallelTools: 2})
	shared := append(make([]model.Message, 0, 16), model.User("Go."))
	got, errs := make([]agent.Result, 32), make([]error, 32)
	var group sync.WaitGroup
	for i := range got {
		group.Go(func() {
			got[i], errs[i] = a.Run(t.Context(), agent.Task{Messages: shared, Tools: []tool.Tool{returns("mine", i, nil)}})
		})
	}
	group.Wait()
	require.NoError(t, errors.Join(errs...))
	for i, res := range got {
		require.Equal(t, strconv.Itoa(i), res.Output)
		require.Equal(t, "0.02", res.Usage.Cost.String())
	}
}
