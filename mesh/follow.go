package mesh

import (
	"context"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/tap"
)

// errCancelled is the cause of a run that somebody other than its caller has cancelled.
var errCancelled = fmt.Errorf("it was cancelled: %w", context.Canceled)

// Tap has t follow the durable runs that this process starts or resumes from now on,
// until untap is called. It reports false if something else does. Package serve calls it.
func (p *Pipeline[S]) Tap(t tap.Tap[Result[S]]) (untap func(), ok bool) {
	return func() { p.tap.CompareAndSwap(&t, nil) }, p.tap.CompareAndSwap(nil, &t)
}

// follower returns who follows the run, which this process has just taken, or nil.
func (x *execution[S]) follower() (*tap.Follower[Result[S]], error) {
	t := x.tap.Load()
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
