// Package flow builds graphs whose steps have different input and output types,
// joined by edges that the Go compiler checks.
//
// Where a mesh.Graph passes one state along, a flow passes values. A step takes
// a batch and returns any number of values, and each value goes down every edge
// whose conditions it meets. A step with several edges into it waits for all
// that can still bring it something, and then gets one batch, ordered by its
// edges. A step that gets nothing does not run.
//
// Edges may form loops. A loop runs pass after pass until no value goes back,
// and what left it on the way arrives as one batch.
//
// A flow compiles to a mesh.Pipeline, so its parallelism, limits, options, events
// and cost are those of package mesh.
package flow

import (
	"context"
	"iter"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Flow is a compiled flow from values of type In to values of type Out. It is
// safe for concurrent use.
type Flow[In, Out any] struct {
	pipeline *mesh.Pipeline[post]
	outputs  []int // the edges that lead out
}

// Result is what came of a run.
type Result[Out any] struct {
	// Outputs are ordered by their edges. There are none if the run failed.
	Outputs  []Out
	Usage    model.Usage
	Bill     run.Bill
	Failures []mesh.Failure
	run.Record
	RunID string
}

// Run hands inputs to the first step, and returns once no value is on its way.
func (f *Flow[In, Out]) Run(ctx context.Context, inputs []In, options ...mesh.RunOption) (Result[Out], error) {
	first := post{Waiting: map[int][]parcel{}, Bundles: map[int]bundle{}}
	if len(inputs) > 0 {
		first.Waiting[inputEdge] = []parcel{{inputs}}
	}
	res, err := f.pipeline.Run(ctx, first, options...)
	out := Result[Out]{Usage: res.Usage, Bill: res.Bill, Failures: res.Failures, Record: res.Record, RunID: res.RunID}
	if err == nil {
		out.Outputs = unpack[Out](res.State.take(f.outputs))
	}
	return out, err
}

// Stream is [Flow.Run] with events. A [run.ValuesSent] event shows each use of an
// edge, and [ResultOf] reads the result from the last event.
func (f *Flow[In, Out]) Stream(ctx context.Context, inputs []In, options ...mesh.RunOption) iter.Seq2[run.Event, error] {
	var opts engine.Options
	for _, option := range options {
		option(&opts)
	}
	return engine.Stream(ctx, opts, func(ctx context.Context) (Result[Out], error) { return f.Run(ctx, inputs, options...) })
}

// ResultOf returns the result that the last event of [Flow.Stream] holds. For any
// other event it returns false.
func ResultOf[Out any](e run.Event) (Result[Out], bool) { return engine.ResultOf[Result[Out]](e) }
