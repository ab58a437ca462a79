package durabletest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

func TestAResumerLendsARunNothing(t *testing.T) {
	store := begin(t)
	owner := harness.Identity{Subject: "tenant-1", Roles: []string{"read", "pay"}}
	for i, c := range []struct{ began, resumer, want harness.Identity }{
		{owner, harness.Identity{}, owner},
		{owner, harness.Identity{Subject: "ops", Roles: []string{"admin"}}, owner},
		{owner, harness.Identity{Subject: "tenant-1", Roles: []string{"read", "admin"}}, harness.Identity{Subject: "tenant-1", Roles: []string{"read"}}},
		{harness.Identity{}, harness.Identity{Subject: "ops", Roles: []string{"admin"}}, harness.Identity{}},
	} {
		var got harness.Identity
		p := compile(t, store, chain(do(cutOff()), do(func(ctx context.Context) error {
			got, _ = harness.IdentityOf(ctx)
			return nil
		})))
		res, err := p.Run(harness.WithIdentity(t.Context(), c.began), state{})
		require.ErrorIs(t, err, run.ErrSuspended)
		_, err = p.Resume(harness.WithIdentity(t.Context(), c.resumer), res.RunID)
		require.NoError(t, err)
		require.Equal(t, c.want, got, i)
	}
}

func TestAGrantIsNotWidenedByAResume(t *testing.T) {
	store, paid := begin(t), new(tally)
	provide := func(ctx context.Context, p harness.Policy) context.Context {
		return harness.WithPolicyProvider(ctx, harness.PolicyFunc(func(context.Context, harness.Identity) (harness.Policy, error) { return p, nil }))
	}
	narrow, wide := harness.Policy{Tools: []string{"search"}}, harness.Policy{Tools: []string{"*"}}
	for _, govern := range []func(context.Context, harness.Policy) context.Context{harness.WithPolicy, provide} {
		p := compile(t, store, chain(do(cutOff()), call(paid.refund(nil), "1")))
		res, err := p.Run(govern(harness.WithIdentity(t.Context(), harness.Identity{Subject: "tenant-1"}), narrow), state{})
		require.ErrorIs(t, err, run.ErrSuspended)
		_, err = p.Resume(govern(t.Context(), wide), res.RunID)
		require.ErrorContains(t, err, "the policy does not allow this tool")
	}
	require.Empty(t, paid.all())

	p := compile(t, store, chain(do(cutOff())))
	start(provide(harness.WithIdentity(t.Context(), harness.Identity{Subject: "tenant-1"}), wide), t, p, run.ErrSuspended)
	resume(t, p, harness.ErrNoProvider)
	requireStatus(t, store, "r", run.Suspended)
}

func TestLimitsAndSpendSurviveAndOnlyNarrow(t *testing.T) {
	store := begin(t)
	for i, c := range []struct {
		began, within, resumer harness.Budget
		limit                  harness.Limit
		calls                  int
	}{
		{began: harness.Budget{MaxModelCalls: 3}, resumer: harness.Budget{MaxModelCalls: 100}, limit: harness.LimitModelCalls, calls: 3},
		{began: harness.Budget{MaxModelCalls: 100}, resumer: harness.Budget{MaxModelCalls: -1}, limit: harness.LimitModelCalls, calls: 2},
		{within: harness.Budget{MaxModelCalls: 3}, limit: harness.LimitModelCalls, calls: 3},
	} {
		srv := echo(t)
		say := ask(srv.Client(), "hello")
		steps := within(say, say, do(cutOff()), say, say)
		p := compile(t, store, chain(func(ctx context.Context, s state) (state, error) { return steps(harness.WithBudget(ctx, c.within), s) }))
		res, err := p.Run(harness.WithBudget(t.Context(), c.began), state{})
		require.ErrorIs(t, err, run.ErrSuspended)
		res, err = p.Resume(harness.WithBudget(t.Context(), c.resumer), res.RunID)
		exhausted, ok := errors.AsType[*harness.BudgetError](err)
		require.True(t, ok, err)
		require.Equal(t, c.limit, exhausted.Limit)
		require.Len(t, srv.Requests(), c.calls, i)
		require.Equal(t, srv.Billed(), res.Usage)
	}
}

func TestACapOfNothingIsStillSetAfterAResume(t *testing.T) {
	store, srv := begin(t), echo(t)
	p := compile(t, store, chain(do(cutOff()), ask(srv.Client(), "hello")))
	start(harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("0")}), t, p, run.ErrSuspended)
	_, err := p.Resume(t.Context(), "r")
	require.ErrorContains(t, err, "budget for cost")
	require.Empty(t, srv.Requests())
}

func TestACallLostInFlightKeepsItsReservation(t *testing.T) {
	store, srv := begin(t), echo(t)
	var spent harness.Spending
	g := chain(ask(srv.Client(), "hello"), do(func(ctx context.Context) error {
		spent = harness.Spent(ctx)
		return nil
	}))
	// The run, the attempt, and then the result, which is lost.
	wire := &tripwire{Store: store, at: 4, trip: func() error { return errBoom }}
	start(harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1")}), t, compile(t, wire, g, mesh.WithLease(shortLease)), run.ErrSuspended)
	res := resume(t, compile(t, store, g), nil)
	require.Equal(t, 2, res.Usage.ModelCalls)
	require.Equal(t, 1, res.Usage.UnpricedCalls)
	require.Equal(t, res.Usage, spent.Usage)
	require.Positive(t, spent.Held.Cmp(res.Usage.Cost))
}

// aged shows a journal as if its first session had taken 10 minutes, a month ago.
type aged struct{ run.Store }

func (a aged) Entries(ctx context.Context, id string, after int64) ([]run.Entry, error) {
	entries, err := a.Store.Entries(ctx, id, after)
	then := time.Now().AddDate(0, -1, 0)
	for i := range entries {
		if entries[i].At = then; entries[i].Kind == journal.KindEnd {
			entries[i].At = then.Add(10 * time.Minute)
		}
	}
	return entries, err
}

func TestTimeAtWorkCountsAndTimePausedDoesNot(t *testing.T) {
	store := begin(t)
	for limit, want := range map[time.Duration]error{time.Hour: nil, 9 * time.Minute: context.DeadlineExceeded} {
		p := compile(t, aged{store}, chain(askAmount(0)))
		res, err := p.Run(harness.WithBudget(t.Context(), harness.Budget{MaxDuration: limit}), state{})
		require.ErrorIs(t, err, run.ErrPaused)
		decide(t, store, openPauses(t, store, 1)[0], harness.Decision{Answer: []byte("1")})
		_, err = p.Resume(t.Context(), res.RunID)
		require.ErrorIs(t, err, want)
	}
}

func TestACostThatWasLookedUpIsRestored(t *testing.T) {
	store, srv := begin(t), openroutertest.Start(t)
	srv.Script(openroutertest.Reply{Text: "hello", NoCost: true})
	var spent harness.Spending
	p := compile(t, store, chain(ask(srv.Client(), "hello"), do(func(ctx context.Context) error {
		harness.Reconcile(ctx)
		return nil
	}), do(cutOff()), do(func(ctx context.Context) error {
		spent = harness.Spent(ctx)
		return nil
	})))
	start(harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1")}), t, p, run.ErrSuspended)
	require.Equal(t, srv.Billed(), resume(t, p, nil).Usage)
	require.Zero(t, spent.Held.Sign())
}
