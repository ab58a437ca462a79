package harness_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
)

func TestPassedReadsExitCodesAndNoProse(t *testing.T) {
	check := func(second int64, code *int, void bool) run.Evidence {
		return run.Evidence{Kind: "check", Subject: "test", ExitCode: code, Void: void, At: time.Unix(second, 0), Fields: map[string]string{"output": "10 failed"}}
	}
	verdict := func(evidence ...run.Evidence) error {
		return harness.Verify(t.Context(), "0 failed", evidence, harness.Passed("check", "test"))
	}
	pass, fail := new(0), new(1)
	require.EqualError(t, verdict(check(1, fail, false)), `verifier "test" is not satisfied: the check "test" ended with exit code 1`)
	require.ErrorContains(t, verdict(check(1, nil, false)), "gave no exit code")
	require.ErrorContains(t, verdict(run.Evidence{Kind: "check", Subject: "lint", ExitCode: pass}), "has not been run")
	require.ErrorContains(t, verdict(check(1, pass, false), check(2, fail, false)), "exit code 1")
	require.ErrorContains(t, verdict(check(1, pass, true)), "must be run again")
	require.ErrorContains(t, verdict(check(1, pass, false), check(2, fail, true)), "must be run again")
	require.NoError(t, verdict(check(1, fail, false), check(2, pass, true), check(3, pass, false)))

	err := harness.Verify(t.Context(), "", nil, harness.Verifier{Name: "v", Verify: func(context.Context, harness.Claim) error { panic("boom") }})
	require.ErrorAs(t, err, new(*run.PanicError))
}
