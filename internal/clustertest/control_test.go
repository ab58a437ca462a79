package clustertest_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

func decisionWakesARun(w *world) {
	p := w.compile(chain(spread(4, func(ctx context.Context, n string) (string, error) {
		if _, err := w.say(ctx, n); err != nil || n < "2" {
			return n, err
		}
		return harness.Ask[string](ctx, "And "+n+"?", 0)
	})))
	stop := w.hire("x", p)
	res, err := p.Run(w.ctx, state{}, mesh.WithRunID("r"))
	w.ErrorAs(err, new(*run.PausedError))
	w.Equal(4, res.Usage.ModelCalls)
	stop() // which it could not if the run held it

	// Whoever decides only writes to the store.
	w.decideAll(2, harness.Decision{Answer: []byte(`"yes"`)})
	w.hire("y", p)
	w.awaitStatus(run.Completed)
	res, err = p.Resume(w.ctx, "r")
	w.NoError(err)
	w.Equal([]string{"0", "1", "yes", "yes"}, res.State.Log)
	w.Len(w.service.Requests(), 4)
}

func expiryWakesARun(w *world) {
	p := w.deploy(chain(spread(1, func(ctx context.Context, _ string) (string, error) {
		return harness.Ask[string](ctx, "Anybody?", time.Second)
	})))
	_, err := p.Run(w.ctx, state{}, mesh.WithRunID("r"))
	w.True(errors.Is(err, run.ErrPaused) || errors.Is(err, harness.ErrUnanswered), err)
	w.Contains(w.awaitStatus(run.Failed).Error, "nobody decided in time")
}

// hanging books, and then waits for the end of its context.
func (w *world) hanging(arrived *meeting) func(context.Context, string) (string, error) {
	return w.booking(func(ctx context.Context, s state) (state, error) {
		arrived.join()
		<-ctx.Done()
		return s, ctx.Err()
	})
}

func cancellationReachesTheParts(w *world) {
	arrived := meetingOf(allSlots)
	p := w.deploy(chain(spread(allSlots+3, w.hanging(arrived))))
	ctx, cancel := context.WithCancel(w.ctx)
	go func() {
		arrived.Wait()
		cancel()
	}()
	w.start(ctx, p, context.Canceled)
	w.awaitStatus(run.Cancelled)
	w.GreaterOrEqual(len(w.log.all()), allSlots)
	w.Len(slices.Compact(slices.Sorted(slices.Values(w.log.all()))), len(w.log.all()), "each is undone once")
	w.NoError(w.store.Delete(w.ctx, "r"), "no part has a lease any more")
	w.Empty(w.faults.all())
}

func timeoutReachesTheParts(w *world) {
	p := w.deploy(chain(spread(2, w.hanging(meetingOf(0))), mesh.Timeout(time.Second)))
	_, err := p.Run(w.ctx, state{}, mesh.WithRunID("r"))
	w.ErrorAs(err, new(*mesh.TimeoutError))
	w.awaitStatus(run.Failed)
	w.NoError(w.store.Delete(w.ctx, "r"))
}

// Each worker in turn stops with calls in flight, the run's owner among them.
func stoppedWorkersHandOver(w *world) {
	const items = 30
	w.service.Handle(func(r openroutertest.Request) openroutertest.Reply {
		return openroutertest.Reply{Text: r.LastUserText(), Delay: 50 * time.Millisecond}
	})
	p := w.compile(chain(spread(items, func(ctx context.Context, n string) (string, error) {
		if _, err := w.say(ctx, "first "+n); err != nil {
			return "", err
		}
		return w.say(ctx, n)
	})))
	stops := []func(){w.hire("x", p), w.hire("y", p)}
	var res mesh.Result[state]
	var err error
	var running sync.WaitGroup
	running.Go(func() { res, err = p.Run(w.ctx, state{}, mesh.WithRunID("r")) })
	for i, stop := range stops {
		w.until(func() bool { return len(w.service.Requests()) > 10*(i+1) })
		stop()
	}
	w.hire("z", p)
	running.Wait()
	w.NoError(err)
	w.Equal(numbers(items), res.State.Log)
	w.Len(w.service.Requests(), 2*items)
	w.Equal(w.service.Billed().Cost, res.Usage.Cost)
	w.Equal(res.Usage, w.awaitStatus(run.Completed).Usage)
	w.Empty(w.faults.all())
}

func changedCodeIsReported(w *world) {
	p := w.compile(chain(w.saying("a")))
	other := mesh.NewGraph[state]()
	other.AddFunc("z", w.saying("z"))
	other.AddEdge(mesh.Start, "z")
	other.AddEdge("z", mesh.End)
	stop := w.hire("old", w.compile(other))
	_, err := p.Run(w.ctx, state{}, mesh.WithRunID("r"))
	w.ErrorAs(err, new(*run.IncompatibleError))
	w.ErrorIs(err, run.ErrSuspended)
	stop()
	w.Contains(w.faults.all()[0], "the pipeline has changed")

	w.hire("new", p)
	res, err := p.Resume(w.ctx, "r")
	w.NoError(err)
	w.Equal([]string{"a"}, res.State.Log)
}
