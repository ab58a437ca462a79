package agent_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

func TestRejectionsUseTheRetries(t *testing.T) {
	task := agent.Task{Description: "x", Guardrails: []guardrail.Guardrail{guardrail.NotEmpty(), guardrail.Length(3, 0)}, MaxRetries: 2}
	chat := replies(say(""), say("a"), say("abc"))
	res, err := build(t, chat, agent.Config{MaxTurns: 1}).Run(t.Context(), task)
	require.NoError(t, err, "MaxTurns counts for each attempt")
	require.Equal(t, "abc", res.Output)
	require.Contains(t, chat.requests[1].Messages[2].Text(), "the answer is empty")

	for retries := range 3 {
		task.MaxRetries = retries
		res, err = build(t, replies(say("ab")), agent.Config{}).Run(t.Context(), task)
		var violation *guardrail.ViolationError
		require.ErrorAs(t, err, &violation)
		require.Equal(t, guardrail.ViolationError{
			Guardrail: "length", Reason: "the answer has 2 characters, and must have at least 3", Output: "ab", Attempts: retries + 1,
		}, *violation)
		require.Equal(t, retries+1, res.Usage.ModelCalls)
		require.Empty(t, res.Output)
	}
}

func TestBrokenGuardrailIsNotRetried(t *testing.T) {
	judge := build(t, replies(say("")), agent.Config{Name: "judge"})
	for want, check := range map[string]func(context.Context, string) error{
		`guardrail "g": boom`: func(context.Context, string) error { return errBoom },
		"panic: boom":         func(context.Context, string) error { panic("boom") },
		`agent "judge"`: func(ctx context.Context, output string) error {
			_, err := judge.Run(ctx, agent.Task{Description: output, Guardrails: []guardrail.Guardrail{guardrail.NotEmpty()}})
			return err
		},
	} {
		chat := replies(say("a"))
		_, err := build(t, chat, agent.Config{}).Run(t.Context(),
			agent.Task{Description: "x", Guardrails: []guardrail.Guardrail{guardrail.New("g", check)}, MaxRetries: 3})
		require.ErrorContains(t, err, want)
		require.Len(t, chat.requests, 1)
	}
}

func TestTurnLimit(t *testing.T) {
	count, _ := counter()
	res, err := build(t, replies(call("count")), agent.Config{Tools: []tool.Tool{count}, MaxTurns: 3}).Run(t.Context(), work)
	var limit *agent.TurnLimitError
	require.ErrorAs(t, err, &limit)
	require.Equal(t, agent.TurnLimitError{Turns: 3, Messages: res.Messages, Usage: res.Usage}, *limit)
	require.Equal(t, []string{":1", ":2", ":3"}, results(limit.Messages))
	require.Equal(t, "0.03", limit.Usage.Cost.String())

	res, err = build(t, replies(call("count")), with(count)).Run(t.Context(), work)
	require.ErrorAs(t, err, &limit)
	require.Equal(t, 25, res.Usage.ModelCalls)
}

func TestNoToolOfACutTurnRuns(t *testing.T) {
	for _, reason := range []model.FinishReason{model.FinishLength, model.FinishContentFilter, model.FinishError} {
		count, ran := counter()
		chat := &script{replies: []model.Message{model.Assistant("Let me", call("count {}").Parts...)}, finish: reason}
		res, err := build(t, chat, with(count)).Run(t.Context(), work)
		var incomplete *agent.IncompleteError
		require.ErrorAs(t, err, &incomplete)
		require.Equal(t, agent.IncompleteError{Reason: reason, Partial: "Let me"}, *incomplete)
		require.Zero(t, *ran)
		require.Equal(t, []model.Message{model.User("Work."), say("Let me")}, res.Messages)
		require.Equal(t, "0.01", res.Usage.Cost.String())
	}
}

func TestRefusalIsAnError(t *testing.T) {
	chat := model.ChatFunc(func(context.Context, model.Request) (model.Response, error) {
		return model.Response{Refusal: "No."}, nil
	})
	_, err := build(t, chat, agent.Config{}).Run(t.Context(), work)
	require.ErrorContains(t, err, "declined to answer: No.")
}
