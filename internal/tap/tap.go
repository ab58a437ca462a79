// Package tap is how package serve follows the durable runs of a pipeline, whoever
// starts or resumes them.
package tap

import (
	"context"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/internal/sealed"
	"github.com/agentmesh/agentmesh/run"
)

// Tenure is one process's time with a run.
type Tenure struct {
	RunID string
	// Session counts the run's tenures from 1.
	Session int
	// Cancel ends the run as its caller's cancelling does.
	Cancel func()
	// Commit writes documents under the run's lease, so that a stale owner writes none.
	Commit func(documents ...run.Document) error
}

// Tap takes part in each durable run of a pipeline. Each function gets the run's context.
type Tap[Result any] struct {
	// Founding returns documents for the commit that creates a run.
	Founding func(ctx context.Context, runID string) []run.Document
	// Dispatched is called once a run that this process starts or resumes is left to a cluster. It
	// reports whether the run is the tap's own, whose result nobody reads and whose budgets no other work shares.
	Dispatched func(ctx context.Context, runID string) (own bool)
	// Impatient reports whether a resume is to fail at once if the run has an owner.
	Impatient func(ctx context.Context, runID string) bool
	// Readmit is called under the lease of a run that is about to go on. It returns the
	// context for that, or an error that leaves the run as it is.
	Readmit func(ctx context.Context, info run.Info) (context.Context, error)
	// Follow is called as a tenure begins, before any node runs.
	Follow func(ctx context.Context, t Tenure) (Follower[Result], error)
}

// Point is where a pipeline holds its tap. It is not generic, since go doc would then show it.
type Point struct{ tap atomic.Pointer[any] }

// Load returns the tap, or nil.
func (p *Point) Load[Result any]() *Tap[Result] {
	if t := p.tap.Load(); t != nil {
		return (*t).(*Tap[Result])
	}
	return nil
}

// Attach has t follow the durable runs that this process starts or resumes of a pipeline from
// now on, until detach is called. It reports false if something else does.
func Attach[Result any](pipeline sealed.Holder[Point], t Tap[Result]) (detach func(), ok bool) {
	point, held := &sealed.Open(pipeline).tap, new(any(&t))
	return func() { point.CompareAndSwap(held, nil) }, point.CompareAndSwap(nil, held)
}

// Follower is told of one tenure.
type Follower[Result any] struct {
	// Event is called by the work itself, one at a time.
	Event func(run.Event)
	// End is called while the lease is still held, and Left, in any case, once it is not.
	End  func(Result)
	Left func()
}
