package mesh_test

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

var errStuck = errors.New("stuck")

// undoable has the undo of each node note the log that it is given.
func undoable(g *mesh.Graph[state], w *witness, outcome error, nodes ...string) {
	for _, name := range nodes {
		g.AddUndo(name, func(ctx context.Context, s state) error {
			spend(ctx, "0.5")
			w.add(&w.undone, strings.Join(s.Log, "+"))
			return errors.Join(ctx.Err(), outcome)
		})
	}
}

// booking is a pipeline that books, with an undo, and then runs next.
func booking(t *testing.T, w *witness, undoErr error, next mesh.NodeFunc[state]) mesh.NodeFunc[state] {
	g := logging("book")
	g.AddNode("next", next)
	chain(g, mesh.Start, "book", "next", mesh.End)
	undoable(g, w, undoErr, "book")
	p := compile(t, g)
	return func(ctx context.Context, s state) (state, error) {
		res, err := p.Run(ctx, s)
		return res.State, err
	}
}

func TestUndoRunsInReverseAndReportsItsErrorsBesideTheCause(t *testing.T) {
	var w witness
	g := logging("a", "b", "c", "d")
	g.AddFunc("bad", fails)
	chain(g, mesh.Start, "a", "b", "c", "bad", "d", mesh.End)
	undoable(g, &w, nil, "a", "bad", "d")
	undoable(g, &w, errStuck, "c")
	g.AddUndo("b", func(context.Context, state) error { panic("oops") })

	res, err := fail(t, g)
	require.EqualError(t, err, `pipeline "p": node "bad": broken
undoing "p/c" failed: stuck
undoing "p/b" failed: panic: oops`)
	require.ErrorAs(t, err, new(*mesh.UndoError))
	require.Equal(t, []string{"a+b+c", "a"}, w.undone)
	require.Equal(t, "1.01", res.Usage.Cost.String())
}

func TestACancelledRunIsUndoneUnderATimeoutOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w witness
		g := logging("a", "b")
		g.AddFunc("wait", waitsForCancellation)
		chain(g, mesh.Start, "a", "b", "wait", mesh.End)
		undoable(g, &w, nil, "a")
		g.AddUndo("b", func(ctx context.Context, _ state) error { <-ctx.Done(); return ctx.Err() })
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err := compile(t, g, mesh.WithUndoTimeout(time.Minute)).Run(ctx, state{})
		require.EqualError(t, err, "pipeline \"p\": node \"wait\": context canceled\nundoing \"p/b\" failed: context deadline exceeded")
		require.Equal(t, []string{"a"}, w.undone)
	})
}

func TestAnInnerPipelineIsUndoneOnlyIfTheOuterFails(t *testing.T) {
	var w witness
	inner := booking(t, &w, nil, logs("next"))
	succeed(t, single(inner), state{})
	require.Empty(t, w.undone)

	g := logging("before")
	g.AddFunc("inner", inner)
	g.AddFunc("bad", fails)
	chain(g, mesh.Start, "before", "inner", "bad", mesh.End)
	undoable(g, &w, nil, "before", "inner")
	_, err := fail(t, g)
	require.ErrorIs(t, err, errBroken)
	require.Equal(t, []string{"before+book+next", "before+book", "before"}, w.undone)
}

func TestAFailedAttemptIsUndoneBeforeTheNext(t *testing.T) {
	for undoErr, want := range map[error]int{nil: 3, errStuck: 1} {
		synctest.Test(t, func(t *testing.T) {
			var w witness
			_, err := fail(t, single(booking(t, &w, undoErr, fails), mesh.Retry(mesh.RetryConfig{})))
			require.ErrorIs(t, err, errBroken)
			require.Len(t, w.undone, want, "what could not be undone is not done again")
		})
	}
}

func TestANodeThatCompletesTooLateIsUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w witness
		g := single(after(time.Hour, logs("paid")), mesh.Timeout(time.Second), mesh.OnError(mesh.Isolate))
		undoable(g, &w, nil, "n")
		require.Empty(t, succeed(t, g, state{}).State.Log)
		require.Equal(t, []string{"paid"}, w.undone)
	})
}

func TestTheItemsOfAMapAreUndoneOnceEach(t *testing.T) {
	var w witness
	each := booking(t, &w, nil, func(ctx context.Context, s state) (state, error) {
		if s.Log[0] == "y" {
			return fails(ctx, s)
		}
		return s, nil
	})
	_, err := fail(t, single(func(ctx context.Context, s state) (state, error) {
		_, err := mesh.Map(ctx, []state{{Log: []string{"x"}}, {Log: []string{"y"}}, {Log: []string{"z"}}}, 1, each, mesh.OnError(mesh.Isolate))
		return s, cmp.Or(err, errStuck)
	}))
	require.ErrorIs(t, err, errStuck)
	require.Equal(t, []string{"y+book", "z+book", "x+book"}, w.undone)
}

func TestAFailedUndoInCancelledWorkIsReported(t *testing.T) {
	var w witness
	cancelled, failing := booking(t, &w, errStuck, waitsForCancellation), after(time.Second, fails)

	forked := mesh.NewGraph[state]()
	forked.AddFunc("a", cancelled)
	forked.AddFunc("b", failing)
	fanOut(forked, mesh.Start, mesh.End, "a", "b")
	mapped := single(func(ctx context.Context, s state) (state, error) {
		_, err := mesh.Map(ctx, []mesh.NodeFunc[state]{cancelled, failing}, 0, func(ctx context.Context, n mesh.NodeFunc[state]) (state, error) {
			return n(ctx, s)
		})
		return s, err
	})
	for path, g := range map[string]*mesh.Graph[state]{"p/a/p/book": forked, "p/n/0/p/book": mapped} {
		synctest.Test(t, func(t *testing.T) {
			_, err := fail(t, g)
			require.ErrorIs(t, err, errBroken)
			require.ErrorContains(t, err, `undoing "`+path+`" failed: stuck`)
			require.NotErrorIs(t, err, context.Canceled, "nobody cancelled the run")
		})
	}
}
