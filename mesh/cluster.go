package mesh

import (
	"context"
	"time"
)

// Cluster gets the work of durable runs to the processes that do it. Package temporal has
// one. It need not be exact: the store is the record, and its leases keep a task that
// comes twice from being done twice.
type Cluster interface {
	// Dispatch has some worker do t. If one is at it already, it is done once more after that.
	Dispatch(ctx context.Context, t Task) error
	// Work calls do with this process's share of the tasks until ctx ends, and then waits for
	// those calls. A task comes again, to any worker, if do fails or its process is lost,
	// and after the time that do returns, unless that is zero.
	Work(ctx context.Context, do func(Task) (again time.Duration, err error)) error
}

// Task names a run that is to go as far as it can, or some parts of that. It has nothing but ids.
type Task struct {
	Pipeline, RunID string
	// Lane is set for a node that is [Distributed], or for such items, which come one after
	// another. A run waits for its lanes, so the two kinds of task must not share a worker's slots.
	Lane string
}

// WithCluster has the workers of c do the pipeline's durable runs. [Pipeline.Run], Stream,
// Resume and Fork then store the run, and wait for it. Each process that is to do some of the
// work runs a [Worker]. Package fxmodule does both if the application provides a Cluster.
//
// The identity, policies and budgets of the caller's context hold on every worker. Its other
// values stay behind.
func WithCluster(c Cluster) Option { return func(s *settings) { s.cluster = c } }
