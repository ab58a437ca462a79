package temporal

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/agentmesh/agentmesh/mesh"
)

// A server keeps these names, the JSON of a job and the order of each workflow's commands for
// as long as a run lasts. A change to any of them needs workflow.GetVersion.
const (
	runWorkflowName  = "agentmesh.run"
	partWorkflowName = "agentmesh.part"
	activityName     = "agentmesh.do"
	wakeSignal       = "wake"
	// partsSuffix makes the task queue of parts. It has slots of its own, for which runs wait.
	partsSuffix = "/parts"
)

// turnsPerHistory keeps the history that a new worker must replay short.
const turnsPerHistory = 100

// job is all that enters a history.
type job struct {
	Task             mesh.Task
	HeartbeatTimeout time.Duration
}

// do has a worker of the queue do the job, however many are lost on the way.
func (j job) do(ctx workflow.Context, queue string) (again time.Duration, err error) {
	const century = 100 * 365 * 24 * time.Hour // a timeout is required, and heartbeats are the one that counts
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, StartToCloseTimeout: century, HeartbeatTimeout: j.HeartbeatTimeout, DisableEagerExecution: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: j.HeartbeatTimeout / 2},
	})
	err = workflow.ExecuteActivity(ctx, activityName, j).Get(ctx, &again)
	return again, err
}

// runWorkflow advances a run, and between its advances waits with no worker.
func runWorkflow(ctx workflow.Context, j job) error {
	wakes := workflow.GetSignalChannel(ctx, wakeSignal)
	for turn := 1; ; turn++ {
		for wakes.ReceiveAsync(nil) { //nolint:revive // the advance answers them all
		}
		again, err := j.do(ctx, workflow.GetInfo(ctx).TaskQueueName)
		if err != nil || again == 0 && wakes.Len() == 0 {
			return err
		}
		if wakes.Len() == 0 {
			if _, err := workflow.AwaitWithTimeout(ctx, again, func() bool { return wakes.Len() > 0 }); err != nil {
				return err
			}
		}
		// The next history begins with an advance, so no wake is lost.
		if turn >= turnsPerHistory || workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			for wakes.ReceiveAsync(nil) { //nolint:revive // as above
			}
			return workflow.NewContinueAsNewError(ctx, runWorkflowName, j)
		}
	}
}

func partWorkflow(ctx workflow.Context, j job) error {
	_, err := j.do(ctx, workflow.GetInfo(ctx).TaskQueueName+partsSuffix)
	return err
}
