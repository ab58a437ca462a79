package temporal

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/agentmesh/agentmesh/mesh"
)

// simulate runs a run's workflow on the SDK's own clock, and returns when each advance came.
func simulate(advance func(n int) (time.Duration, error), wakes ...time.Duration) (at []time.Duration, err error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(errorsOnly{log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	env := suite.NewTestWorkflowEnvironment()
	began := env.Now()
	env.RegisterActivityWithOptions(func(context.Context, job) (time.Duration, error) {
		at = append(at, env.Now().Sub(began).Round(time.Hour))
		return advance(len(at))
	}, activity.RegisterOptions{Name: activityName})
	env.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: runWorkflowName})
	for _, after := range wakes {
		env.RegisterDelayedCallback(func() { env.SignalWorkflow(wakeSignal, nil) }, after)
	}
	env.ExecuteWorkflow(runWorkflowName, job{HeartbeatTimeout: time.Minute})
	return at, env.GetWorkflowError()
}

func TestARunRestsUntilItsTimerOrAWake(t *testing.T) {
	at, err := simulate(func(n int) (time.Duration, error) { return time.Duration(3-n) * 10 * time.Hour, nil }, 23*time.Hour)
	require.NoError(t, err)
	require.Equal(t, []time.Duration{0, 20 * time.Hour, 23 * time.Hour}, at)
}

func TestALongRunContinuesAsNew(t *testing.T) {
	at, err := simulate(func(int) (time.Duration, error) { return time.Hour, nil })
	require.True(t, workflow.IsContinueAsNewError(err), err)
	require.Len(t, at, turnsPerHistory)
}

func TestAnyIDSurvivesTheServer(t *testing.T) {
	c, seen := &Cluster{queue: "agentmesh-0123456789ab"}, map[string]bool{}
	long := strings.Repeat("é", 255)
	for _, task := range []mesh.Task{{RunID: "a"}, {RunID: "a", Part: "b"}, {RunID: "a/b"}, {RunID: "\xff\x00", Pipeline: "%\xfe"}, {RunID: long + "1"}, {RunID: long + "2", Part: "0123456789012345678901"}, {RunID: long + "2"}} {
		id := c.workflowID(task)
		require.False(t, seen[id], id)
		require.LessOrEqual(t, len(id), 255)
		seen[id] = true

		text, err := json.Marshal(escaped(task))
		require.NoError(t, err)
		var arrived mesh.Task
		require.NoError(t, json.Unmarshal(text, &arrived))
		require.Equal(t, task, unescaped(arrived))
	}
}
