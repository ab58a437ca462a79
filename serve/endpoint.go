package serve

import (
	"context"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"iter"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/schema"
	"github.com/agentmesh/agentmesh/internal/storable"
	"github.com/agentmesh/agentmesh/internal/tap"
	"github.com/agentmesh/agentmesh/mesh"
)

// Endpoint is a pipeline as it is served. [Pipeline] and [PipelineAs] make one.
type Endpoint struct {
	Description string
	// InputSchema and OutputSchema are drawn from the Go types. Replace them where those say
	// too little. Each input is validated against its schema.
	InputSchema, OutputSchema json.RawMessage

	pipeline served
	input    *schema.Validator
	// private says that the state is not all the callers' to read.
	private bool
	err     error
}

// Pipeline serves p with its whole state as input and output, so a caller can set and read
// every field. Each is optional.
func Pipeline[S any](p *mesh.Pipeline[S]) Endpoint {
	same := func(s S) S { return s }
	e := PipelineAs(p, same, same)
	e.InputSchema, e.private = without("required", e.InputSchema), false
	return e
}

// PipelineAs serves p with an input and an output of their own, which keeps the rest of its
// state from callers. The arguments and results of tools are made of that state, so they too
// take [Permissions.Inspect]. output also gets the state of a run that has stopped short.
func PipelineAs[In, S, Out any](p *mesh.Pipeline[S], input func(In) S, output func(S) Out) Endpoint {
	if p == nil || input == nil || output == nil {
		return Endpoint{err: errors.New("an endpoint's pipeline or one of its functions is nil")}
	}
	in, inErr := schemaOf[In]()
	out, outErr := schemaOf[Out]()
	if err := errors.Join(inErr, outErr); err != nil {
		return Endpoint{err: fmt.Errorf("pipeline %q: %w", p.Name(), err)}
	}
	return Endpoint{InputSchema: in, OutputSchema: out, pipeline: typed[In, S, Out]{p, input, output}, private: true}
}

func schemaOf[T any]() (json.RawMessage, error) {
	typed, err := schema.For[T]()
	if err != nil {
		return nil, err
	}
	return typed.Bare, nil
}

// without returns a schema without one of its own keywords. It keeps the order of the properties,
// which a form follows.
func without(keyword string, doc json.RawMessage) json.RawMessage {
	var keywords map[string]json.RawMessage
	if json.Unmarshal(doc, &keywords) == nil && keywords[keyword] != nil {
		delete(keywords, keyword)
		doc, _ = json.Marshal(keywords)
	}
	return doc
}

func (e *Endpoint) prepare() (err error) {
	if e.input, err = schema.Compile(e.InputSchema); err == nil {
		_, err = schema.Compile(e.OutputSchema)
	}
	return err
}

// served is a pipeline of any state type. Its states are JSON.
type served interface {
	mesh.Resumable
	Edges() []mesh.Edge
	start(id string, input json.RawMessage) (work, error)
	fork(id, from string, step int, state json.RawMessage) (work, error)
	resume(ctx context.Context, id string) (*outcome, error)
	history(ctx context.Context, id string) iter.Seq2[stored, error]
	tap(s *Server) (untap func(), ok bool)
}

// work runs a run until it ends or stops.
type work func(context.Context) error

// stored is a step whose state is encoded only if it is wanted.
type stored struct {
	Step
	state func() ([]byte, error)
}

type typed[In, S, Out any] struct {
	*mesh.Pipeline[S]
	input  func(In) S
	output func(S) Out
}

func (p typed[In, S, Out]) start(id string, input json.RawMessage) (work, error) {
	in, err := decodeValue[In](input)
	return func(ctx context.Context) error {
		_, err := p.Run(ctx, p.input(in), mesh.WithRunID(id))
		return err
	}, err
}

func (p typed[In, S, Out]) fork(id, from string, step int, state json.RawMessage) (work, error) {
	edited, err := decodeValue[S](state)
	return func(ctx context.Context) error {
		_, err := p.Fork(ctx, from, step, edited, mesh.WithRunID(id))
		return err
	}, err
}

// decodeValue reads a user's type as encoding/json does, but for a key that it would drop.
func decodeValue[T any](text json.RawMessage) (value T, err error) {
	defer engine.Recover(&err) // of the type's own methods
	err = jsonv2.Unmarshal(text, &value, json.DefaultOptionsV1(), jsonv2.RejectUnknownMembers(true))
	return value, err
}

func (p typed[In, S, Out]) resume(ctx context.Context, id string) (*outcome, error) {
	res, err := p.Resume(ctx, id)
	if err != nil {
		return nil, err
	}
	return p.outcome(res)
}

func (p typed[In, S, Out]) history(ctx context.Context, id string) iter.Seq2[stored, error] {
	return func(yield func(stored, error) bool) {
		for step, err := range p.History(ctx, id) {
			state := func() ([]byte, error) { return storable.Marshal(&step.State) }
			if !yield(stored{Step{Index: step.Index, Node: step.Node, At: step.At}, state}, err) {
				return
			}
		}
	}
}

func (p typed[In, S, Out]) tap(s *Server) (func(), bool) {
	follow := func(ctx context.Context, t tap.Tenure) (f tap.Follower[mesh.Result[S]], err error) {
		r, err := s.record(ctx, t)
		if err != nil {
			return f, err
		}
		f.Event, f.Left = r.add, r.leave
		f.End = func(res mesh.Result[S]) { r.end(p.outcome(res)) }
		return f, nil
	}
	return tap.Attach(p.Pipeline, tap.Tap[mesh.Result[S]]{Founding: founding, Dispatched: underWay, Impatient: launched, Readmit: s.readmit, Follow: follow})
}

func (p typed[In, S, Out]) outcome(res mesh.Result[S]) (_ *outcome, err error) {
	defer engine.Recover(&err) // output is the user's
	o := &outcome{}
	for _, f := range res.Failures {
		o.Failures = append(o.Failures, Failure{f.Node, f.Path, f.Err.Error(), f.Skipped, f.RecoveredBy})
	}
	o.Output, err = json.Marshal(p.output(res.State))
	return o, err
}
