package mesh

import (
	"context"
	"iter"

	"github.com/agentmesh/agentmesh/internal/deep"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Pipeline is a compiled graph. It is immutable, and safe for concurrent use.
type Pipeline[S any] struct {
	settings
	name     string
	vertices []vertex[S]
	forks    bool
	states   deep.Type[S] // usable only if something needs copies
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
	RunID    string
}

// Name returns the name that the pipeline was compiled under.
func (p *Pipeline[S]) Name() string { return p.name }

// Run takes state from Start to End. It takes ownership of state, and copies
// nothing along a chain. Beside an error, the result holds what was done and
// spent so far.
func (p *Pipeline[S]) Run(ctx context.Context, state S, options ...RunOption) (res Result[S], err error) {
	x := &execution[S]{Pipeline: p, state: state, visits: make([]int32, len(p.vertices))}
	if p.forks {
		ctx, x.cancel = context.WithCancel(ctx)
		defer x.cancel()
	}
	x.frame.open(ctx)
	if x.scope, err = run.Begin(&x.frame, run.Pipeline, p.name, p.runOptions(options)); err != nil {
		return Result[S]{State: state}, &Error{Pipeline: p.name, Err: err}
	}
	defer func() { x.scope.End(err) }()

	res.State, err = x.execute()
	res.Failures = x.report()
	if err == nil {
		x.frame.commit(res.Failures)
	} else {
		err = x.frame.rollBack(err)
	}
	res.RunID, res.Bill = x.scope.ID(), x.scope.Bill()
	res.Usage = res.Bill.Total()
	return res, err
}

// Stream is [Pipeline.Run] with events, those of the agents inside its nodes
// included. [ResultOf] reads the result from the last one. Leaving the loop
// early cancels the run; see [run.Stream].
func (p *Pipeline[S]) Stream(ctx context.Context, state S, options ...RunOption) iter.Seq2[run.Event, error] {
	return run.Stream(ctx, p.runOptions(options), func(ctx context.Context) (Result[S], error) {
		return p.Run(ctx, state, options...)
	})
}

// ResultOf returns the result that the last event of [Pipeline.Stream] holds.
// For any other event it returns false.
func ResultOf[S any](e run.Event) (Result[S], bool) { return run.ResultOf[Result[S]](e) }

func (p *Pipeline[S]) runOptions(options []RunOption) run.Options {
	if len(options) == 0 {
		return run.Options{Host: p.host}
	}
	opts := &run.Options{Host: p.host}
	for _, option := range options {
		option(opts)
	}
	return *opts
}
