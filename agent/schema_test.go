package agent_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
)

func TestATasksSchemaShapesItsAnswer(t *testing.T) {
	type rating struct {
		Score int `json:"score"`
	}
	const open = `{"type":"object","properties":{"score":{"type":"integer"}},"required":["score"]`
	for name, c := range map[string]struct {
		schema      *agent.Schema
		right, want string
		strict      bool
	}{
		"a type":   {agent.SchemaOf[rating](), `{"score":4}`, `{"score":4}`, true},
		"enforced": {agent.ParseSchema([]byte(open + `,"additionalProperties":false}`)), `{"score":4}`, `{"score":4}`, true},
		"open":     {agent.ParseSchema([]byte("\uFEFF" + open + "}")), `{"score":4,"x":1}`, `{"score":4,"x":1}`, false},
		"a list":   {agent.ParseSchema([]byte(`{"type":"array","items":{"type":"integer"}}`)), `{"value":[4]}`, `[4]`, true},
	} {
		t.Run(name, func(t *testing.T) {
			chat := replies(say(`{"score":"high"}`), say(c.right))
			task := agent.Task{Description: "Rate.", Schema: c.schema, MaxRetries: 1}
			res, err := build(t, chat, agent.Config{}).Run(t.Context(), task)
			require.NoError(t, err)
			require.JSONEq(t, c.want, res.Output)
			require.Len(t, chat.requests, 2)
			require.Equal(t, c.strict, chat.requests[0].Format.Strict)

			task.AnswerMode = agent.AnswerByTool
			res, err = build(t, replies(call("submit_answer "+c.right)), agent.Config{}).Run(t.Context(), task)
			require.NoError(t, err)
			require.JSONEq(t, c.want, res.Output)
		})
	}
}

func TestAFaultySchemaCostsNoCall(t *testing.T) {
	for want, s := range map[string]*agent.Schema{
		"not JSON":                agent.ParseSchema([]byte("{")),
		"is invalid":              agent.ParseSchema([]byte(`{"type":"text"}`)),
		"must be a JSON object":   agent.ParseSchema([]byte("true")),
		`"object" at its root`:    agent.ParseSchema([]byte(`{"type":"array","items":{"$ref":"#"}}`)),
		"SchemaOf or ParseSchema": {},
	} {
		_, err := s.JSON()
		require.ErrorContains(t, err, want)
		chat := replies(model.Assistant("{}"))
		_, err = build(t, chat, agent.Config{}).Run(t.Context(), agent.Task{Description: "Rate.", Schema: s})
		require.ErrorContains(t, err, want)
		require.Empty(t, chat.requests)
	}
}
