package clustertest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func itemsSpreadOverTheWorkers(w *world) {
	together := meetingOf(allSlots)
	p := w.deploy(chain(func(ctx context.Context, s state) (state, error) {
		prefix, err := w.say(ctx, "no. ") // which each worker's way to the items replays
		if err != nil {
			return s, err
		}
		return spread(20, func(ctx context.Context, n string) (string, error) {
			w.log.add(workerOf(ctx))
			together.join()
			return w.say(ctx, prefix+n)
		})(ctx, s)
	}))
	res := w.start(w.ctx, p, nil)

	for i, line := range res.State.Log {
		w.Equal(fmt.Sprint("no. ", i), line)
	}
	w.Len(w.log.all(), 20)
	w.Equal([]string{"x", "y", "z"}, slices.Compact(slices.Sorted(slices.Values(w.log.all()))))
	w.Len(w.service.Requests(), 21)
	w.Equal(w.service.Billed().Cost, res.Usage.Cost)
	w.Equal(res.Usage, w.awaitStatus(run.Completed).Usage)
	w.Empty(w.faults.all())
}

func (w *world) inner(g *mesh.Graph[state]) step {
	p, err := g.Compile(w.Name()) // undos are found by that
	w.NoError(err)
	return node.Call(p)
}

func (w *world) saying(text string) step {
	return func(ctx context.Context, s state) (state, error) {
		said, err := w.say(ctx, text)
		return s.with(said), err
	}
}

func innerPipelineGoesToAWorker(w *world) {
	together := meetingOf(allSlots)
	g := mesh.NewGraph[state]()
	g.AddFunc("first", w.saying(strings.Repeat("long ", 100))) // later states are stored as changes to it
	g.AddEdge(mesh.Start, "first")
	g.AddFork("first", numbers(allSlots)...)
	for _, name := range numbers(allSlots) {
		g.AddFunc(name, w.inner(chain(w.saying(name), func(ctx context.Context, s state) (state, error) {
			w.log.add(workerOf(ctx))
			together.join()
			return s, nil
		})), mesh.Distributed())
		g.AddEdge(name, "last")
	}
	g.AddFunc("last", w.saying("last"), mesh.Distributed())
	g.AddEdge("last", mesh.End)
	p := w.deploy(g)
	res := w.start(w.ctx, p, nil)

	w.Equal(append(numbers(allSlots), "last"), res.State.Log[1:])
	w.ElementsMatch([]string{"x", "x", "y", "y", "z", "z"}, w.log.all())
	w.Len(w.service.Requests(), allSlots+2)
	again, err := p.Resume(w.ctx, "r")
	w.NoError(err)
	w.Equal(res.State, again.State)
	w.Equal(res.Bill, again.Bill)
}

func resultIsThatOfOneProcess(w *world) {
	check := func(ctx context.Context, n string) (string, error) {
		_, err := harness.Once(ctx, "look", n, func(context.Context, string) (string, error) { return n, nil }, tool.WithEffects(tool.Read))
		if err != nil {
			return "", err
		}
		return w.say(ctx, n)
	}
	declare := func() *mesh.Graph[state] {
		g := mesh.NewGraph[state]()
		g.AddFunc("loop", w.inner(chain(spread(2, check), w.saying("between"), mesh.Distributed())))
		g.AddEdge(mesh.Start, "loop")
		g.AddConditionalEdge("loop", func(s state) string {
			if len(s.Log) < 9 {
				return "loop"
			}
			return mesh.End
		}, "loop", mesh.End)
		return g
	}
	alone, err := declare().Compile("p")
	w.NoError(err)
	want, got := w.start(w.ctx, alone, nil), w.start(w.ctx, w.deploy(declare()), nil)
	w.Equal(want.State, got.State)
	w.Equal(want.Bill, got.Bill)
	w.Equal(6, got.Metrics.ToolCalls)
	w.Empty(w.faults.all())
}

