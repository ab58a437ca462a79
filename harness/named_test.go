package harness_test

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

var errStoreDown = errors.New("the store is down")

// shelf is a store of documents alone, for tests that need the clock of synctest.
type shelf struct {
	run.Store
	mu   sync.Mutex
	docs map[string]run.Document
}

func newShelf() *shelf { return &shelf{docs: map[string]run.Document{}} }

func (s *shelf) Document(_ context.Context, _, key string) (run.Document, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if doc, ok := s.docs[key]; ok {
		return doc, nil
	}
	return run.Document{}, run.ErrNotFound
}

func (s *shelf) Commit(_ context.Context, b run.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	doc := b.Documents[0]
	if s.docs[doc.Key].Version+1 != doc.Version {
		return run.ErrConflict
	}
	s.docs[doc.Key] = doc
	return nil
}

// flakyHandle is a way to a store, over which budgets can cease to be written.
type flakyHandle struct {
	run.Store
	down atomic.Bool
}

func (h *flakyHandle) Commit(ctx context.Context, b run.Batch) error {
	if h.down.Load() && len(b.Documents) > 0 && b.Documents[0].Space == "budget" {
		return errStoreDown
	}
	return h.Store.Commit(ctx, b)
}

func tenantOf(store run.Store, name, dollars string) harness.NamedBudget {
	return harness.NamedBudget{Store: store, Name: name, MaxCost: usd(dollars)}
}

func under(ctx context.Context, budgets ...harness.NamedBudget) context.Context {
	for _, b := range budgets {
		ctx = harness.WithNamedBudget(ctx, b)
	}
	return ctx
}

func spentOf(t *testing.T, b harness.NamedBudget) harness.Spending {
	t.Helper()
	spent, err := b.Spent(t.Context())
	require.NoError(t, err)
	return spent
}

// waitsAfter lets a call that polls a named budget do so for a while.
func (w *waiter) waitsAfter(d time.Duration) bool {
	time.Sleep(d)
	return w.waits()
}

func TestNamedBudgetStartsAnewEachPeriod(t *testing.T) {
	const day = 24 * time.Hour
	for period, length := range map[harness.Period]time.Duration{harness.Hourly: time.Hour, harness.Daily: day, harness.Monthly: 31 * day} {
		synctest.Test(t, func(t *testing.T) { // which begins at midnight on 1 January, UTC
			forever := tenantOf(newShelf(), "t", "1")
			b := tenantOf(forever.Store, "t", "0.023")
			b.Period = period
			ctx := under(t.Context(), b, forever)
			require.NoError(t, mustBegin(ctx, t, 1000).bill("0.011"))
			time.Sleep(length - 2*time.Second)
			late, next := mustBegin(ctx, t, 1000), await(ctx, 1000)
			require.True(t, next.waitsAfter(time.Second))
			require.False(t, next.waitsAfter(2*time.Second))
			require.NoError(t, errors.Join(late.bill("0.011"), next.bill("0.002")))
			require.Equal(t, usd("0.002"), spentOf(t, b).Usage.Cost)
			require.Equal(t, usd("0.024"), spentOf(t, forever).Usage.Cost)
		})
	}
}

func TestStakeLastsWhileItsProcessLives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := tenantOf(newShelf(), "t", "0.02")
		frozen := &flakyHandle{Store: b.Store}
		slow := mustBegin(under(t.Context(), tenantOf(frozen, "t", "0.02")), t, 1000)
		next := await(under(t.Context(), b), 1000)
		require.True(t, next.waitsAfter(5*time.Minute))

		frozen.down.Store(true)
		require.False(t, next.waitsAfter(17*time.Second))
		require.Equal(t, 782, next.req.MaxTokens)
		require.NoError(t, next.bill("0.001"))
		spent := spentOf(t, b)
		require.Equal(t, "0.01109", spent.Held.String())
		require.Equal(t, model.Usage{ModelCalls: 2, UnpricedCalls: 1, Cost: usd("0.001")}, spent.Usage)

		frozen.down.Store(false)
		require.NoError(t, slow.bill("0.002"))
		require.Equal(t, harness.Spending{Usage: model.Usage{ModelCalls: 2, Cost: usd("0.003")}, Held: usd("0"), Reserved: usd("0")}, spentOf(t, b))
	})
}

