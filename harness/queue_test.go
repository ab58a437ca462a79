package harness_test

import (
	"context"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

func TestCallWaitsForThoseInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := capped(t.Context(), "0.02")
		first := mustBegin(ctx, t, 1000)
		require.Equal(t, "0.01109", harness.Spent(ctx).Reserved.String())
		second := await(ctx, 1000)
		time.Sleep(time.Hour)
		require.True(t, second.waits())

		require.NoError(t, first.bill("0.001"))
		require.False(t, second.waits())
		require.Equal(t, 1000, second.req.MaxTokens)

		third := await(ctx, 1000)
		require.NoError(t, second.bill("0.011"))
		require.False(t, third.waits())
		require.Equal(t, 691, third.req.MaxTokens, "lowered to the $0.008 that is left")
	})
}

func TestLoweringAndItsFloor(t *testing.T) {
	f := mustBegin(capped(t.Context(), "0.00365"), t, 0)
	require.Equal(t, 256, f.req.MaxTokens)
	_, err := begin(capped(t.Context(), "0.00364"), hi(0))
	require.EqualError(t, err, "budget for cost: $0.00364 of $0.00364 is left, and the next call may take $0.00365 even with a short answer")

	require.Equal(t, 8192, mustBegin(capped(t.Context(), "1"), t, 0).req.MaxTokens)
	require.Equal(t, 20, mustBegin(capped(t.Context(), "0.002"), t, 20).req.MaxTokens, "a caller may want less than the floor")

	thinks := hi(0)
	thinks.Reasoning.MaxTokens = 2000
	_, err = begin(capped(t.Context(), "0.02"), thinks)
	require.ErrorContains(t, err, "may take $0.02365")
}

func TestSmallCallsDoNotStarveALargeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := capped(t.Context(), "0.012")
		first := mustBegin(ctx, t, 100)
		large, small := await(ctx, 1000), await(capped(ctx, "1"), 100)
		require.True(t, small.waits(), "it would fit")

		free := hi(100)
		free.Model = "test/free"
		_, err := begin(ctx, free)
		require.NoError(t, err, "a free call takes nobody's room")

		require.NoError(t, first.bill("0"))
		require.False(t, large.waits())
		require.True(t, small.waits())
		require.NoError(t, large.bill("0"))
		require.False(t, small.waits())
	})
}

func TestCancelledWaiterMakesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := capped(t.Context(), "0.012")
		mustBegin(ctx, t, 100)
		brief, cancel := context.WithCancel(ctx)
		large, small, last := await(brief, 1000), await(ctx, 100), await(brief, 1000)
		cancel()
		require.False(t, small.waits())
		require.NoError(t, small.err)
		require.ErrorIs(t, large.err, context.Canceled)
		require.ErrorIs(t, last.err, context.Canceled)
		require.Equal(t, "0.00418", harness.Spent(ctx).Reserved.String())
	})
}

// talker streams one piece of text.
type talker struct{ model.Chat }

func (talker) Stream(context.Context, model.Request) iter.Seq2[model.Delta, error] {
	return func(yield func(model.Delta, error) bool) {
		_ = yield(model.Delta{Text: "a"}, nil) && yield(model.Delta{End: &model.Receipt{Usage: model.Usage{Cost: usd("0.001")}}}, nil)
	}
}

func TestCallInsideAStreamsLoop(t *testing.T) {
	for dollars, want := range map[string]int{"0.03": 1000, "0.02": 782, "0.012": 0} {
		synctest.Test(t, func(t *testing.T) {
			ctx := catalog.NewContext(capped(t.Context(), dollars), prices)
			a := newAgent(t, talker{}, agent.Config{Model: paid.ID, Options: model.Options{MaxTokens: 1000}})
			got := -1
			for e, err := range a.Stream(ctx, agent.Task{Description: "hi"}) {
				require.NoError(t, err)
				if e.Kind != run.TextDelta {
					continue
				}
				if f, err := begin(ctx, hi(1000)); err == nil {
					got = f.req.MaxTokens
					require.NoError(t, f.bill("0"))
				} else {
					got = 0
					exhausted(t, err, harness.LimitCost)
				}
			}
			require.Equal(t, want, got)
			require.Equal(t, "0", harness.Spent(ctx).Reserved.String())
		})
	}
}

func TestCallInsideAStreamsLoopOvertakesThoseWhoWaitForTheStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := capped(t.Context(), "0.015")
		stream := mustBegin(ctx, t, 1000)
		other := await(ctx, 1000)
		stream.Pause()
		require.NoError(t, mustBegin(ctx, t, 100).bill("0"))
		stream.Resume()
		require.NoError(t, stream.bill("0"))
		require.False(t, other.waits())
		require.Equal(t, 1000, other.req.MaxTokens)
	})
}
