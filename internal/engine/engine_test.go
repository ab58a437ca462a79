package engine_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

func spend(ctx context.Context, id, cost string) {
	attempt, _ := model.BeginAttempt(ctx, &model.Request{Model: id})
	_ = attempt.Settle(&model.Response{Usage: model.Usage{ModelCalls: 1, Cost: model.MustUSD(cost)}}, nil)
}

func begin(ctx context.Context, t *testing.T, kind engine.Kind, name string, opts engine.Options) *engine.Scope {
	t.Helper()
	s, err := engine.Begin(ctx, kind, name, opts)
	require.NoError(t, err)
	return s
}

func TestSpendRisesThroughEveryScope(t *testing.T) {
	root := begin(t.Context(), t, engine.Pipeline, "p", engine.Options{ID: "r1"})
	node := root.Enter(engine.Node, "n")
	detached := context.WithoutCancel(node)
	lead := begin(detached, t, engine.Agent, "lead", engine.Options{ID: "ignored"})
	helper := begin(lead, t, engine.Agent, "helper", engine.Options{})

	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() {
			spend(helper, "small", "0.1")
			spend(lead, "small", "0.000000000001")
		})
	}
	wg.Wait()
	spend(node, "big", "2")

	require.Equal(t, "r1", run.ID(helper))
	require.Empty(t, run.ID(t.Context()))
	require.Equal(t, "p/n/lead/helper", helper.Path())
	require.Equal(t, "10", helper.Bill().Total().Cost.String())
	require.Equal(t, "10.0000000001", lead.Bill().Total().Cost.String())
	bill := root.Bill()
	require.Equal(t, []string{"", "helper", "lead"}, []string{bill[0].Agent, bill[1].Agent, bill[2].Agent})
	require.Equal(t, 201, bill.Total().ModelCalls)
	require.Equal(t, "10.0000000001", bill.ByModel()["small"].Cost.String())
	require.Equal(t, "0.0000000001", bill.ByAgent()["lead"].Cost.String())
}

func say(ctx context.Context, text string) {
	engine.From(ctx).Emit(run.Event{Kind: run.TextDelta, Text: text})
}

func TestStreamNumbersParallelEventsAndEndsWithTheResult(t *testing.T) {
	failed := errors.New("failed")
	var late context.Context
	seq := 0
	for e, err := range engine.Stream(t.Context(), engine.Options{}, func(ctx context.Context) (int, error) {
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() { say(ctx, "x") })
		}
		wg.Wait()
		late = ctx
		return 42, failed
	}) {
		seq++
		require.Equal(t, seq, e.Seq)
		result, last := engine.ResultOf[int](e)
		require.Equal(t, seq == 51, last)
		require.Equal(t, last, err != nil)
		if last {
			require.Equal(t, 42, result)
		}
	}
	say(late, "after the end")
	require.Equal(t, 51, seq)
}

func TestANestedStreamAlsoFeedsTheOuterOne(t *testing.T) {
	var outer, inner []run.EventKind
	for e, err := range engine.Stream(t.Context(), engine.Options{}, func(ctx context.Context) (int, error) {
		for e, err := range engine.Stream(ctx, engine.Options{}, func(ctx context.Context) (int, error) { say(ctx, "x"); return 1, nil }) {
			assert.NoError(t, err)
			inner = append(inner, e.Kind)
		}
		return 2, nil
	}) {
		require.NoError(t, err)
		outer = append(outer, e.Kind)
	}
	require.Equal(t, []run.EventKind{run.TextDelta, run.Done}, inner)
	require.Equal(t, inner, outer)
}

func TestHoweverTheLoopEndsTheWorkIsCancelled(t *testing.T) {
	var ended error
	stream := engine.Stream(t.Context(), engine.Options{}, func(ctx context.Context) (int, error) {
		var wg sync.WaitGroup
		wg.Go(func() { say(ctx, "from another goroutine") })
		wg.Wait()
		say(ctx, "unheard")
		ended = ctx.Err()
		return 0, ended
	})

	for _, err := range stream {
		require.NoError(t, err)
		break
	}
	require.ErrorIs(t, ended, context.Canceled)

	ended = nil
	require.PanicsWithValue(t, "in the loop", func() {
		for _, err := range stream {
			require.NoError(t, err)
			panic("in the loop")
		}
	})
	require.ErrorIs(t, ended, context.Canceled)

	ended = nil
	var wg sync.WaitGroup
	wg.Go(func() {
		for _, err := range stream {
			assert.NoError(t, err)
			runtime.Goexit()
		}
		t.Error("the goroutine went on after Goexit")
	})
	wg.Wait()
	require.ErrorIs(t, ended, context.Canceled)
}

func TestHostDrainsAndThenCancels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := engine.Options{Host: run.NewHost()}
		quick, stuck := begin(t.Context(), t, engine.Pipeline, "quick", opts), begin(t.Context(), t, engine.Pipeline, "stuck", opts)
		deadline, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		drained := make(chan error)
		go func() { drained <- opts.Host.Drain(deadline) }()
		synctest.Wait()

		_, err := engine.Begin(t.Context(), engine.Pipeline, "new", opts)
		require.ErrorIs(t, err, run.ErrStopped)
		begin(quick, t, engine.Agent, "inner", opts).End(nil)
		require.NoError(t, quick.Err())
		quick.End(nil)

		require.ErrorContains(t, <-drained, "(1)")
		require.ErrorIs(t, context.Cause(stuck), run.ErrStopped)
		stuck.End(nil)
		require.NoError(t, opts.Host.Drain(t.Context()))
	})
}
