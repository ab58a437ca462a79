package main

import (
	"context"
	"errors"
	"iter"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// way is how a user reaches a feature. A wide workload is written once, and gets
// its pipeline or agent from this file in the way that is being measured.
type way string

const (
	// viaRun is plain Go: Run, or whichever function the feature has.
	viaRun way = "run"
	// viaStream is Stream, with a loop that takes every event.
	viaStream way = "stream"
	// viaFx is Run on what an fx application has registered, and so has a host.
	viaFx way = "fx"
)

var everyWay = []way{viaRun, viaStream, viaFx}

// reached is a pipeline whose Run and Resume go by one way.
type reached[S any] struct {
	*mesh.Pipeline[S]
	via way
}

// pipelineVia compiles the graph that declare makes. The wiring is for fx alone.
func pipelineVia[S any](f *fixture, via way, declare func(*mesh.Graph[S]), more ...wiring) (p reached[S], err error) {
	p.via = via
	if via == viaFx {
		p.Pipeline, err = injectedPipeline(f, declare, more)
		return p, err
	}
	g := mesh.NewGraph[S]()
	declare(g)
	p.Pipeline, err = g.Compile("wide")
	return p, err
}

func (p reached[S]) Run(ctx context.Context, state S, options ...mesh.RunOption) (mesh.Result[S], error) {
	if p.via == viaStream {
		return consume(p.Stream(ctx, state, options...), mesh.ResultOf[S])
	}
	return p.Pipeline.Run(ctx, state, options...)
}

func (p reached[S]) Resume(ctx context.Context, id string) (mesh.Result[S], error) {
	if p.via == viaStream {
		return consume(p.ResumeStream(ctx, id), mesh.ResultOf[S])
	}
	return p.Pipeline.Resume(ctx, id)
}

// countingVia runs a graph that should count from 0 to want.
func countingVia(f *fixture, via way, want int, declare func(*mesh.Graph[int]), more ...wiring) (operation, error) {
	p, err := pipelineVia(f, via, declare, more...)
	return func(ctx context.Context) error {
		res, err := p.Run(ctx, 0)
		return expect(res.State, want, err)
	}, err
}

// asking gives a task to an agent by one way.
type asking func(context.Context, agent.Task) (agent.Result, error)

func agentVia(f *fixture, via way, chat model.Chat, cfg agent.Config) (asking, error) {
	a, err := agent.New(chat, cfg)
	switch {
	case err != nil:
		return nil, err
	case via == viaStream:
		return func(ctx context.Context, task agent.Task) (agent.Result, error) {
			return consume(a.Stream(ctx, task), agent.ResultOf)
		}, nil
	case via == viaFx:
		err = registerAgent(f, a)
	}
	return a.Run, err
}

// consume returns the result of a stream, and fails if an event before it was lost.
func consume[R any](events iter.Seq2[run.Event, error], resultOf func(run.Event) (R, bool)) (result R, _ error) {
	seen := 0
	for event, err := range events {
		seen++
		if result, last := resultOf(event); last || err != nil {
			return result, expect(seen, event.Seq, err)
		}
	}
	return result, errors.New("the stream ended without a result")
}
