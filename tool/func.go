package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/agentmesh/agentmesh/internal/stdjson"
)

// New returns a tool that calls fn.
//
// The schema is drawn from In, which is usually a struct. A field is required
// unless it is tagged omitempty or omitzero, and unknown fields are refused.
// Tags describe and constrain a field:
//
//	Unit string `json:"unit,omitempty" jsonschema:"enum=C,enum=F,description=The unit, C by default"`
//
// The model reads a string result as it is, and any other as JSON. Return a
// [Result] to attach media or to end the run.
func New[In, Out any](name, description string, fn func(context.Context, In) (Out, error), options ...Option) Tool {
	return newFunction(name, description, SchemaOf[In](), fn, options)
}

// Raw is [New] with a JSON Schema of your own. The arguments reach fn validated
// and otherwise as the model wrote them.
func Raw[Out any](name, description string, schema []byte, fn func(context.Context, json.RawMessage) (Out, error), options ...Option) Tool {
	return newFunction(name, description, ParseSchema(schema), fn, options)
}

func newFunction[In, Out any](name, description string, schema *Schema, fn func(context.Context, In) (Out, error), options []Option) Tool {
	if fn == nil {
		schema = &Schema{err: errors.New("its function is nil")}
	}
	f := &function[In, Out]{Spec{Name: name, Description: description, Parameters: schema}, fn}
	for _, option := range options {
		option(&f.spec)
	}
	for _, input := range f.spec.inputs {
		if in := reflect.TypeFor[In](); input != in {
			f.spec.Parameters = &Schema{err: fmt.Errorf("the function of Touches or Keyed takes %v, but the tool takes %v", input, in)}
		}
	}
	return f
}

type function[In, Out any] struct {
	spec Spec
	fn   func(context.Context, In) (Out, error)
}

func (f *function[In, Out]) Spec() Spec { return f.spec }

func (f *function[In, Out]) Call(ctx context.Context, call Call) (Result, error) {
	call, err := f.spec.Parameters.Check(call)
	if err != nil {
		return Result{}, fmt.Errorf("invalid arguments: %w", err)
	}
	out, err := f.fn(ctx, *call.checked.input.(*In))
	if err != nil {
		return Result{}, err
	}
	switch out := any(out).(type) {
	case string:
		return Result{Text: out}, nil
	case Result:
		return out, nil
	case *Result:
		return *cmp.Or(out, &Result{}), nil
	}
	text, err := stdjson.Marshal(out)
	if err != nil {
		// The tool has done its work: a model told that it failed would repeat it.
		return Result{}, Abort(fmt.Errorf("its result cannot be written as JSON: %w", err))
	}
	return Result{Text: string(text)}, nil
}
