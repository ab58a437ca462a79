package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/agentmesh/agentmesh/internal/deep"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Pipeline is a compiled graph. It is immutable, and safe for concurrent use.
type Pipeline[S any] struct {
	settings
	name     string
	vertices []vertex[S]
	index    map[string]int
	checks   []func(S) error
	forks    bool
	undoer   *undoer      // nil if no node has an undo
	states   deep.Type[S] // usable only if something needs copies
	tapPoint
}

// Result is what came of a run.
type Result[S any] struct {
	// State is the final state or, after an error, what the failing node was given.
	State S
	// Usage covers every model call of the run, failed ones too. Bill breaks it
	// down by agent and model.
	Usage model.Usage
	Bill  run.Bill
	// Failures lists the nodes that failed or were skipped, in declared order,
	// and after them the items of maps and the nodes of inner pipelines that did.
	// A run whose error modes carried it past them has no error.
	Failures []Failure
	// Record has the evidence, the denied calls, the metrics and the trace id.
	run.Record
	RunID string
}

// Name returns the name that the pipeline was compiled under.
func (p *Pipeline[S]) Name() string { return p.name }

// Run takes state from Start to End. It takes ownership of state, and copies
// nothing along a chain. Beside an error, the result holds what was done and
// spent so far.
//
// With a store the run is durable; see [WithStore]. An id that the store already has
// starts nothing, and fails with [run.ErrExists].
func (p *Pipeline[S]) Run(ctx context.Context, state S, options ...RunOption) (Result[S], error) {
	for _, check := range p.checks {
		if err := check(state); err != nil {
			return Result[S]{State: state}, &Error{Pipeline: p.name, Err: fmt.Errorf("%w: %w", ErrInput, err)}
		}
	}
	var open func(*execution[S]) error
	if outer := journal.From(ctx); outer != nil {
		open = func(x *execution[S]) error { return x.openInnerBook(outer) }
	} else if p.store != nil && engine.From(ctx).Depth() == 0 {
		return p.start(ctx, state, options, nil)
	}
	return p.conduct(ctx, state, p.runOptions(options), open)
}

// conduct is every run. open, if the run is durable, gives it its book.
func (p *Pipeline[S]) conduct(caller context.Context, state S, opts engine.Options, open func(*execution[S]) error) (res Result[S], err error) {
	began, ctx := time.Since(epoch), caller
	x := &execution[S]{Pipeline: p, state: state, visits: make([]int32, len(p.vertices))}
	x.first.state = &x.state
	if p.forks || open != nil || p.prepare != nil {
		ctx, x.cancel = context.WithCancelCause(ctx)
		defer x.cancel(nil)
	}
	for _, prepare := range p.prepare {
		ctx = prepare(ctx)
	}
	x.frame.open(ctx)
	if x.scope, err = engine.Begin(&x.frame, engine.Pipeline, p.name, opts); err != nil {
		return Result[S]{State: state, RunID: opts.ID}, &Error{Pipeline: p.name, Err: err}
	}
	defer func() { x.scope.End(err) }()
	if open != nil {
		err = open(x)
		defer x.journal.Abandon() // should a node end this goroutine
		if err != nil {
			return Result[S]{State: state, RunID: x.scope.ID()}, &Error{Pipeline: p.name, Err: err}
		}
	}

	switch {
	case x.journal == nil:
		res.State, res.Failures, err = x.complete()
	case x.dispatched:
		res, err = x.await()
	default:
		res, err = x.completeDurably(caller)
	}
	traced := res.TraceID // by a worker
	res.RunID, res.Bill, res.Record = x.scope.ID(), x.scope.Bill(), x.scope.Record()
	res.TraceID = cmp.Or(traced, res.TraceID)
	res.Usage, res.Metrics.Duration = res.Bill.Total(), time.Since(epoch)-began
	return res, err
}

// epoch lets a run be timed by the monotonic clock alone, which is quicker to read.
var epoch = time.Now()

// complete runs the graph, and undoes what it did if it fails.
func (x *execution[S]) complete() (state S, failures []Failure, err error) {
	var slot *journal.Slot
	if x.book != nil {
		slot = x.book.slot
	}
	if err = failing(slot); err == nil {
		state, err = x.execute()
		if x.journal != nil && errors.Is(err, run.ErrPaused) && errors.Is(context.Cause(x.scope), errCancelled) {
			err = &Error{Pipeline: x.name, Err: errCancelled} // which outranks the pause of some branch
		}
	} else {
		_ = x.read(&x.first)
		state = *x.first.state
	}
	if failures = x.report(); err == nil {
		x.frame.commit(failures)
		return state, failures, nil
	}
	if x.scope.Err() != nil {
		slot.Interrupt()
	}
	return state, failures, x.frame.rollBack(x.scope, slot, err)
}

// Stream is [Pipeline.Run] with events, those of the agents inside its nodes
// included. [ResultOf] reads the result from the last one. The work waits while
// the loop handles an event, and the loop's body never runs twice at once. Leaving
// the loop early cancels the run, and waits for it to end.
func (p *Pipeline[S]) Stream(ctx context.Context, state S, options ...RunOption) iter.Seq2[run.Event, error] {
	return engine.Stream(ctx, p.runOptions(options), func(ctx context.Context) (Result[S], error) {
		return p.Run(ctx, state, options...)
	})
}

// ResultOf returns the result that the last event of [Pipeline.Stream] holds.
// For any other event it returns false.
func ResultOf[S any](e run.Event) (Result[S], bool) { return engine.ResultOf[Result[S]](e) }

func (p *Pipeline[S]) runOptions(options []RunOption) engine.Options {
	if len(options) == 0 {
		return engine.Options{Host: p.host}
	}
	opts := &engine.Options{Host: p.host}
	for _, option := range options {
		option(opts)
	}
	return *opts
}
