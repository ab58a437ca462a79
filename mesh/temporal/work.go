package temporal

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/agentmesh/agentmesh/internal/beside"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/mesh"
)

// errAgain stands for the cause, which may quote what must stay out of a history. The worker has
// reported that itself.
var errAgain = temporal.NewApplicationErrorWithOptions("the worker could not go on; see its log", "agentmesh",
	temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})

// Work polls for tasks, as [mesh.Cluster] describes. A [mesh.Worker] calls it.
func (c *Cluster) Work(ctx context.Context, do func(mesh.Task) (time.Duration, error)) error {
	if c.cfg.DispatchOnly {
		<-ctx.Done()
		return nil
	}
	failed := make(chan error, 2)
	options := worker.Options{
		MaxHeartbeatThrottleInterval: c.cfg.HeartbeatTimeout / 4,
		StickyScheduleToStartTimeout: time.Second,
		WorkerStopTimeout:            math.MaxInt64, // do ends by itself
		OnFatalError:                 func(err error) { failed <- err },
	}
	options.MaxConcurrentActivityExecutionSize = c.cfg.MaxRuns
	runs := worker.New(c.client, c.queue, options)
	runs.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
	options.MaxConcurrentActivityExecutionSize, options.DisableWorkflowWorker = c.cfg.MaxParts, true
	parts := worker.New(c.client, c.queue+partsSuffix, options)

	var stopping sync.WaitGroup
	defer stopping.Wait()
	for _, w := range [...]worker.Worker{runs, parts} {
		w.RegisterActivityWithOptions(activityOf(do), activity.RegisterOptions{Name: activityName})
		if err := w.Start(); err != nil {
			return fmt.Errorf("temporal: starting a worker: %w", err)
		}
		defer stopping.Go(w.Stop)
	}
	select {
	case err := <-failed:
		return fmt.Errorf("temporal: a worker has stopped: %w", err)
	case <-ctx.Done():
		return nil
	}
}

// activityOf returns do as an activity. It goes on whatever the server makes of that: a call that is
// cut off would be paid for twice, and the lease keeps a second worker out.
func activityOf(do func(mesh.Task) (time.Duration, error)) func(context.Context, job) (time.Duration, error) {
	return func(ctx context.Context, j job) (time.Duration, error) {
		defer beside.Go(ctx, func(ctx context.Context) {
			for ctxerr.Sleep(ctx, j.HeartbeatTimeout/4) == nil {
				activity.RecordHeartbeat(ctx)
			}
		})()
		again, err := do(unescaped(j.Task))
		if err != nil {
			return 0, errAgain
		}
		return again, nil
	}
}
