package durabletest_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func TestAJoinGetsTheBranchThatFinishedAndTheOneThatWaited(t *testing.T) {
	t.Parallel()
	dsn, did := sqlite(t), new(tally)
	build := func(store run.Store) *mesh.Pipeline[state] {
		g := mesh.NewGraph[state]()
		g.AddFunc("A", did.step("A"))
		g.AddFunc("B", call(did.refund(nil), "B"))
		g.AddFunc("join", did.step("join"))
		g.AddFork(mesh.Start, "B", "A")
		g.AddEdge("A", "join")
		g.AddEdge("B", "join")
		g.AddEdge("join", mesh.End)
		return compile(t, store, g)
	}
	start(harness.WithPolicy(t.Context(), approveWrites), t, build(open(t, dsn)), run.ErrPaused)
	require.Equal(t, []string{"A"}, did.all())

	store := open(t, dsn)
	requireStatus(t, store, "r", run.Paused)
	decide(t, store, openPauses(t, store, 1)[0], approved)
	require.Equal(t, []string{"paid B", "A", "join"}, resume(t, build(store), nil).State.Log)
	require.Equal(t, []string{"A", "B", "join"}, did.all())
}

func TestOfTwoRefundsInOneTurnOnlyTheApprovedIsPaid(t *testing.T) {
	store, srv, paid := begin(t), openroutertest.Start(t), new(tally)
	srv.Script(refunds("1", "2"), openroutertest.Say("done"))
	p := compile(t, store, chain(work(newAgent(t, srv.Client(), agent.Config{Tools: []tool.Tool{paid.refund(nil)}}), "refund both")))
	start(harness.WithPolicy(t.Context(), approveWrites), t, p, run.ErrPaused)
	pauses := openPauses(t, store, 2)
	require.NotEqual(t, pauses[0].ID, pauses[1].ID)

	decide(t, store, pauses[1], harness.Decision{Reason: "too late"})
	resume(t, p, run.ErrPaused)
	require.Equal(t, pauses[:1], openPauses(t, store, 1))
	decide(t, store, pauses[0], approved)
	for range 2 {
		res := resume(t, p, nil)
		require.Equal(t, []string{"1"}, paid.all())
		require.Equal(t, srv.Billed(), res.Usage)
		require.Len(t, res.Denials, 1)
		require.Equal(t, 1, res.Metrics.ToolCalls)
	}
	require.Contains(t, srv.Requests()[1].ToolResults()[1].Text, "too late")
}

func TestAPauseSaysWhatItIsAboutAndIsDecidedOnce(t *testing.T) {
	store := begin(t)
	ctx := harness.WithIdentity(harness.WithPolicy(t.Context(), approveWrites), harness.Identity{Subject: "tenant-1"})
	start(ctx, t, compile(t, store, chain(call(new(tally).refund(nil), "1"))), run.ErrPaused)
	pause := openPauses(t, store, 1)[0]
	require.Equal(t, harness.Pause{
		ID: pause.ID, Kind: harness.PauseApproval, RunID: "r", Path: "p/a/refund", Identity: harness.Identity{Subject: "tenant-1"},
		Tool: "refund", Arguments: `{"id":"1"}`, Effects: tool.Write, Created: pause.Created, Expires: pause.Expires,
	}, pause)
	require.Equal(t, 7*24*time.Hour, pause.Expires.Sub(pause.Created))
	require.ErrorContains(t, harness.Decide(ctx, store, pause.ID, approved), "needs By")
	require.ErrorIs(t, harness.Decide(ctx, store, "other", harness.Decision{By: "ops"}), run.ErrNotFound)

	var deciders sync.WaitGroup
	errs := make([]error, 8)
	for i := range errs {
		deciders.Go(func() { errs[i] = harness.Decide(ctx, store, pause.ID, harness.Decision{By: strconv.Itoa(i)}) })
	}
	deciders.Wait()
	pause, err := harness.PauseOf(ctx, store, pause.ID)
	require.NoError(t, err)
	for i, err := range errs {
		if strconv.Itoa(i) == pause.Decision.By {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, harness.ErrDecided)
		}
	}
}

