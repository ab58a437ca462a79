package durabletest_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func TestEachWayToSettleAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		decision harness.Decision
		log      []string
		payments int
	}{
		"it took effect": {harness.Decision{Answer: []byte(`"found it"`)}, []string{"found it"}, 1},
		"make it again":  {approved, []string{"paid 1"}, 2},
		"give it up":     {harness.Decision{}, nil, 1},
	} {
		t.Run(name, func(t *testing.T) {
			store, paid := begin(t), new(tally)
			p := compile(t, store, chain(call(paid.refund(cutOff()), "1")))
			start(t.Context(), t, p, run.ErrSuspended)
			resume(t, p, run.ErrPaused)
			pause := openPauses(t, store, 1)[0]
			require.Equal(t, harness.PauseUnknown, pause.Kind)
			require.Zero(t, pause.Expires)
			decide(t, store, pause, c.decision)
			for range 2 {
				res, err := p.Resume(t.Context(), "r")
				if c.log == nil {
					require.ErrorContains(t, err, "decided not to make it again")
				} else {
					require.NoError(t, err)
					require.Equal(t, c.payments, res.Metrics.ToolCalls)
				}
				require.Equal(t, c.log, res.State.Log)
				require.Len(t, paid.all(), c.payments)
			}
		})
	}
}

func TestARepeatableCallIsMadeAgainUnderTheSameKey(t *testing.T) {
	t.Parallel()
	for name, option := range map[string]tool.Option{"idempotent": tool.Idempotent(), "read": tool.WithEffects(tool.Read)} {
		t.Run(name, func(t *testing.T) {
			store, keys, crash := begin(t), new(tally), cutOff()
			refund := new(tally).refund(func(ctx context.Context) error {
				keys.add(tool.IdempotencyKey(ctx))
				return crash(ctx)
			}, option)
			p := compile(t, store, chain(within(call(refund, "1"), call(refund, "1"))))
			start(t.Context(), t, p, run.ErrSuspended)
			resume(t, p, nil)
			_, err := p.Run(t.Context(), state{})
			require.NoError(t, err)
			all := keys.all()
			require.Equal(t, all[0], all[1])
			require.Len(t, slices.Compact(slices.Sorted(slices.Values(all))), 4, "each call of each run has its own")
		})
	}
}

func TestACallInDoubtIsNeverReportedAsNotRun(t *testing.T) {
	store := begin(t)
	p := compile(t, store, chain(call(new(tally).refund(cutOff(), tool.Idempotent()), "1")))
	start(t.Context(), t, p, run.ErrSuspended)
	_, err := p.Resume(harness.WithPolicy(t.Context(), harness.Policy{}), "r")
	require.ErrorIs(t, err, run.ErrPaused)
	require.Equal(t, harness.PauseUnknown, openPauses(t, store, 1)[0].Kind)
}

var quickRetry = mesh.WithNodeDefaults(mesh.Retry(mesh.RetryConfig{InitialDelay: time.Microsecond}))

func TestARetriedNodePaysOnceUnderABusinessKey(t *testing.T) {
	for _, store := range []run.Store{begin(t), nil} {
		srv, paid := openroutertest.Start(t), new(tally)
		srv.Script(refunds("1"), openroutertest.Say("done"), refunds("1"), openroutertest.Say("done"))
		clerk := newAgent(t, srv.Client(), agent.Config{Tools: []tool.Tool{paid.refund(nil, byOrder)}})
		start(t.Context(), t, compile(t, store, chain(within(work(clerk, "refund"), do(firstTime(errBoom)))), quickRetry), nil)
		require.Equal(t, []string{"1"}, paid.all())
		first, second := srv.Requests()[1].ToolResults()[0], srv.Requests()[3].ToolResults()[0]
		require.NotEqual(t, first.CallID, second.CallID)
		require.Equal(t, "paid 1", second.Text)
	}
}

func TestABusinessKeyHoldsAcrossRunsAndOutlivesThem(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, dsn string) {
		store, paid := open(t, dsn), new(tally)
		p := compile(t, store, chain(call(paid.refund(nil, byOrder), "1")))
		var runs sync.WaitGroup
		errs := make([]error, 6)
		for i := range errs {
			runs.Go(func() { _, errs[i] = p.Run(t.Context(), state{}) })
		}
		runs.Wait()
		require.NoError(t, errors.Join(errs...))
		pruned, err := store.Prune(t.Context(), time.Now().Add(time.Hour))
		require.NoError(t, err)
		require.Equal(t, len(errs), pruned)
		require.Equal(t, []string{"paid 1"}, start(t.Context(), t, p, nil).State.Log)
		require.Equal(t, []string{"1"}, paid.all())
	})
}

func TestAToolsOwnErrorFreesItsKey(t *testing.T) {
	store, tried := begin(t), new(tally)
	p := compile(t, store, chain(call(tried.refund(firstTime(errBoom), byOrder), "1")))
	start(t.Context(), t, p, errBoom)
	resume(t, p, nil)
	require.Len(t, tried.all(), 2)
}

func TestAKeyInDoubtPausesEveryRunThatWantsIt(t *testing.T) {
	store, paid := begin(t), new(tally)
	p := compile(t, store, chain(call(paid.refund(firstTime(tool.Abort(errBoom)), byOrder), "1")))
	start(t.Context(), t, p, tool.ErrAborted)
	other, err := p.Run(t.Context(), state{})
	require.ErrorIs(t, err, run.ErrPaused)
	pause := openPauses(t, store, 1)[0]
	resume(t, p, run.ErrPaused)

	decide(t, store, pause, harness.Decision{Answer: []byte(`"found it"`)})
	_, err = p.Resume(t.Context(), other.RunID)
	require.NoError(t, err)
	require.Equal(t, []string{"found it"}, resume(t, p, nil).State.Log)
	require.Len(t, paid.all(), 1)
	openPauses(t, store, 0)
}

func TestAReplayThatFailsBeforeItsWriteIsNotRetried(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string][2]func(context.Context) error{
		"in the write": {cutOff(), firstTime(nil)}, "after it": {nil, cutOff()},
	} {
		t.Run(name, func(t *testing.T) {
			store, paid := begin(t), new(tally)
			pay := call(paid.refund(crash[0]), "1")
			start(t.Context(), t, compile(t, store, chain(within(pay, do(crash[1]))), quickRetry), run.ErrSuspended)
			_, err := compile(t, store, chain(within(do(firstTime(errBoom)), pay)), quickRetry).Resume(t.Context(), "r")
			require.ErrorContains(t, err, `not retried, because tool "refund"`)
			require.Len(t, paid.all(), 1)
		})
	}
}

func TestOnceGivesAResumedNodeWhatItGaveBefore(t *testing.T) {
	store, seen, crash := begin(t), new(tally), cutOff()
	p := compile(t, store, chain(func(ctx context.Context, s state) (state, error) {
		now, err := harness.Once(ctx, "now", struct{}{}, func(context.Context, struct{}) (time.Time, error) {
			return time.Now(), nil
		}, tool.WithEffects(tool.Read))
		seen.add(now.Format(time.RFC3339Nano))
		return s, cmp.Or(err, crash(ctx))
	}))
	start(harness.WithPolicy(t.Context(), harness.Policy{}), t, p, run.ErrSuspended)
	resume(t, p, nil)
	require.Equal(t, seen.all()[0], seen.all()[1])

	_, err := harness.Once(t.Context(), "any", 1, func(context.Context, int) (any, error) { return 1, nil })
	require.ErrorContains(t, err, "interface")
}
