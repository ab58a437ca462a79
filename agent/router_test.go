package agent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/tool"
)

func TestEscalate(t *testing.T) {
	thought := model.Assistant("", model.Reasoning{Text: "hm", Details: `[{"signature":"s"}]`}, model.ToolCall{Name: "count"})
	chat := replies(thought, say(""), say(""), say(""), say("Done."))
	count, _ := counter()
	a := build(t, chat, agent.Config{Model: "small", Tools: []tool.Tool{count}, Routers: []agent.Router{agent.Escalate("medium", "large")}})
	_, err := a.Run(t.Context(), agent.Task{Description: "Work.", Guardrails: []guardrail.Guardrail{guardrail.NotEmpty()}, MaxRetries: 3})
	require.NoError(t, err)
	var chosen []string
	for _, req := range chat.requests {
		chosen = append(chosen, req.Model)
	}
	require.Equal(t, []string{"small", "small", "medium", "large", "large"}, chosen)
	require.Equal(t, thought.Parts[0], chat.requests[1].Messages[1].Parts[0])
	require.Equal(t, model.Reasoning{Text: "hm"}, chat.requests[2].Messages[1].Parts[0])
}

func TestCheapestPicksAnAbleModel(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Handle(func(req openroutertest.Request) openroutertest.Reply { return openroutertest.Say(req.Model) })
	cfg := agent.Config{Routers: []agent.Router{agent.Cheapest(catalog.Query{})}}
	count, _ := counter()
	tools := []tool.Tool{count}
	for _, c := range []struct {
		task agent.Task
		want string
	}{
		{work, "example/no-tools"},
		{agent.Task{Description: "Work.", Tools: tools}, "example/small"},
		{agent.Task{Description: "Work.", Tools: tools, Options: model.Options{MaxTokens: 5000}}, "openai/gpt-5-mini"},
		{agent.Task{Description: strings.Repeat("long ", 10_000), Tools: tools}, "openai/gpt-5-mini"},
		{agent.Task{Attachments: []model.Part{model.Image{MIME: "image/png", Data: []byte{1}}}}, "openai/gpt-5-mini"},
	} {
		res, err := build(t, srv.Client(), cfg).Run(t.Context(), c.task)
		require.NoError(t, err)
		require.Equal(t, c.want, res.Output)
	}
	_, err := build(t, replies(say("")), cfg).Run(t.Context(), work)
	require.ErrorContains(t, err, "catalog.NewContext")
}
