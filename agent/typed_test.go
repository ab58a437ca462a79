package agent_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

type place struct {
	City string `json:"city"`
	Zip  string `json:"zip,omitempty"`
}

func TestInvalidAnswersShareTheRetries(t *testing.T) {
	var seen []string
	noRome := guardrail.New("no_rome", func(_ context.Context, output string) error {
		if seen = append(seen, output); strings.Contains(output, "Rome") {
			return guardrail.Reject("not Rome")
		}
		return nil
	})
	answers := []model.Message{say("```json\n{}\n```"), say(`{"city":"Rome","zip":"1"}`), say(`{"city":"Oslo"}`)}
	task := agent.Task{Description: "x", Guardrails: []guardrail.Guardrail{noRome}, MaxRetries: 2}
	got, res, err := agent.RunAs[place](t.Context(), build(t, replies(answers...), agent.Config{}), task)
	require.NoError(t, err)
	require.Equal(t, place{City: "Oslo"}, got, "nothing of the rejected answer stays")
	require.Equal(t, []string{`{"city":"Rome","zip":"1"}`, res.Output}, seen)
	require.Contains(t, res.Messages[2].Text(), "not valid JSON")

	for retries, name := range []string{"answer_schema", "no_rome"} {
		task.MaxRetries = retries
		got, _, err = agent.RunAs[place](t.Context(), build(t, replies(answers...), agent.Config{}), task)
		var violation *guardrail.ViolationError
		require.ErrorAs(t, err, &violation)
		require.Equal(t, name, violation.Guardrail)
		require.Zero(t, got)
	}
}

func TestAnswerByTool(t *testing.T) {
	chat := replies(say(`{"value":[1]}`), call("fail", `submit_answer {"value":"x"}`),
		call("fail", `submit_answer {"value":[2]}`), call(`submit_answer {"value":[3]}`))
	got, res, err := agent.RunAs[[]int](t.Context(), build(t, chat, with(returns("fail", "", errBoom))),
		agent.Task{Description: "x", AnswerMode: agent.AnswerByTool, MaxRetries: 2})
	require.NoError(t, err)
	require.Equal(t, []int{3}, got)
	require.Equal(t, "[3]", res.Output)
	require.Equal(t, []string{
		skipped, "invalid:Error: invalid arguments: at /value: got string, want array",
		"failed:Error: boom", skipped, ":Received.",
	}, results(res.Messages))
	require.Nil(t, chat.requests[0].Format)
	require.Equal(t, "submit_answer", chat.requests[0].Tools[1].Name)
}

func TestRunAsFaultsComeBeforeAnySpending(t *testing.T) {
	chat, task := replies(say("")), agent.Task{Description: "x", AnswerMode: agent.AnswerByTool}
	_, _, err := agent.RunAs[chan int](t.Context(), build(t, chat, agent.Config{}), task)
	require.ErrorContains(t, err, "no JSON Schema")
	_, _, err = agent.RunAs[int](t.Context(), build(t, chat, with(returns("submit_answer", "", nil))), task)
	require.ErrorContains(t, err, "rename one")
	_, _, err = agent.RunAs[int](t.Context(), build(t, chat, agent.Config{Prompts: agent.Prompts{AnswerTool: "my answer"}}), task)
	require.ErrorContains(t, err, "1 to 64")
	require.Empty(t, chat.requests)
}

func TestStrictFormIsAccepted(t *testing.T) {
	type trip struct {
		Stops []place   `json:"stops"`
		Next  *trip     `json:"next,omitempty" jsonschema:"description=What follows, if anything"`
		When  time.Time `json:"when,omitzero"`
	}
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Say(`{"stops":[{"city":"Oslo","zip":null}],"next":null,"when":null}`), openroutertest.Say(`{"a":1}`))
	a := build(t, srv.Client(), agent.Config{})
	got, _, err := agent.RunAs[trip](t.Context(), a, work)
	require.NoError(t, err)
	require.Equal(t, trip{Stops: []place{{City: "Oslo"}}}, got)
	require.True(t, srv.Requests()[0].Format.Strict)

	counts, _, err := agent.RunAs[map[string]int](t.Context(), a, work)
	require.NoError(t, err)
	require.Equal(t, map[string]int{"a": 1}, counts)
	require.False(t, srv.Requests()[1].Format.Strict)
}
