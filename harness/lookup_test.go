package harness_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

var tenthOfACent = model.Usage{ModelCalls: 1, TotalTokens: 7, Cost: usd("0.001")}

func withRecords(t *testing.T, find func(context.Context, string) (model.Usage, error)) context.Context {
	return catalog.NewContext(capped(t.Context(), "0.013"), records{prices, find})
}

func TestRepliesWithoutACostKeepTheCap(t *testing.T) {
	srv := openroutertest.Start(t, openroutertest.WithGenerationLag(1000))
	srv.Script(openroutertest.Say("priced"))
	srv.Handle(func(req openroutertest.Request) openroutertest.Reply {
		return openroutertest.Reply{Text: "unpriced", NoCost: true, Cost: mostFor(req, 1)}
	})
	ctx := capped(t.Context(), "0.1")
	a := newAgent(t, srv.Client(), agent.Config{})
	var refused int
	for range 11 {
		if _, err := a.Run(ctx, work); err != nil {
			refused++
			exhausted(t, err, harness.LimitCost)
		}
	}
	require.Equal(t, 7, refused)
	spent := harness.Spent(ctx)
	require.Equal(t, 3, spent.Usage.UnpricedCalls)
	require.Contains(t, spent.Usage.String(), "at least")
	require.Positive(t, spent.Held.Sign())
	require.Negative(t, srv.Billed().Cost.Cmp(usd("0.1")))
}

func TestLookUpSettlesACutStreamDespiteLag(t *testing.T) {
	srv := openroutertest.Start(t, openroutertest.WithGenerationLag(2))
	srv.Script(openroutertest.Reply{Text: "half an answer", Fault: openroutertest.Cut{}})
	scope := inRun(capped(t.Context(), "1"), t)
	_, err := model.Collect(srv.Client().Stream(scope, model.Request{Messages: hi(0).Messages}))
	require.ErrorIs(t, err, model.ErrTruncated)
	require.Equal(t, "0.033313", harness.Spent(scope).Held.String())

	spent := harness.Reconcile(scope)
	require.Equal(t, "0", spent.Held.String())
	require.Equal(t, srv.Billed(), spent.Usage)
	require.Equal(t, srv.Billed(), scope.Bill().Total())
}

func TestCallsWaitForOneLookUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int64
		found := make(chan struct{})
		ctx := withRecords(t, func(context.Context, string) (model.Usage, error) {
			asked.Add(1)
			<-found
			return tenthOfACent, nil
		})
		require.NoError(t, mustBegin(ctx, t, 500).lose("gen"))
		first, second := await(ctx, 1000), await(ctx, 1000)
		require.True(t, second.waits(), "it is not lowered against a cost that is being looked up")
		close(found)
		require.False(t, first.waits())
		require.NoError(t, first.bill("0"))
		require.False(t, second.waits())
		require.Equal(t, []int{1000, 1000}, []int{first.req.MaxTokens, second.req.MaxTokens})
		require.EqualValues(t, 1, asked.Load())
	})
}

func TestFailedLookUpIsTriedAgainLater(t *testing.T) {
	for _, fail := range []func(context.Context) error{
		func(context.Context) error { return errors.New("down") },
		func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		func(context.Context) error { panic("boom") },
	} {
		synctest.Test(t, func(t *testing.T) {
			asked := 0
			ctx := withRecords(t, func(ctx context.Context, _ string) (model.Usage, error) {
				if asked++; asked == 1 {
					return model.Usage{}, fail(ctx)
				}
				return tenthOfACent, nil
			})
			require.NoError(t, mustBegin(ctx, t, 1000).lose("gen"))
			for range 3 {
				_, err := begin(ctx, hi(1000))
				require.Equal(t, "0.01109", exhausted(t, err, harness.LimitCost).Held.String())
			}
			require.Equal(t, 1, asked)
			time.Sleep(time.Minute)
			mustBegin(ctx, t, 1000)
			require.Equal(t, tenthOfACent, harness.Spent(ctx).Usage)
		})
	}
}

func TestCancelledLookUpIsLeftToTheNextCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int64
		ctx := withRecords(t, func(ctx context.Context, _ string) (model.Usage, error) {
			if asked.Add(1) == 1 {
				<-ctx.Done()
			}
			return tenthOfACent, ctx.Err()
		})
		require.NoError(t, mustBegin(ctx, t, 1000).lose("gen"))
		brief, cancel := context.WithCancel(ctx)
		first, second := await(brief, 1000), await(ctx, 1000)
		cancel()
		require.False(t, second.waits())
		require.NoError(t, second.err)
		require.ErrorIs(t, first.err, context.Canceled)
	})
}

// This waits for real: a goroutine that wants a mutex keeps a bubble's clock still.
func TestLookUpInsideTheLoopOfTheRunThatItCorrects(t *testing.T) {
	t.Parallel()
	ctx := withRecords(t, func(context.Context, string) (model.Usage, error) { return tenthOfACent, nil })
	lose := func(ctx context.Context) (int, error) { return 0, mustBegin(ctx, t, 1000).lose("gen") }
	var last run.Event
	for e, err := range engine.Stream(ctx, engine.Options{}, lose) {
		require.NoError(t, err)
		if last = e; e.Kind == run.ModelCalled {
			require.NoError(t, mustBegin(ctx, t, 1000).bill("0"))
		}
	}
	require.Equal(t, tenthOfACent, last.Usage)
}

func TestOverrunIsRecordedAndStopsTheBudget(t *testing.T) {
	ctx := capped(t.Context(), "10")
	scope := inRun(ctx, t)
	err := mustBegin(scope, t, 1000).bill("0.5")
	require.ErrorContains(t, err, "a call was billed $0.5, beyond its bound of $0.01109")
	require.Equal(t, err, scope.Signal())
	require.Equal(t, "0.5", scope.Bill().Total().Cost.String())
	_, err = begin(ctx, hi(1))
	require.Equal(t, "0.5", exhausted(t, err, harness.LimitCost).Usage.Cost.String())

	ctx = withRecords(t, func(context.Context, string) (model.Usage, error) { return model.Usage{Cost: usd("0.012")}, nil })
	require.NoError(t, mustBegin(ctx, t, 1000).lose("gen"))
	_, err = begin(ctx, hi(1000))
	require.ErrorContains(t, err, "beyond its bound")
}
