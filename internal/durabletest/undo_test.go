package durabletest_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/run"
)

// undoing returns an undo that notes the state which it was given.
func undoing(did *tally, before func(context.Context) error) func(context.Context, state) error {
	return func(ctx context.Context, s state) error {
		if before != nil {
			if err := before(ctx); err != nil {
				return err
			}
		}
		did.add("undo " + strings.Join(s.Log, ""))
		return nil
	}
}

func TestCompensationSurvivesCrashesBeforeAndWithinIt(t *testing.T) {
	store, did := begin(t), new(tally)
	sub := chain(did.step("b"), did.step("c"))
	sub.AddUndo("a", undoing(did, cutOff()))
	sub.AddUndo("b", undoing(did, nil))
	g := chain(did.step("a"), node.Call(inner(t, sub)), do(cutOff()), within(did.step("d"), fail))
	g.AddUndo("a", undoing(did, nil))
	p := compile(t, store, g)

	start(t.Context(), t, p, run.ErrSuspended)
	require.Equal(t, []string{"a", "b", "c"}, did.all(), "suspending undoes nothing")
	resume(t, p, run.ErrSuspended)
	for range 2 {
		_, err := p.Resume(t.Context(), "r")
		require.ErrorContains(t, err, "boom")
		require.NotErrorIs(t, err, run.ErrSuspended)
		require.Equal(t, []string{"a", "b", "c", "d", "undo abc", "undo ab", "undo a"}, did.all())
		requireStatus(t, store, "r", run.Failed)
	}
}

func TestAnUndoCanWaitForApproval(t *testing.T) {
	store, paid := begin(t), new(tally)
	g := chain(within(), fail)
	g.AddUndo("a", func(ctx context.Context, s state) error {
		_, err := call(paid.refund(nil), "1")(ctx, s)
		return err
	})
	p := compile(t, store, g)
	start(harness.WithPolicy(t.Context(), approveWrites), t, p, run.ErrPaused)
	decide(t, store, openPauses(t, store, 1)[0], approved)
	_, err := p.Resume(t.Context(), "r")
	require.ErrorContains(t, err, "boom")
	require.Equal(t, []string{"1"}, paid.all())
}

func TestCancellingCompensatesAndSuspendingDoesNot(t *testing.T) {
	store := begin(t)
	for cause, want := range map[error]struct {
		status run.Status
		did    []string
	}{
		context.Canceled: {run.Cancelled, []string{"a", "undo a"}},
		run.ErrSuspended: {run.Suspended, []string{"a"}},
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		did := new(tally)
		g := chain(did.step("a"), do(func(ctx context.Context) error {
			cancel(cause)
			return ctx.Err()
		}))
		g.AddUndo("a", undoing(did, nil))
		p := compile(t, store, g)
		res, err := p.Run(ctx, state{})
		require.ErrorIs(t, err, cause)
		requireStatus(t, store, res.RunID, want.status)
		_, err = p.Resume(t.Context(), res.RunID)
		require.Equal(t, want.status == run.Suspended, err == nil, err)
		require.Equal(t, want.did, did.all())
	}
}

func TestAFailureBesideAPauseEndsTheRunAndClosesThePause(t *testing.T) {
	store := begin(t)
	g := mesh.NewGraph[state]()
	g.AddFunc("ask", askAmount(0))
	g.AddFunc("fail", fail)
	g.AddFork(mesh.Start, "ask", "fail")
	g.AddEdge("ask", mesh.End)
	g.AddEdge("fail", mesh.End)
	start(t.Context(), t, compile(t, store, g, mesh.WithMaxConcurrency(1)), errBoom)
	requireStatus(t, store, "r", run.Failed)
	openPauses(t, store, 0)
}