func TestAnApprovalHoldsOnlyForItsArguments(t *testing.T) {
	store, paid := begin(t), new(tally)
	start(harness.WithPolicy(t.Context(), approveWrites), t, compile(t, store, chain(call(paid.refund(nil), "1"))), run.ErrPaused)
	decide(t, store, openPauses(t, store, 1)[0], approved)
	resume(t, compile(t, store, chain(call(paid.refund(nil), "2"))), run.ErrPaused)
	require.JSONEq(t, `{"id":"2"}`, openPauses(t, store, 1)[0].Arguments)
	require.Empty(t, paid.all())
}

func askAmount(within time.Duration) step {
	return func(ctx context.Context, s state) (state, error) {
		amount, err := harness.Ask[int](ctx, "How much?", within)
		return s.with(strconv.Itoa(amount)), err
	}
}

func TestAQuestionTakesOnlyAnAnswerThatFits(t *testing.T) {
	store := begin(t)
	p := compile(t, store, chain(askAmount(0), askAmount(0)))
	start(t.Context(), t, p, run.ErrPaused)
	pause := openPauses(t, store, 1)[0]
	require.Equal(t, "How much?", pause.Question)
	require.ErrorContains(t, harness.Decide(t.Context(), store, pause.ID, harness.Decision{By: "ops", Answer: []byte(`"ten"`)}), "does not fit")
	decide(t, store, pause, harness.Decision{Answer: []byte("10")})
	require.Equal(t, []string{"10"}, resume(t, p, run.ErrPaused).State.Log)

	decide(t, store, openPauses(t, store, 1)[0], harness.Decision{Reason: "no idea"})
	resume(t, p, harness.ErrUnanswered)
	requireStatus(t, store, "r", run.Failed)
}

func TestWhatExpiresIsRefused(t *testing.T) {
	store, paid := begin(t), new(tally)
	policy := approveWrites
	policy.ApprovalTimeout = time.Nanosecond
	p := compile(t, store, chain(call(paid.refund(nil), "1")))
	_, err := p.Run(harness.WithPolicy(t.Context(), policy), state{})
	require.ErrorContains(t, err, "nobody decided in time")
	require.Empty(t, paid.all())
	pauses, err := harness.Pauses(t.Context(), store, harness.PauseFilter{All: true})
	require.NoError(t, err)
	require.True(t, pauses[0].Decision.Expired)
	require.ErrorIs(t, harness.Decide(t.Context(), store, pauses[0].ID, harness.Decision{By: "ops"}), harness.ErrExpired)

	start(t.Context(), t, compile(t, store, chain(askAmount(time.Nanosecond))), harness.ErrUnanswered)
}

func TestPausesAreOpenTogetherAtAnyDepth(t *testing.T) {
	store, srv, paid := begin(t), openroutertest.Start(t), new(tally)
	srv.Script(openroutertest.Call("delegate_to_payer", `{"task":"pay"}`), refunds("3"), openroutertest.Say("paid 3"), openroutertest.Say("done"))
	refund := paid.refund(nil)
	payer := newAgent(t, srv.Client(), agent.Config{Name: "payer", Tools: []tool.Tool{refund}})
	boss := newAgent(t, srv.Client(), agent.Config{Name: "boss", Delegates: []*agent.Agent{payer}})
	g := mesh.NewGraph[state]()
	g.AddFunc("map", func(ctx context.Context, s state) (state, error) {
		_, err := mesh.Map(ctx, []string{"1", "2"}, 1, func(ctx context.Context, id string) (state, error) { return call(refund, id)(ctx, state{}) })
		return s, err
	})
	g.AddNode("inner", node.Call(inner(t, chain(work(boss, "see to it")))))
	g.AddFork(mesh.Start, "map", "inner")
	g.AddEdge("map", mesh.End)
	g.AddEdge("inner", mesh.End)
	p := compile(t, store, g)

	start(harness.WithPolicy(t.Context(), approveWrites), t, p, run.ErrPaused)
	pauses := openPauses(t, store, 3)
	require.Equal(t, "p/inner/"+t.Name()+"/a/boss/delegate_to_payer/payer/refund", pauses[2].Path)
	decide(t, store, pauses[2], approved)
	decide(t, store, pauses[1], approved)
	resume(t, p, run.ErrPaused)
	require.ElementsMatch(t, []string{"2", "3"}, paid.all())
	decide(t, store, pauses[0], approved)
	res := resume(t, p, nil)
	require.ElementsMatch(t, []string{"1", "2", "3"}, paid.all())
	require.Equal(t, srv.Billed(), res.Usage)
	require.Equal(t, 4, res.Metrics.ToolCalls)
}

