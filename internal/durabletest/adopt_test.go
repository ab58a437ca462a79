package durabletest_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

func awaitCompletion(t *testing.T, store run.Store, id string) {
	require.Eventually(t, func() bool {
		info, _ := store.Run(t.Context(), id)
		return info.Status == run.Completed
	}, time.Minute, 5*time.Millisecond)
}

func TestAnAdopterTakesUpWhatIsDueAndNothingElse(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, dsn string) {
		store, did := open(t, dsn), new(tally)
		g := chain(func(ctx context.Context, s state) (state, error) {
			switch did.add(run.ID(ctx)); run.ID(ctx) {
			case "decided", "waiting":
				return askAmount(0)(ctx, s)
			case "expired":
				_, _ = askAmount(50*time.Millisecond)(ctx, s)
			case "failed":
				return s, errBoom
			case "stuck":
				return s, &run.SuspendedError{Err: errBoom}
			}
			return s, nil
		})
		p := compile(t, store, g)
		for _, id := range []string{"decided", "waiting", "expired", "failed", "stuck"} {
			_, _ = p.Run(t.Context(), state{}, mesh.WithRunID(id))
		}
		dying := &tripwire{Store: store, at: 2, trip: func() error { return errBoom }}
		_, err := compile(t, dying, g, mesh.WithLease(shortLease)).Run(t.Context(), state{}, mesh.WithRunID("orphan"))
		require.ErrorIs(t, err, run.ErrSuspended)

		ctx, cancel := context.WithCancel(t.Context())
		var adopter sync.WaitGroup
		defer adopter.Wait()
		defer cancel()
		reported := new(tally)
		adopter.Go(func() {
			mesh.Adopter{Pipelines: []mesh.Resumable{p}, Interval: 5 * time.Millisecond, OnError: func(id string, _ error) { reported.add(id) }}.Run(ctx)
		})
		awaitCompletion(t, store, "orphan")
		awaitCompletion(t, store, "expired")
		require.Eventually(t, func() bool { return len(reported.all()) > 0 }, time.Minute, time.Millisecond)
		pauses, err := harness.Pauses(ctx, store, harness.PauseFilter{RunID: "decided"})
		require.NoError(t, err)
		decide(t, store, pauses[0], harness.Decision{Answer: []byte("1")})
		awaitCompletion(t, store, "decided")

		require.Equal(t, []string{"stuck"}, reported.all())
		visits := slices.DeleteFunc(did.all(), func(id string) bool { return id == "expired" })
		require.ElementsMatch(t, []string{"decided", "decided", "waiting", "failed", "stuck", "stuck", "orphan", "orphan"}, visits)
	})
}

func TestResumeLeavesALiveOwnerAlone(t *testing.T) {
	store := begin(t)
	var busy error
	rival := compile(t, store, chain(fail), mesh.WithLease(shortLease))
	start(t.Context(), t, compile(t, store, chain(do(func(context.Context) error {
		_, busy = rival.Resume(t.Context(), "r")
		return nil
	}))), nil)
	require.ErrorIs(t, busy, run.ErrBusy)
}

func TestAGracefulStopHandsARunToTheNextApplication(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dsn, paid, paying := sqlite(t), new(tally), make(chan struct{})
		// The first payment lasts until the application is handing over.
		slow := paid.refund(func(ctx context.Context) error {
			close(paying)
			for engine.From(ctx).Root().HandedOver() == nil {
				time.Sleep(time.Millisecond)
			}
			return nil
		})
		launch := func() (app *fx.App, p *mesh.Pipeline[state]) {
			app = fx.New(fx.NopLogger, fxmodule.Module, sqlstore.Module(dsn),
				fxmodule.Pipeline[state]("p", func(g *mesh.Graph[state]) {
					g.AddFunc("a", within(call(slow, "1"), call(paid.refund(nil), "2")))
					g.AddUndo("a", undoing(paid, nil))
					g.AddEdge(mesh.Start, "a")
					g.AddEdge("a", mesh.End)
				}),
				fx.Populate(fx.Annotate(&p, fx.ParamTags(`name:"p"`))))
			require.NoError(t, app.Start(t.Context()))
			return app, p
		}
		first, p := launch()
		ended := make(chan error, 1)
		go func() {
			_, err := p.Run(t.Context(), state{}, mesh.WithRunID("r"))
			ended <- err
		}()
		<-paying
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		require.NoError(t, first.Stop(ctx))
		require.ErrorIs(t, <-ended, run.ErrSuspended)
		require.Equal(t, []string{"1"}, paid.all())

		second, p := launch()
		awaitCompletion(t, p.Store(), "r")
		require.NoError(t, second.Stop(t.Context()))
		require.Equal(t, []string{"1", "2"}, paid.all())
	})
}

func TestARunThatKillsItsProcessesIsNotAdoptedForEver(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, dsn string) {
		store, visits, cured := open(t, dsn), 0, false
		p := compile(t, store, chain(func(_ context.Context, s state) (state, error) {
			if visits++; !cured {
				runtime.Goexit() // like a crash, it records nothing
			}
			return s, nil
		}))
		var process sync.WaitGroup
		process.Go(func() { _, _ = p.Run(t.Context(), state{}, mesh.WithRunID("poison")) })
		process.Wait()
		for range 4 {
			process.Go(func() { _, _ = p.Resume(t.Context(), "poison") })
			process.Wait()
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var reported error
		mesh.Adopter{Pipelines: []mesh.Resumable{p}, OnError: func(_ string, err error) { reported = err; cancel() }}.Run(ctx)
		require.ErrorContains(t, reported, "5 processes in a row")
		require.Equal(t, 5, visits)
		info, err := store.Run(t.Context(), "poison")
		require.NoError(t, err)
		require.Equal(t, run.Failed, info.Status)

		cured = true
		_, err = p.Resume(t.Context(), "poison")
		require.NoError(t, err)
	})
}