func TestNamedBudgetDoesNotWaitForEverForItsOwnStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := under(t.Context(), tenantOf(newShelf(), "t", "0.02"))
		stream := mustBegin(ctx, t, 1000)
		stream.Pause()
		require.NoError(t, mustBegin(ctx, t, 1000).bill("0.001"))
		stream.Resume()
		require.NoError(t, stream.bill("0.001"))
	})
}

func TestNamedBudgetsInOppositeOrdersDoNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newShelf()
		a, b := tenantOf(store, "a", "0.02"), tenantOf(store, "b", "0.02")
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		first := mustBegin(under(ctx, b), t, 1000)
		ab := await(under(ctx, a, b), 1000)
		require.True(t, ab.waitsAfter(time.Minute))
		require.Zero(t, spentOf(t, a).Reserved.Sign())
		require.NoError(t, first.bill("0.001"))
		require.NoError(t, mustBegin(under(ctx, b, a), t, 1000).bill("0.001"))
		require.False(t, ab.waitsAfter(time.Second))
		require.NoError(t, ab.bill("0.001"))
		require.Equal(t, usd("0.002"), spentOf(t, a).Usage.Cost)
		require.Equal(t, usd("0.003"), spentOf(t, b).Usage.Cost)
	})
}

func TestBudgetNamedTwiceCountsOnce(t *testing.T) {
	store := newShelf()
	for name, second := range map[string]run.Store{"one handle": store, "two handles": &flakyHandle{Store: store}} {
		synctest.Test(t, func(t *testing.T) {
			wide, narrow := tenantOf(store, name, "1"), tenantOf(second, name, "0.012")
			wide.MaxToolCalls, narrow.MaxToolCalls = 5, 1
			ctx, cancel := context.WithTimeout(under(t.Context(), wide, narrow), time.Hour)
			defer cancel()
			require.NoError(t, mustBegin(ctx, t, 1000).bill("0.01"))
			_, err := begin(ctx, hi(1000))
			exhausted(t, err, harness.LimitCost)
			look, _ := probe("look")
			require.NoError(t, use(ctx, look, ""))
			exhausted(t, use(ctx, look, ""), harness.LimitToolCalls)
			require.Equal(t, harness.Spending{Usage: model.Usage{ModelCalls: 1, Cost: usd("0.01")}, ToolCalls: 1, Held: usd("0"), Reserved: usd("0")}, spentOf(t, wide))
		})
	}
}

func TestRefusedCallsUseUpNoOtherBudget(t *testing.T) {
	all := harness.NamedBudget{Store: newShelf(), Name: "all", MaxToolCalls: 9, MaxModelCalls: 9}
	one := harness.NamedBudget{Store: all.Store, Name: "one", MaxToolCalls: 1, MaxModelCalls: 1}
	ctx := under(t.Context(), all, one)
	look, ran := probe("look")
	require.NoError(t, errors.Join(use(ctx, look, ""), mustBegin(ctx, t, 10).bill("0.001")))
	exhausted(t, use(ctx, look, ""), harness.LimitToolCalls)
	_, err := begin(ctx, hi(10))
	exhausted(t, err, harness.LimitModelCalls)
	require.EqualValues(t, 1, ran.Load())
	for _, spent := range []harness.Spending{spentOf(t, all), spentOf(t, one), harness.Spent(ctx)} {
		require.Equal(t, [2]int{1, 1}, [2]int{spent.ToolCalls, spent.Usage.ModelCalls})
	}
}

func TestCallsWaitForTheLookUpOfANamedBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int64
		b := tenantOf(newShelf(), "t", "0.013")
		ctx := catalog.NewContext(under(t.Context(), b), records{prices, func(ctx context.Context, _ string) (model.Usage, error) {
			if asked.Add(1) == 1 {
				<-ctx.Done()
				return model.Usage{}, ctx.Err()
			}
			return model.Usage{Cost: usd("0.001")}, nil
		}})
		require.NoError(t, mustBegin(ctx, t, 1000).lose("gen-1"))
		impatient, cancel := context.WithCancel(ctx)
		first, second := await(impatient, 1000), await(ctx, 1000)
		require.True(t, second.waitsAfter(5*time.Second))
		cancel()
		require.False(t, second.waitsAfter(2*time.Second))
		require.ErrorIs(t, first.err, context.Canceled)
		require.NoError(t, second.err)
		require.NoError(t, second.bill("0.002"))
		require.EqualValues(t, 2, asked.Load())
		require.Equal(t, harness.Spending{Usage: model.Usage{ModelCalls: 2, Cost: usd("0.003")}, Held: usd("0"), Reserved: usd("0")}, spentOf(t, b))
	})
}

func TestBillThatIsNeverFoundStaysHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, asked := tenantOf(newShelf(), "t", "0.013"), 0
		ctx := catalog.NewContext(under(t.Context(), b), records{prices, func(context.Context, string) (model.Usage, error) {
			asked++
			return model.Usage{}, model.ErrNotFound
		}})
		require.NoError(t, mustBegin(ctx, t, 1000).lose("gen-1"))
		for i := range 30 {
			_, err := begin(ctx, hi(1000))
			require.Equal(t, "0.01109", exhausted(t, err, harness.LimitCost).Held.String())
			require.Equal(t, min(i/2+1, 10), asked)
			time.Sleep(31 * time.Second)
		}
	})
}

func TestOverrunOfANamedBudgetIsRecordedInFull(t *testing.T) {
	b := tenantOf(newShelf(), "t", "0.1")
	require.Contains(t, exhausted(t, mustBegin(under(t.Context(), b), t, 1000).bill("0.5"), harness.LimitCost).Reason, "beyond its bound")
	_, err := begin(under(t.Context(), b), hi(1000))
	require.Equal(t, usd("0.5"), exhausted(t, err, harness.LimitCost).Usage.Cost)
}

func TestNothingIsSpentThatTheStoreDidNotReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &flakyHandle{Store: newShelf()}
		b := tenantOf(store, "t", "1")
		b.MaxToolCalls = 5
		ctx := under(t.Context(), b)
		unsettled := mustBegin(ctx, t, 1000)
		store.down.Store(true)
		require.NoError(t, unsettled.bill("0.001"))
		_, err := begin(ctx, hi(1000))
		require.ErrorIs(t, err, errStoreDown)
		look, ran := probe("look")
		scope := inRun(ctx, t)
		require.ErrorIs(t, use(scope, look, ""), errStoreDown)
		require.ErrorIs(t, scope.Signal(), errStoreDown)
		require.Zero(t, ran.Load())
		require.Zero(t, harness.Spent(ctx).Reserved.Sign())
		time.Sleep(time.Minute)
		require.Equal(t, "0.01109", spentOf(t, b).Held.String())
	})
	for _, b := range []harness.NamedBudget{{Name: "t"}, {Store: newShelf()}, {Store: newShelf(), Name: "t", Period: "week"}} {
		_, err := begin(under(t.Context(), b), hi(10))
		require.ErrorContains(t, err, "needs a Store, a Name and one of the known periods")
	}
}

func TestNamedBudgetInAStoreThatCannotBeCompared(t *testing.T) {
	type labelled struct {
		run.Store
		_ []string
	}
	b := harness.NamedBudget{Store: labelled{Store: newShelf()}, Name: "t", MaxToolCalls: 1}
	read, _ := probe("read")
	_, err := harness.CallTool(under(t.Context(), b), read, tool.Call{Arguments: "{}"})
	require.NoError(t, err)
	require.Equal(t, 1, spentOf(t, b).ToolCalls)
}

// A refusal that shares a commit with other changes must leave no trace in it.
func TestRefusedToolCallsAreNotCounted(t *testing.T) {
	b := harness.NamedBudget{Store: handleOn(t, filepath.Join(t.TempDir(), "runs.db")), Name: "t", MaxToolCalls: 20}
	read, calls := probe("read")
	var all sync.WaitGroup
	for range 100 {
		all.Go(func() { _, _ = harness.CallTool(under(t.Context(), b), read, tool.Call{Arguments: "{}"}) })
	}
	all.Wait()
	require.EqualValues(t, 20, calls.Load())
	require.Equal(t, 20, spentOf(t, b).ToolCalls)
}
