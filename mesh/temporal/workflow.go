package temporal

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/agentmesh/agentmesh/mesh"
)

// A server keeps these names, the JSON of a job and the order of the workflow's commands for
// as long as a run lasts. A change to any of them needs workflow.GetVersion.
const (
	workflowName = "agentmesh.task"
	activityName = "agentmesh.do"
	wakeSignal   = "wake"
	// partsSuffix makes the task queue of parts. It has slots of its own, for which runs wait.
	partsSuffix = "/parts"
)

// turnsPerHistory keeps the history that a new worker must replay short.
const turnsPerHistory = 100

// workflowTaskTimeout is short, since a workflow task does next to nothing, and one that a lost worker has taken waits it out.
const workflowTaskTimeout = 3 * time.Second

// job is all that enters a history.
type job struct {
	Task             mesh.Task
	HeartbeatTimeout time.Duration
}

// do has a worker do the job, however many are lost on the way.
func (j job) do(ctx workflow.Context) (again time.Duration, err error) {
	queue := workflow.GetInfo(ctx).TaskQueueName
	if j.Task.Lane != "" {
		queue += partsSuffix
	}
	const century = 100 * 365 * 24 * time.Hour // a timeout is required, and heartbeats are the one that counts
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, StartToCloseTimeout: century, HeartbeatTimeout: j.HeartbeatTimeout, DisableEagerExecution: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: j.HeartbeatTimeout / 2},
	})
	err = workflow.ExecuteActivity(ctx, activityName, j).Get(ctx, &again)
	return again, err
}

// runWorkflow has a task done as often as it takes, and in between waits with no worker.
func runWorkflow(ctx workflow.Context, j job) error {
	wakes := workflow.GetSignalChannel(ctx, wakeSignal)
	for turn := 1; ; turn++ {
		drain(wakes)
		again, err := j.do(ctx)
		if err != nil || again == 0 && wakes.Len() == 0 {
			return err
		}
		if wakes.Len() == 0 {
			if _, err := workflow.AwaitWithTimeout(ctx, again, func() bool { return wakes.Len() > 0 }); err != nil {
				return err
			}
		}
		// The next history begins by doing the task, so no wake is lost.
		if turn >= turnsPerHistory || workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			drain(wakes)
			return workflow.NewContinueAsNewError(ctx, workflowName, j)
		}
	}
}

// drain takes the wakes that have come so far, which one doing of the task answers.
func drain(wakes workflow.ReceiveChannel) {
	for range wakes.Len() {
		wakes.ReceiveAsync(nil)
	}
}
