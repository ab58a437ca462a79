package agent_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/tool"
)

// modes runs test once with plain calls and once with streamed ones.
func modes(t *testing.T, test func(*testing.T, func(*agent.Agent, agent.Task) (agent.Result, error))) {
	t.Run("plain", func(t *testing.T) {
		test(t, func(a *agent.Agent, task agent.Task) (agent.Result, error) { return a.Run(t.Context(), task) })
	})
	t.Run("streamed", func(t *testing.T) {
		test(t, func(a *agent.Agent, task agent.Task) (res agent.Result, err error) {
			for e, failure := range a.Stream(t.Context(), task) {
				res, _ = agent.ResultOf(e)
				err = failure
			}
			return res, err
		})
	})
}

func TestUsageIsWhatWasBilled(t *testing.T) {
	modes(t, func(t *testing.T, do func(*agent.Agent, agent.Task) (agent.Result, error)) {
		srv := openroutertest.Start(t)
		srv.Script(
			openroutertest.Fail(openroutertest.HTTPError{Status: 429}),
			openroutertest.Call("delegate_to_aide", `{"task":`),
			openroutertest.Call("delegate_to_aide", `{"task":"x"}`),
			openroutertest.Reply{Text: "found", BYOK: true, Cost: model.MustUSD("0.04")},
			openroutertest.Say("no"),
			openroutertest.Reply{Cost: model.MustUSD("0.001"), Fault: openroutertest.ErrorInBody{Status: 400}},
		)
		aide := build(t, srv.Client(), agent.Config{Name: "aide", Model: "example/small"})
		res, err := do(build(t, srv.Client(), agent.Config{Name: "lead", Delegates: []*agent.Agent{aide}}),
			agent.Task{Description: "x", Guardrails: []guardrail.Guardrail{guardrail.Length(5, 0)}, MaxRetries: 1})
		require.ErrorIs(t, err, model.ErrInvalidRequest)
		require.Equal(t, srv.Billed(), res.Usage)
		require.Equal(t, 5, res.Bill.ByAgent()["lead"].ModelCalls)
		require.Equal(t, "0.04", res.Bill.ByAgent()["aide"].Cost.String())
		require.Equal(t, "0.04", res.Bill.ByModel()["example/small"].Cost.String())
	})
}

func TestNoHiddenPrompt(t *testing.T) {
	modes(t, func(t *testing.T, do func(*agent.Agent, agent.Task) (agent.Result, error)) {
		srv := openroutertest.Start(t)
		cited := []model.Citation{{URL: "https://example.com", Title: "Example"}}
		srv.Script(openroutertest.Reply{ToolCalls: []model.ToolCall{{ID: "1", Name: "quiet"}}}, openroutertest.Reply{Text: "ok", Citations: cited})
		res, err := do(build(t, srv.Client(), with(returns("quiet", "", nil))), work)
		require.NoError(t, err)
		require.Equal(t, cited, res.Citations)
		require.JSONEq(t, `[{"role":"user","content":"Work."},
			{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"quiet","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"1","content":""}]`, srv.Requests()[1].Field("messages"))
	})
}

func TestSignaturesGoBackOnce(t *testing.T) {
	modes(t, func(t *testing.T, do func(*agent.Agent, agent.Task) (agent.Result, error)) {
		srv := openroutertest.Start(t)
		thought := openroutertest.Call("t", "{}")
		thought.Reasoning = "Pondering"
		srv.Script(thought, openroutertest.Say("one"), openroutertest.Say("two"))
		a := build(t, srv.Client(), agent.Config{Model: "anthropic/claude-sonnet-4.6", Tools: []tool.Tool{returns("t", "", nil)}})
		res, err := do(a, work)
		require.NoError(t, err)

		saved, err := json.Marshal(res.Messages)
		require.NoError(t, err)
		next := agent.Task{Description: "More.", SessionID: res.SessionID}
		require.NoError(t, json.Unmarshal(saved, &next.Messages))
		_, err = do(a, next)
		require.NoError(t, err)
		for _, req := range srv.Requests()[1:] {
			require.Equal(t, 1, strings.Count(string(req.Body), "Pondering"))
			require.Equal(t, 1, strings.Count(string(req.Body), `"signature"`))
			require.Equal(t, res.SessionID, req.SessionID)
		}
	})
}

func TestEachRunSticksToOneUpstream(t *testing.T) {
	srv := openroutertest.Start(t, openroutertest.WithAlternatingUpstreams())
	a := build(t, srv.Client(), with(returns("t", "", nil)))
	sessions := map[string]int{}
	for range 2 {
		srv.Script(openroutertest.Call("t", ""), openroutertest.Call("t", ""), openroutertest.Say("ok"))
		res, err := a.Run(t.Context(), work)
		require.NoError(t, err)
		sessions[res.SessionID] = 3
	}
	sent := map[string]int{}
	for _, req := range srv.Requests() {
		sent[req.SessionID]++
	}
	require.Len(t, sent, 2)
	require.Equal(t, sessions, sent)
}

func TestContinueAfterCancelDuringATool(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Reply{ToolCalls: call("count", "slow", "count").ToolCalls()}, openroutertest.Say("done"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	count, ran := counter()
	a := build(t, srv.Client(), with(count, does("slow", func(ctx context.Context) (string, error) {
		cancel()
		return "", ctx.Err()
	})))
	res, err := a.Run(ctx, work)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, []string{":1", interrupted, interrupted}, results(res.Messages))
	require.Equal(t, srv.Billed(), res.Usage)

	res, err = a.Run(t.Context(), agent.Task{Messages: res.Messages, SessionID: res.SessionID})
	require.NoError(t, err)
	require.Equal(t, "done", res.Output)
	require.Equal(t, 1, *ran)
}
