package clustertest_test

import (
	"context"
	"sync"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// begin starts the run "r", and returns what ends its context with a cause and waits for its caller.
func (w *world) begin(ctx context.Context, p *mesh.Pipeline[state]) (end func(cause error) (mesh.Result[state], error)) {
	ctx, cancel := context.WithCancelCause(ctx)
	var res mesh.Result[state]
	var err error
	var running sync.WaitGroup
	running.Go(func() { res, err = p.Run(ctx, state{}, mesh.WithRunID("r")) })
	return func(cause error) (mesh.Result[state], error) {
		cancel(cause)
		running.Wait()
		return res, err
	}
}

func cancellationOutranksAPause(w *world) {
	arrived := meetingOf(1)
	hang := w.hanging(arrived)
	g := chain(w.saying("first"), spread(2, func(ctx context.Context, n string) (string, error) {
		if n == "0" {
			return harness.Ask[string](ctx, "Go on?", 0)
		}
		return hang(ctx, n)
	}))
	g.AddUndo("a", func(context.Context, state) error {
		w.log.add("undo first")
		return nil
	})
	end := w.begin(w.ctx, w.deploy(g))
	arrived.Wait()
	w.until(func() bool {
		pauses, _ := harness.Pauses(w.ctx, w.store, harness.PauseFilter{})
		return len(pauses) == 1
	})
	_, err := end(nil)
	w.ErrorIs(err, context.Canceled)
	w.awaitStatus(run.Cancelled)
	w.ElementsMatch([]string{"undo 1", "undo first"}, w.log.all())
}

// A part that is asked to hand over finishes what it is doing, which only a cancellation cuts short.
func cancellationReachesPartsThatAreCalledBack(w *world) {
	arrived := meetingOf(1)
	p := w.compile(chain(spread(1, func(ctx context.Context, n string) (string, error) {
		arrived.join()
		select {
		case <-ctx.Done():
		case <-w.ctx.Done(): // the test has failed
		}
		return n, ctx.Err()
	})))
	stop := w.hire("x", p)
	end := w.begin(w.ctx, p)
	arrived.Wait()
	w.hire("y", p)
	go stop()
	w.until(func() bool {
		offers, _ := w.store.Documents(w.ctx, run.DocumentFilter{Space: "part"})
		return len(offers) == 1 && offers[0].Version > 2 // offered, claimed, and now called back
	})
	_, err := end(nil)
	w.ErrorIs(err, context.Canceled)
	w.awaitStatus(run.Cancelled)
}

func cancelledRunResumesWithoutACluster(w *world) {
	arrived := meetingOf(1)
	declare := func() *mesh.Graph[state] {
		return chain(func(ctx context.Context, s state) (state, error) {
			if workerOf(ctx) != "" {
				arrived.join()
				<-ctx.Done()
			}
			return s.with("done"), ctx.Err()
		})
	}
	end := w.begin(w.ctx, w.deploy(declare()))
	arrived.Wait()
	_, err := end(nil)
	w.ErrorIs(err, context.Canceled)
	w.awaitStatus(run.Cancelled)

	alone, err := declare().Compile("p", mesh.WithStore(w.store))
	w.NoError(err)
	res, err := alone.Resume(w.ctx, "r")
	w.NoError(err)
	w.Equal([]string{"done"}, res.State.Log)
}

func callerWhoLeavesHasTheBill(w *world) {
	arrived := meetingOf(1)
	end := w.begin(w.ctx, w.deploy(chain(w.saying("paid"), func(_ context.Context, s state) (state, error) {
		arrived.join()
		<-w.ctx.Done()
		return s, nil
	})))
	arrived.Wait()
	res, err := end(run.ErrSuspended)
	w.ErrorIs(err, run.ErrSuspended)
	w.Equal(w.service.Billed().Cost, res.Usage.Cost)
}

// waiting is a node that says that it has arrived, and goes on once it is let go.
func waiting(arrived, letGo *meeting) step {
	return func(_ context.Context, s state) (state, error) {
		arrived.join()
		letGo.Wait()
		return s, nil
	}
}

func capOutlastsARunThatWasLeft(w *world) {
	ctx, arrived, letGo := harness.WithBudget(w.ctx, w.dear()), meetingOf(1), meetingOf(1)
	p := w.deploy(chain(waiting(arrived, letGo), spread(7, w.say)))
	end := w.begin(ctx, p)
	arrived.Wait()
	_, err := end(run.ErrSuspended)
	letGo.join()
	w.ErrorIs(err, run.ErrSuspended)
	w.awaitStatus(run.Completed)
	w.NoError(w.store.Delete(w.ctx, "r"))

	_, err = p.Run(ctx, state{})
	w.LessOrEqual(len(w.service.Requests())-1, 12, "each costs a twelfth of the cap")
	w.ErrorAs(err, new(*harness.BudgetError))
}

func streamThatWasLeftLeavesNoEvents(w *world) {
	arrived, letGo := meetingOf(1), meetingOf(1)
	p := w.deploy(chain(waiting(arrived, letGo), w.saying("unheard")))
	ctx, cancel := context.WithCancelCause(w.ctx)
	go func() {
		arrived.Wait()
		cancel(run.ErrSuspended)
	}()
	var err error
	for _, err = range p.Stream(ctx, state{}, mesh.WithRunID("r")) {
		continue
	}
	letGo.join()
	w.ErrorIs(err, run.ErrSuspended)
	w.awaitStatus(run.Completed)
	left, err := w.store.Documents(w.ctx, run.DocumentFilter{Space: "relay/run"})
	w.NoError(err)
	w.Zero(len(left))
}
