package agent_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// tester returns a tool named "test" that ends with the exit codes in turn.
func tester(codes ...int) tool.Tool {
	return tool.New("test", "", func(context.Context, struct{}) (tool.Result, error) {
		code := codes[0]
		codes = codes[1:]
		return tool.Result{Text: fmt.Sprint(10*code, " failed"), Evidence: []run.Evidence{{Kind: "check", Subject: "test", ExitCode: &code}}}, nil
	}, tool.WithEffects(tool.Read))
}

func verified(retries int) agent.Task {
	return agent.Task{Description: "Fix it.", Verifiers: []harness.Verifier{harness.Passed("check", "test")}, MaxRetries: retries}
}

func TestVerifierRefusesTenFailed(t *testing.T) {
	res, err := build(t, replies(call("test"), say("0 failed")), with(tester(1))).Run(t.Context(), verified(0))
	var refusal *harness.VerificationError
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, `the check "test" ended with exit code 1`, refusal.Reason)
	require.Equal(t, []string{":10 failed"}, results(res.Messages))
	require.Empty(t, res.Output)
	require.Len(t, res.Evidence, 1)
}

func TestChangeAfterACheckCostsARetry(t *testing.T) {
	edit, _ := counter()
	chat := replies(call("test", "count"), say("Fixed."), call("test"), say("Fixed and checked."))
	res, err := build(t, chat, with(tester(0, 0), edit)).Run(t.Context(), verified(1))
	require.NoError(t, err)
	require.Equal(t, "Fixed and checked.", res.Output)
	require.Contains(t, res.Messages[5].Text(), `something has changed since the check "test"`)
	require.Equal(t, []bool{true, false}, []bool{res.Evidence[0].Void, res.Evidence[1].Void})
}

func TestDelegatesEvidenceCounts(t *testing.T) {
	helper := build(t, replies(call("test"), say("Checked.")), agent.Config{Name: "helper", Tools: []tool.Tool{tester(0)}})
	lead := build(t, replies(call(`delegate_to_helper {"task":"Check."}`), say("Done.")), agent.Config{Name: "lead", Delegates: []*agent.Agent{helper}})
	res, err := lead.Run(t.Context(), verified(0))
	require.NoError(t, err)
	require.Equal(t, "lead/delegate_to_helper/helper/test", res.Evidence[0].Path)
}

func TestGivingUp(t *testing.T) {
	count, n := counter()
	cfg := agent.Config{Name: "helper", Tools: []tool.Tool{count}, CanGiveUp: true}
	quitter := build(t, replies(call("count", `cannot_complete {"reason":"no access"}`)), cfg)
	res, err := quitter.Run(harness.WithPolicy(t.Context(), harness.Policy{Tools: []string{"count"}}), verified(3))
	var gaveUp *agent.CannotCompleteError
	require.ErrorAs(t, err, &gaveUp)
	require.Equal(t, "no access", gaveUp.Reason)
	require.Equal(t, []string{skipped, ":Received."}, results(res.Messages))
	require.Zero(t, *n)

	lead := build(t, replies(call(`delegate_to_helper {"task":"Try."}`), say("Sorry.")), agent.Config{Delegates: []*agent.Agent{quitter}})
	res, err = lead.Run(t.Context(), work)
	require.NoError(t, err)
	require.Equal(t, []string{`failed:Error: agent "helper": cannot complete the task: no access`}, results(res.Messages))

	res, err = build(t, replies(call("cannot_complete"), say("Done.")), agent.Config{}).Run(t.Context(), work)
	require.NoError(t, err)
	require.Contains(t, results(res.Messages)[0], "there is no tool")
}