func TestAToolThatPausesIsOneCall(t *testing.T) {
	store := begin(t)
	sub := node.Tool("sub", "", inner(t, chain(askAmount(0))), func(order) state { return state{} }, func(r mesh.Result[state]) string { return r.State.Log[0] })
	p := compile(t, store, chain(call(sub, "1")))
	start(harness.WithBudget(t.Context(), harness.Budget{MaxToolCalls: 1}), t, p, run.ErrPaused)
	resume(t, p, run.ErrPaused)
	decide(t, store, openPauses(t, store, 1)[0], harness.Decision{Answer: []byte("10")})
	res := resume(t, p, nil)
	require.Equal(t, []string{"10"}, res.State.Log)
	require.Equal(t, 1, res.Metrics.ToolCalls)
}

func TestADroppedPauseStillHoldsWhatFollows(t *testing.T) {
	store, paid := begin(t), new(tally)
	pay := call(paid.refund(nil), "1")
	sub := inner(t, chain(pay))
	p := compile(t, store, chain(func(ctx context.Context, s state) (state, error) {
		_, _ = askAmount(0)(ctx, s)
		_, _ = pay(ctx, s)
		_, _ = sub.Run(ctx, s)
		_, _ = mesh.Map(ctx, []state{s}, 1, pay)
		return s, nil
	}), mesh.WithNodeDefaults(mesh.Retry(mesh.RetryConfig{}), mesh.OnError(mesh.Isolate)))
	start(t.Context(), t, p, run.ErrPaused)
	require.Empty(t, paid.all())
	decide(t, store, openPauses(t, store, 1)[0], harness.Decision{Answer: []byte("10")})
	resume(t, p, nil)
	require.Len(t, paid.all(), 3)
}

func TestAPausedRunHoldsNoGoroutineAndNoLease(t *testing.T) {
	store := open(t, sqlite(t))
	p := compile(t, store, chain(askAmount(0)))
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	start(t.Context(), t, p, run.ErrPaused)
	require.NoError(t, store.Delete(t.Context(), "r"))
	openPauses(t, store, 0)
}

func TestPolicyIsCheckedAgainAfterAnApproval(t *testing.T) {
	store, paid := begin(t), new(tally)
	p := compile(t, store, chain(call(paid.refund(nil), "1")))
	start(harness.WithPolicy(t.Context(), approveWrites), t, p, run.ErrPaused)
	decide(t, store, openPauses(t, store, 1)[0], approved)
	_, err := p.Resume(harness.WithPolicy(t.Context(), harness.Policy{}), "r")
	require.ErrorContains(t, err, "the policy does not allow this tool")
	require.Empty(t, paid.all())
}

func TestOnceAPersonIsAskedNoApproverCanAnswer(t *testing.T) {
	store, paid := begin(t), new(tally)
	p := compile(t, store, chain(call(paid.refund(nil), "1")))
	with := func(d harness.Decision) context.Context {
		return harness.WithApprover(t.Context(), func(context.Context, harness.Approval) (harness.Decision, error) { return d, nil })
	}
	start(harness.WithPolicy(with(harness.Decision{Later: true}), approveWrites), t, p, run.ErrPaused)
	_, err := p.Resume(with(approved), "r")
	require.ErrorIs(t, err, run.ErrPaused)
	require.Empty(t, paid.all())
}
