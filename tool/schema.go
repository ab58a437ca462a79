package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/schema"
)

// Schema is the JSON Schema of a tool's arguments, ready to validate them. A
// fault in it is reported by [Spec.Validate].
type Schema struct {
	doc json.RawMessage
	// decode validates arguments, and returns a pointer to the tool's input.
	decode func(arguments string) (any, error)
	err    error
}

// SchemaOf returns the schema of the type In, as [New] describes it.
func SchemaOf[In any]() *Schema {
	typed, err := schema.For[In]()
	if err != nil {
		return &Schema{err: err}
	}
	return &Schema{doc: typed.JSON, decode: func(arguments string) (any, error) {
		in, _, err := typed.Decode(arguments)
		return in, err
	}}
}

// ParseSchema reads a JSON Schema of type object. Its references may lead only
// within it.
func ParseSchema(doc []byte) *Schema {
	validator, err := schema.Compile(doc)
	if err != nil {
		return &Schema{err: err}
	}
	var compact bytes.Buffer
	var root struct{ Type string }
	if json.Compact(&compact, schema.TrimBOM(doc)) != nil || json.Unmarshal(compact.Bytes(), &root) != nil || root.Type != "object" {
		return &Schema{err: errors.New(`the schema of a tool's arguments must have "type": "object"`)}
	}
	return &Schema{doc: compact.Bytes(), decode: func(arguments string) (any, error) {
		return new(json.RawMessage(arguments)), validator.Validate(arguments)
	}}
}

// JSON returns the schema's text, which the caller must not change. It is nil
// for a nil schema.
func (s *Schema) JSON() json.RawMessage {
	if s == nil {
		return nil
	}
	return s.doc
}

var noArguments = sync.OnceValue(SchemaOf[struct{}])

// checkedArguments holds only for this schema and this text, so a wrapper that
// rewrites the arguments has them validated anew.
type checkedArguments struct {
	by        *Schema
	arguments string
	input     any
}

// Check validates the arguments of call, and returns the call to make. Its error
// is worded for the model that wrote them.
func (s *Schema) Check(call Call) (_ Call, err error) {
	if trimmed := strings.TrimSpace(call.Arguments); trimmed == "" || trimmed == "null" {
		call.Arguments = "{}"
	}
	if s == nil {
		s = noArguments()
	}
	if s.err != nil || call.checked.by == s && call.checked.arguments == call.Arguments {
		return call, s.err
	}
	defer engine.Recover(&err) // the input type may decode itself
	input, err := s.decode(call.Arguments)
	if err == nil {
		call.checked = checkedArguments{s, call.Arguments, input}
	}
	return call, err
}
