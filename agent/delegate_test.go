package agent_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/tool"
)

func TestDelegateSeesOnlyItsTask(t *testing.T) {
	inner, outer := replies(say("yes")), replies(call(`delegate_to_fact_checker_2 {"task":"True?"}`), say("done"))
	namesake := build(t, replies(say("no")), agent.Config{Name: "Fact checker"})
	checker := build(t, inner, agent.Config{Name: "Fact Checker!", Routing: routing.New().AllowDataCollection()})
	res, err := build(t, outer, agent.Config{
		Role: "Editor", Delegates: []*agent.Agent{namesake, checker}, Routing: routing.New().DenyDataCollection().PreferLowCost(),
	}).Run(t.Context(), agent.Task{Description: "x", Routing: routing.New().AllowDataCollection().Ignore("alpha")})
	require.NoError(t, err)
	require.Equal(t, []string{":yes"}, results(res.Messages))
	require.Equal(t, []model.Message{model.User("True?")}, inner.requests[0].Messages)
	route, err := json.Marshal(inner.requests[0].Routing)
	require.NoError(t, err)
	require.JSONEq(t, `{"data_collection":"deny","ignore":["alpha"]}`, string(route))
	require.NotEqual(t, res.SessionID, inner.requests[0].SessionID)
}

func TestDelegateFailures(t *testing.T) {
	lead := func(cfg agent.Config) *agent.Agent {
		cfg.Name, cfg.MaxTurns = "aide", 1
		return build(t, replies(call(`delegate_to_aide {"task":"x"}`), say("done")),
			agent.Config{Delegates: []*agent.Agent{build(t, replies(call("t")), cfg)}})
	}
	res, err := lead(with(returns("t", "", nil))).Run(t.Context(), work)
	require.NoError(t, err)
	require.Contains(t, results(res.Messages)[0], `failed:Error: agent "aide": no answer after 1 turns`)
	require.Equal(t, "0.03", res.Usage.Cost.String())

	res, err = lead(with(returns("t", "", tool.Abort(errBoom)))).Run(t.Context(), work)
	require.ErrorIs(t, err, errBoom)
	require.Equal(t, "0.02", res.Usage.Cost.String())
}
