package clustertest_test

import (
	"context"
	"errors"
	"strings"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// In these, a node must do on a cluster what it does in one process.

// bothWays checks a graph in one process, with a store, and then on the cluster.
func (w *world) bothWays(declare func() *mesh.Graph[state], check func(where string, res mesh.Result[state], err error)) {
	alone, err := declare().Compile("alone", mesh.WithStore(w.store))
	w.NoError(err)
	res, err := alone.Run(w.ctx, state{})
	check("in one process", res, err)
	w.log = tally{}
	res, err = w.deploy(declare()).Run(w.ctx, state{})
	check("on the cluster", res, err)
}

type haltError struct{}

func (haltError) Error() string { return "halt" }
func (haltError) Signal()       {}

func ownSignalEndsTheRun(w *world) {
	w.bothWays(func() *mesh.Graph[state] {
		halt := func(context.Context, string) (string, error) { return "", haltError{} }
		return chain(spread(1, halt, mesh.OnError(mesh.Isolate)), w.saying("after"))
	}, func(where string, _ mesh.Result[state], err error) {
		w.ErrorIs(err, haltError{}, where)
		w.Empty(w.service.Requests(), where)
	})
}

// After a resume, or in another process, each item would get the undo of the last.
func undosCompiledForEachItemAreRefused(w *world) {
	w.bothWays(func() *mesh.Graph[state] {
		return chain(spread(3, func(ctx context.Context, n string) (string, error) {
			g := chain(w.saying("book " + n))
			g.AddUndo("a", func(context.Context, state) error {
				w.log.add("refund " + n)
				return nil
			})
			_, err := w.inner(g)(ctx, state{})
			return n, err
		}))
	}, func(where string, _ mesh.Result[state], err error) {
		w.ErrorContains(err, "compile it at start-up", where)
		w.Empty(w.service.Requests(), where)
	})
}

func partWhoseUndosShareANameStays(w *world) {
	w.bothWays(func() *mesh.Graph[state] {
		book := w.booking(w.saying("booked"))
		other := chain(w.saying("other"))
		other.AddUndo("a", func(context.Context, state) error { return errors.New("the wrong undo") })
		namesake := w.inner(other)
		return chain(spread(2, book), func(_ context.Context, s state) (state, error) { return s, errBoom }, namesake)
	}, func(where string, _ mesh.Result[state], err error) {
		w.ErrorIs(err, errBoom, where)
		w.ElementsMatch([]string{"undo 0", "undo 1"}, w.log.all(), where)
	})
}

func failedUndoIsReportedOnce(w *world) {
	w.bothWays(func() *mesh.Graph[state] {
		g := chain(w.saying("booked"), func(_ context.Context, s state) (state, error) { return s, errBoom })
		g.AddUndo("a", func(context.Context, state) error { return errors.New("no refund") })
		return chain(w.inner(g), mesh.Distributed())
	}, func(where string, _ mesh.Result[state], err error) {
		w.ErrorIs(err, errBoom, where)
		w.Equal(1, strings.Count(err.Error(), "no refund"), "%s: %v", where, err)
	})
}

func failuresWithinAPartMatchSentinels(w *world) {
	w.bothWays(func() *mesh.Graph[state] {
		fail := func(context.Context, string) (string, error) { return "", errBoom }
		return chain(spread(1, fail, mesh.OnError(mesh.Isolate)), mesh.Distributed())
	}, func(where string, res mesh.Result[state], err error) {
		w.NoError(err, where)
		w.Len(res.Failures, 1, where)
		w.ErrorIs(res.Failures[0].Err, errBoom, where)
	})
}

func innerStreamHasTheEventsOfParts(w *world) {
	w.bothWays(func() *mesh.Graph[state] {
		inner, err := chain(spread(2, w.say)).Compile("inner")
		w.NoError(err)
		return chain(func(ctx context.Context, s state) (state, error) {
			for e, err := range inner.Stream(ctx, state{}) {
				if err != nil {
					return s, err
				}
				if e.Kind == run.ModelCalled {
					s = s.with("called")
				}
			}
			return s, nil
		})
	}, func(where string, res mesh.Result[state], err error) {
		w.NoError(err, where)
		w.Equal([]string{"called", "called"}, res.State.Log, where)
		left, err := w.store.Documents(w.ctx, run.DocumentFilter{Space: "relay/part"})
		w.NoError(err)
		w.Empty(left, where)
	})
}
