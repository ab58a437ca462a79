package mesh_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

func numbers(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func TestMapIsBoundedAndKeepsTheOrder(t *testing.T) {
	for concurrency, want := range map[int]int{0: 32, 1: 1, 5: 5} {
		synctest.Test(t, func(t *testing.T) {
			var busy gauge
			items, err := mesh.Map(t.Context(), numbers(50), concurrency, func(_ context.Context, n int) (int, error) {
				busy.work()
				time.Sleep(time.Duration(50 - n))
				return n * n, nil
			})
			require.NoError(t, err)
			require.Equal(t, want, busy.peak)
			require.Len(t, items, 50)
			for i, item := range items {
				require.Equal(t, mesh.Item[int]{Value: i * i}, item)
			}
		})
	}
}

func TestMapStopsAtTheFirstFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []mesh.NodeFunc[state]{logs("done"), waitsForCancellation, after(time.Second, fails), logs("never")}
		items, err := mesh.Map(t.Context(), numbers(4), 2, func(ctx context.Context, i int) (state, error) { return nodes[i](ctx, state{}) })
		require.EqualError(t, err, "item 2: broken")
		for i, want := range []error{nil, context.Canceled, errBroken, mesh.ErrNotRun} {
			require.ErrorIs(t, items[i].Err, want)
		}
		require.Zero(t, items[2].Value, "a failure does not pass for output")
	})
}

func TestIsolatedItemsHaveTheirOwnErrorCostAndEvents(t *testing.T) {
	var items []mesh.Item[int]
	g := single(func(ctx context.Context, s state) (_ state, err error) {
		items, err = mesh.Map(ctx, numbers(12), 0, func(ctx context.Context, n int) (int, error) {
			if spend(ctx, fmt.Sprint(n)); n%8 == 2 {
				panic(n)
			}
			return n, nil
		}, mesh.OnError(mesh.Isolate))
		return s, err
	})
	finished := map[int]string{}
	for e, err := range compile(t, g).Stream(t.Context(), state{}) {
		require.NoError(t, err)
		if e.Kind == run.ItemFinished {
			finished[e.Index] = fmt.Sprint(e.Path, " of ", e.Count, " $", e.Usage.Cost, " ", e.Err)
		}
		if res, ok := mesh.ResultOf[state](e); ok {
			require.Equal(t, "66", res.Usage.Cost.String())
			require.Equal(t, []string{"p/n/2: panic: 2", "p/n/10: panic: 10"}, describe(res.Failures))
		}
	}
	require.Len(t, finished, 12)
	require.Equal(t, "p/n/10 of 12 $10 panic: 10", finished[10])
	require.Equal(t, "11", items[11].Usage.Cost.String())
}

func TestARetriedItemStartsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts := 0
		items, err := mesh.Map(t.Context(), [][]int{{1}}, 0, func(ctx context.Context, item []int) (int, error) {
			spend(ctx, "1")
			item[0]++
			if attempts++; attempts == 1 {
				<-ctx.Done()
			}
			return item[0], nil
		}, mesh.Retry(mesh.RetryConfig{}), mesh.Timeout(time.Second))
		require.NoError(t, err)
		require.Equal(t, 2, items[0].Value)
		require.Equal(t, "2", items[0].Usage.Cost.String())
	})
}

func TestACancelledMapFailsEvenIfItsItemsAreIsolated(t *testing.T) {
	for _, exit := range []func(){func() {}, runtime.Goexit} {
		ctx, cancel := context.WithCancel(t.Context())
		items, err := mesh.Map(ctx, numbers(3), 1, func(context.Context, int) (int, error) { cancel(); exit(); return 1, nil }, mesh.OnError(mesh.Isolate))
		require.Error(t, err)
		require.ErrorIs(t, items[2].Err, mesh.ErrNotRun)
	}
}

func TestMapRefusesWhatItCannotDo(t *testing.T) {
	fn := func(context.Context, chan int) (int, error) { return 0, nil }
	for want, option := range map[string]mesh.NodeOption{
		"Stop or Isolate":                  mesh.OnError(mesh.SkipDependents),
		"a retry needs copies of the item": mesh.Retry(mesh.RetryConfig{}),
	} {
		_, err := mesh.Map(t.Context(), nil, 0, fn, option)
		require.ErrorContains(t, err, want)
	}
	_, err := mesh.Map(t.Context(), nil, -1, fn)
	require.ErrorContains(t, err, "negative")
	_, err = mesh.Map[int, int](t.Context(), nil, 0, nil)
	require.ErrorContains(t, err, "the function is nil")
}
