// Package tap is how package serve follows the durable runs of a pipeline, whoever
// starts or resumes them.
package tap

import (
	"context"

	"github.com/agentmesh/agentmesh/run"
)

// Tenure is one process's time with a run.
type Tenure struct {
	RunID string
	// Session counts the run's tenures from 1. Resumed is set for a fork's first too.
	Session int
	Resumed bool
	// Cancel ends the run as its caller's cancelling does.
	Cancel func()
	// Commit writes documents under the run's lease, so that a stale owner writes none.
	Commit func(documents ...run.Document) error
}

// Tap is called as a tenure begins, before any node runs.
type Tap[Result any] func(ctx context.Context, t Tenure) (Follower[Result], error)

// Follower is told of one tenure.
type Follower[Result any] struct {
	// Event is called by the work itself, one at a time.
	Event func(run.Event)
	// End is called while the lease is still held, and Left, in any case, once it is not.
	End  func(Result)
	Left func()
}