func failureIsNotRetried(w *world) {
	p := w.deploy(chain(w.saying("first"), spread(1, func(ctx context.Context, n string) (string, error) {
		w.log.add("item")
		if _, err := w.say(ctx, n); err != nil {
			return "", err
		}
		if len(w.log.all()) == 1 {
			return "", mesh.Transient(errBoom)
		}
		return "", fmt.Errorf("again: %w", errBoom)
	}), mesh.Retry(mesh.RetryConfig{MaxAttempts: 5, OnlyTransient: true, InitialDelay: 1})))
	res, err := p.Run(w.ctx, state{}, mesh.WithRunID("r"))

	w.ErrorIs(err, errBoom)
	w.EqualError(err, `pipeline "p": node "b": item 0: again: boom`)
	failed, _ := errors.AsType[*mesh.Error](err)
	w.Equal("b", failed.Node)
	w.Equal([]string{"first"}, res.State.Log)
	w.ErrorIs(res.Failures[0].Err, errBoom)
	w.Equal(3, res.Usage.ModelCalls)
	w.Equal(res.Usage, w.awaitStatus(run.Failed).Usage)
	w.Len(w.log.all(), 2, "once, and once more as its own node asked")
	w.Empty(w.faults.all())
}

func toleratedFailuresAreReported(w *world) {
	p := w.deploy(chain(spread(3, func(_ context.Context, n string) (string, error) {
		switch n {
		case "0":
			return "", errBoom
		case "1":
			panic("oops")
		}
		return n, nil
	}, mesh.OnError(mesh.Isolate))))
	res := w.start(w.ctx, p, nil)
	w.Equal([]string{"", "", "2"}, res.State.Log)
	w.Len(res.Failures, 2)
	w.Equal("p/a/0", res.Failures[0].Path)
	w.ErrorIs(res.Failures[0].Err, errBoom)
	w.ErrorAs(res.Failures[1].Err, new(*run.PanicError))
}

// booking is an inner pipeline whose first node has an undo.
func (w *world) booking(then step) func(context.Context, string) (string, error) {
	g := chain(func(_ context.Context, s state) (state, error) { return s, nil }, then)
	g.AddUndo("a", func(_ context.Context, s state) error {
		w.log.add("undo " + s.Log[0])
		return nil
	})
	book := w.inner(g)
	return func(ctx context.Context, n string) (string, error) {
		_, err := book(ctx, state{[]string{n}})
		return n, err
	}
}

func undosOfPartsRun(w *world) {
	book := w.booking(func(_ context.Context, s state) (state, error) {
		if s.Log[0] == "2" {
			return s, errBoom
		}
		return s, nil
	})
	g := chain(w.saying("first"), mesh.Distributed(), spread(3, book, mesh.OnError(mesh.Isolate)), func(_ context.Context, s state) (state, error) { return s, errBoom })
	g.AddUndo("a", func(_ context.Context, s state) error {
		w.log.add("undo " + s.Log[0])
		return nil
	})
	w.start(w.ctx, w.deploy(g), errBoom)
	undone := w.log.all()
	w.ElementsMatch([]string{"undo 2", "undo 1", "undo 0", "undo first"}, undone)
	w.Equal("undo 2", undone[0], "by its own worker, as it failed")
	w.Equal("undo first", undone[3])
}

func partsWhichCannotBeReachedStay(w *world) {
	where := func(ctx context.Context, _ string) (string, error) { return workerOf(ctx), nil }
	hold := mesh.AroundAttempt(func(ctx context.Context, _ mesh.Attempt) (context.Context, func(error) error, error) {
		w.log.add("acquired")
		return ctx, nil, nil
	})
	p := w.deploy(chain(spread(4, where), hold, func(ctx context.Context, s state) (state, error) {
		// No replay comes to the same items.
		items, err := mesh.Map(ctx, []string{run.NewID(), run.NewID()}, 1, where, mesh.Distributed())
		return s.with(items[0].Value, items[1].Value), err
	}))
	res := w.start(w.ctx, p, nil)
	w.Len(res.State.Log, 6)
	w.Len(slices.Compact(res.State.Log), 1)
	w.Equal([]string{"acquired"}, w.log.all())
}

func businessKeyHoldsAcrossWorkers(w *world) {
	together := meetingOf(allSlots)
	p := w.deploy(chain(spread(allSlots, func(ctx context.Context, _ string) (string, error) {
		together.join()
		return harness.Once(ctx, "pay", "order", func(_ context.Context, order string) (string, error) {
			w.log.add(order)
			time.Sleep(100 * time.Millisecond) // for the others to find it claimed
			return "paid", nil
		}, tool.Keyed(func(order string) string { return order }))
	})))
	w.Equal(slices.Repeat([]string{"paid"}, allSlots), w.start(w.ctx, p, nil).State.Log)
	w.Equal([]string{"order"}, w.log.all())
}
