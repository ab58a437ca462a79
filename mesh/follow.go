package mesh

import (
	"context"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/sealed"
	"github.com/agentmesh/agentmesh/internal/tap"
)

// errCancelled is the cause of a run that somebody other than its caller has cancelled.
var errCancelled = fmt.Errorf("it was cancelled: %w", context.Canceled)

// tapPoint is where package serve attaches itself to a pipeline, with [tap.Attach].
type tapPoint = sealed.Box[tap.Point]

// tapped returns what follows the pipeline's durable runs, or nil.
func (p *Pipeline[S]) tapped() *tap.Tap[Result[S]] { return sealed.Open(&p.tapPoint).Load[Result[S]]() }

// follower returns who follows the run, which this process has just taken, or nil.
func (x *execution[S]) follower() (*tap.Follower[Result[S]], error) {
	t := x.tapped()
	if t == nil {
		return nil, nil
	}
	f, err := t.Follow(x.scope, tap.Tenure{
		RunID: x.scope.ID(), Session: x.journal.Sessions + 1,
		Cancel: func() { x.cancel(errCancelled) }, Commit: x.journal.CommitDocuments,
	})
	if err != nil {
		return nil, journal.Suspend(err)
	}
	x.scope.Listen(f.Event)
	return &f, nil
}
