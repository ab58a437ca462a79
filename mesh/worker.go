package mesh

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/internal/beside"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

const (
	// longestRest is when a run that waits is looked at again, in case it has been deleted.
	longestRest = 24 * time.Hour
	// wishPoll is about how late a worker learns that its run is to be cancelled.
	wishPoll = time.Second
)

// Worker does this process's share of a [Cluster]'s work. Package fxmodule runs one.
type Worker struct {
	// Pipelines are those that it works on, which must have one cluster. Every worker of that
	// needs the same. One with no store is ignored, and one with no cluster is only adopted.
	Pipelines []Resumable
	// OnError is told of a task that has failed here and will come again, and of a run that is
	// suspended until its code is mended. It is called concurrently.
	OnError func(runID string, err error)
}

// Run works until ctx ends. The work then finishes the calls that it is making and passes to
// other workers, and Run returns. All of it gets the values of ctx, such as a policy provider.
//
// It is also the [Adopter] of its pipelines, which has the cluster take up each run that is due.
func (w Worker) Run(ctx context.Context) error {
	s := &shift{Worker: w, byName: map[string]Resumable{}, guests: guests{undoers: compiledUndoers.Load()}}
	adopter := Adopter{Pipelines: w.Pipelines, Interval: time.Second, OnError: w.OnError}
	var cluster Cluster
	for _, p := range w.Pipelines {
		switch own := p.workers(); {
		case own == nil:
			continue
		case cluster != nil && own != cluster:
			return fmt.Errorf("mesh.Worker: pipeline %q has another cluster than the first; give each cluster a worker of its own", p.Name())
		case s.byName[p.Name()] != nil:
			return fmt.Errorf("mesh.Worker: two pipelines are named %q", p.Name())
		}
		cluster, s.byName[p.Name()] = p.workers(), p
	}
	if cluster == nil {
		return errors.New("mesh.Worker: no pipeline has both mesh.WithStore and mesh.WithCluster")
	}
	ctx, stop := context.WithCancel(ctx)
	s.ctx, s.stopping = context.WithValue(context.WithoutCancel(ctx), ctxkey.HandOver{}, ctx), ctx
	defer beside.Go(ctx, adopter.Run)()
	defer s.guests.dismiss()
	defer stop()
	return cluster.Work(ctx, s.do)
}

// shift is a worker at work.
type shift struct {
	Worker
	// ctx does not end. The work is handed over when stopping does.
	ctx, stopping context.Context
	byName        map[string]Resumable
	guests        guests
}

func (s *shift) do(t Task) (again time.Duration, err error) {
	switch p := s.byName[t.Pipeline]; {
	case p == nil:
		err = fmt.Errorf("this worker has no pipeline %q", t.Pipeline)
	case t.Lane != "":
		err = s.doLane(p, t)
	default:
		again, err = s.advance(p, t.RunID)
	}
	if !errors.Is(err, run.ErrBusy) && !errors.Is(err, run.ErrStopped) {
		s.report(t.RunID, err)
	}
	return again, err
}

func (s *shift) report(runID string, err error) {
	if err != nil && s.OnError != nil {
		s.OnError(runID, err)
	}
}

// advance takes a run as far as it can go, and returns when to look at it again. What a node
// has failed with is in the store, and no error of the task.
func (s *shift) advance(p Resumable, id string) (again time.Duration, err error) {
	info, again, err := s.look(p, id)
	if err != nil || info.Status != run.Running && info.Status != run.Suspended && again != now {
		return again, err
	}
	stopped := p.advance(s.ctx, id)
	if errors.Is(stopped, run.ErrBusy) {
		return p.lease() / 2, nil
	}
	switch info, again, err = s.look(p, id); {
	case err != nil || info.Status != run.Running && info.Status != run.Suspended:
		return again, err
	case isStuck(stopped) || errors.Is(stopped, errRefused):
		s.report(id, stopped)
		return longestRest, nil // adopters try it sooner, and so does each that is new
	}
	return 0, stopped
}

// now is the least that a task can be put off.
const now = time.Nanosecond

// look returns a run and, if it is paused, how long it can rest. One that is gone has no status.
func (s *shift) look(p Resumable, id string) (info run.Info, rest time.Duration, err error) {
	if info, err = p.Store().Run(s.ctx, id); errors.Is(err, run.ErrNotFound) {
		return run.Info{}, 0, nil
	}
	if err != nil || info.Status != run.Paused {
		return info, 0, err
	}
	rest = longestRest
	for _, space := range [...]string{journal.PauseSpace, journal.CancelSpace} {
		for doc, err := range journal.Documents(s.ctx, p.Store(), run.DocumentFilter{Space: space, RunID: id, Limit: 500}) {
			if err != nil {
				return info, 0, err
			}
			if !doc.Due.IsZero() {
				rest = min(rest, max(time.Until(doc.Due), now))
			}
		}
	}
	return info, rest, nil
}

// heedWishes cancels the run once somebody wishes that, until stop is called.
func (x *execution[S]) heedWishes() (stop func()) {
	heed := func(ctx context.Context) {
		// A store that has failed is noticed by the lease.
		if wished, _ := journal.HeedWish(ctx, x.store, x.scope.ID()); wished {
			x.cancel(errCancelled)
		}
	}
	heed(x.scope)
	return beside.Go(x.scope, func(ctx context.Context) {
		for ctxerr.Sleep(ctx, wishPoll) == nil {
			heed(ctx)
		}
	})
}
