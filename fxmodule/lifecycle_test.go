package fxmodule_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/run"
)

// within starts or stops an application under a deadline of a minute.
func within(t *testing.T, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return step(ctx)
}

func dialIndex(lc fx.Lifecycle, never chan struct{}) {
	lc.Append(fx.StartHook(func() { <-never }))
}

func TestAHangingStartIsNamedAndWhatStartedIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan struct{})
		defer close(never)
		stopped := false
		a := fx.New(app, fxmodule.ReplaceModel(echo), fx.Supply(never),
			fx.Invoke(func(lc fx.Lifecycle) { lc.Append(fx.StopHook(func() { stopped = true })) }, dialIndex))

		err := within(t, a.Start)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Regexp(t, `fxmodule_test.dialIndex \(lifecycle_test.go:\d+\).*did not return in time`, err.Error())
		require.True(t, stopped)
	})
}

// slow answers after as long as its task says.
var slow = model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) {
	wait, _ := time.ParseDuration(req.Messages[1].Text())
	select {
	case <-time.After(wait):
		return echo(ctx, req)
	case <-ctx.Done():
		return model.Response{}, ctx.Err()
	}
})

func TestStopDrainsThenCancelsBeforeDependenciesStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *mesh.Pipeline[node.Text]
		var w writer
		order := make(chan string, 4)
		a := fx.New(app, fxmodule.ReplaceModel(slow), populate(&p), fx.Populate(&w), fxmodule.Node(func(lc fx.Lifecycle) *missing {
			lc.Append(fx.StopHook(func() { synctest.Wait(); order <- "database closed" }))
			return nil
		}))
		require.NoError(t, within(t, a.Start))

		go func() {
			res, _ := p.Run(t.Context(), node.Text{Input: "10s"})
			order <- "answered after " + res.State.Output
		}()
		go func() {
			_, err := w.Run(t.Context(), agent.Task{Description: "1h"})
			order <- err.Error()
		}()
		synctest.Wait()

		require.ErrorContains(t, within(t, a.Stop), "cancelled the runs that were still going (1)")
		require.Equal(t, "answered after 10s", <-order)
		require.Contains(t, <-order, "context canceled")
		require.Equal(t, "database closed", <-order)
		_, err := p.Run(t.Context(), node.Text{Input: "1s"})
		require.ErrorIs(t, err, run.ErrStopped)
	})
}

func TestRunsAreCancelledEvenIfAServerWaitsForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *mesh.Pipeline[node.Text]
		var runErr error
		handled := make(chan struct{})
		a := fx.New(app, fxmodule.ReplaceModel(slow), populate(&p),
			fx.Invoke(func(lc fx.Lifecycle) { lc.Append(fx.StopHook(func() { <-handled })) }))
		require.NoError(t, within(t, a.Start))
		go func() {
			defer close(handled)
			_, runErr = p.Run(t.Context(), node.Text{Input: "1h"})
		}()
		synctest.Wait()

		require.Error(t, within(t, a.Stop))
		<-handled
		require.ErrorIs(t, runErr, context.Canceled)
	})
}
