package agent

import (
	"encoding/json"
	"errors"

	"github.com/agentmesh/agentmesh/internal/schema"
)

// Schema is the form of an answer, for [Task.Schema]. A fault in it is reported by
// [Schema.JSON], and by a run that is given it.
type Schema struct {
	shape shape
	doc   json.RawMessage
	err   error
}

// SchemaOf returns the schema of the type T, drawn as tool.New draws one.
func SchemaOf[T any]() *Schema { return newSchema(schema.For[T]()) }

// ParseSchema reads a JSON Schema, whose references may lead only within it. A
// provider enforces it if each of its objects requires all its properties and has
// "additionalProperties": false. The answer is validated here either way.
func ParseSchema(doc []byte) *Schema { return newSchema(schema.Parse(doc)) }

func newSchema[T any](typed *schema.Typed[T], err error) *Schema {
	if err != nil {
		return &Schema{err: err}
	}
	return &Schema{doc: typed.Bare, shape: shape{typed.JSON, typed.Strict, func(text string) (string, error) {
		_, own, err := typed.Decode(text)
		return own, err
	}}}
}

// JSON returns the schema's text, which the caller must not change.
func (s *Schema) JSON() (json.RawMessage, error) {
	if s == nil || s.doc == nil && s.err == nil {
		return nil, errors.New("make the schema with SchemaOf or ParseSchema")
	}
	return s.doc, s.err
}
