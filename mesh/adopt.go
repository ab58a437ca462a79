package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/run"
)

// A run that could not be resumed is left alone for a time that doubles, since one
// that diverges does so on every try, and adds to its journal each time.
const (
	firstShunning   = time.Minute
	longestShunning = 24 * time.Hour
)

// maxStalls keeps a run that kills its process from killing every other in turn, and
// from paying each time for the call that was in flight.
const maxStalls = 5

var errStalled = fmt.Errorf("%d processes in a row died or lost the run without getting any further, so it may be the cause; "+
	"nothing has been undone, and Resume goes on with it", maxStalls)

type shunning struct {
	until time.Time
	lasts time.Duration
	// updated is set for a run that has been dispatched, as it then was.
	updated time.Time
}

// dispatching is how long a run's caller has to dispatch it, before an adopter does.
const dispatching = 5 * time.Second

// Resumable is a [*Pipeline] of any state type.
type Resumable interface {
	Name() string
	// Store returns the store of [WithStore], or nil.
	Store() run.Store
	// workers is nil unless a cluster does the runs.
	workers() Cluster
	lease() time.Duration
	adopt(ctx context.Context, id string) error
	advance(ctx context.Context, id string) error
	visit(ctx context.Context, id, place string) error
}

// Store returns the store of [WithStore], or nil.
func (p *Pipeline[S]) Store() run.Store { return p.store }

func (p *Pipeline[S]) lease() time.Duration { return p.leaseTTL }

func (p *Pipeline[S]) workers() Cluster {
	if p.store == nil {
		return nil
	}
	return p.cluster
}

func (p *Pipeline[S]) adopt(ctx context.Context, id string) error {
	if p.cluster != nil {
		return p.cluster.Dispatch(ctx, Task{Pipeline: p.name, RunID: id})
	}
	_, err := p.resume(ctx, id, byAdopter)
	return err
}

func (p *Pipeline[S]) advance(ctx context.Context, id string) error {
	_, err := p.resume(ctx, id, byWorker)
	return err
}

// Adopter resumes the stored runs that nobody is working on: those whose process
// died or stopped, and paused ones that have been decided or have expired. Run one
// in each long-lived process. Package fxmodule does. It leaves the runs of a pipeline
// with a [Cluster] to that.
type Adopter struct {
	// Pipelines are those whose runs it takes up. One with no store is ignored.
	Pipelines []Resumable
	// Interval is how often it looks. The default is 2 seconds.
	Interval time.Duration
	// MaxRuns is how many it works on at once. The default is 256.
	MaxRuns int
	// OnError is told of a run that ended with an error or could not be resumed,
	// and, with no run id, of a store that failed. It is called concurrently.
	OnError func(runID string, err error)
}

// Run adopts runs until ctx ends. It then suspends those that it is working on, and
// returns when they have.
func (a Adopter) Run(ctx context.Context) {
	work, suspend := context.WithCancelCause(context.WithoutCancel(ctx))
	s := &adoption{Adopter: a, byStore: map[run.Store]map[string]Resumable{}, busy: map[string]bool{}, shunned: map[string]shunning{}}
	defer s.runs.Wait()
	defer suspend(run.ErrSuspended)
	for _, p := range a.Pipelines {
		if store := p.Store(); store != nil {
			if s.byStore[store] == nil {
				s.byStore[store] = map[string]Resumable{}
			}
			s.byStore[store][p.Name()] = p
		}
	}
	for ctx.Err() == nil {
		for store, pipelines := range s.byStore {
			if err := s.sweep(ctx, work, store, pipelines); err != nil && ctx.Err() == nil {
				s.report("", err)
			}
		}
		if ctxerr.Sleep(ctx, cmp.Or(a.Interval, 2*time.Second)) != nil {
			return
		}
	}
}

type adoption struct {
	Adopter
	byStore map[run.Store]map[string]Resumable
	runs    sync.WaitGroup

	mu      sync.Mutex
	busy    map[string]bool
	shunned map[string]shunning
}

func (s *adoption) report(id string, err error) {
	if s.OnError != nil {
		s.OnError(id, err)
	}
}

func (s *adoption) sweep(ctx, work context.Context, store run.Store, pipelines map[string]Resumable) error {
	s.mu.Lock()
	maps.DeleteFunc(s.shunned, func(_ string, last shunning) bool { return time.Since(last.until) > last.lasts })
	s.mu.Unlock()
	for filter := (run.Filter{Due: true, Limit: 100}); ; {
		page, err := store.Runs(ctx, filter)
		for _, info := range page {
			if p := pipelines[info.Pipeline]; p != nil && !s.take(work, p, info) {
				return nil
			}
		}
		if err != nil || len(page) < filter.Limit {
			return err
		}
		filter.After = &page[len(page)-1]
	}
}

// take reports whether there is room for more runs.
func (s *adoption) take(ctx context.Context, p Resumable, info run.Info) bool {
	id, clustered := info.ID, p.workers() != nil
	if clustered && info.Status != run.Paused && time.Since(info.Updated).Abs() < dispatching {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.busy) >= cmp.Or(s.MaxRuns, 256) {
		return false
	}
	last := s.shunned[id]
	if !last.updated.IsZero() && info.Status == run.Paused && !info.Updated.Equal(last.updated) {
		last = shunning{} // it has paused anew
	}
	if time.Now().Before(last.until) || s.busy[id] {
		return true
	}
	s.busy[id] = true
	s.runs.Go(func() {
		err := p.adopt(ctx, id)
		failed := err != nil && ctx.Err() == nil && !errors.Is(err, run.ErrPaused) && !errors.Is(err, run.ErrBusy) && !errors.Is(err, run.ErrStopped)
		if failed {
			s.report(id, err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.busy, id)
		switch lasts := min(max(2*last.lasts, firstShunning), longestShunning); {
		case clustered && failed:
			s.shunned[id] = shunning{until: time.Now().Add(dispatching), lasts: last.lasts}
		case clustered: // it stays due for as long as it waits for a worker
			s.shunned[id] = shunning{time.Now().Add(lasts), lasts, info.Updated}
		case failed:
			s.shunned[id] = shunning{until: time.Now().Add(lasts), lasts: lasts}
		}
	})
	return true
}
