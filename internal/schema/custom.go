package schema

import (
	"encoding"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/invopop/jsonschema"
)

// describer is a type that gives its own schema.
type describer interface{ JSONSchema() *jsonschema.Schema }

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// selfDecoding gives the schema of a type whose JSON its fields say nothing
// about, and nil for any other.
func selfDecoding(t reflect.Type) *jsonschema.Schema {
	switch {
	case implements[describer](t):
		return clone(reflect.New(t).Interface().(describer).JSONSchema())
	case t == reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case implements[json.Unmarshaler](t):
		return probe(t)
	case implements[encoding.TextUnmarshaler](t):
		return &jsonschema.Schema{Type: "string"}
	}
	return nil
}

// probe tries out a type with an UnmarshalJSON method, to tell the model more
// than "anything". Many such structs only set defaults or check their fields,
// and many others are written as strings.
func probe(t reflect.Type) (s *jsonschema.Schema) {
	defer func() {
		if recover() != nil { // not every type is usable at its zero value
			s = anything()
		}
	}()
	if implements[json.Marshaler](t) || implements[encoding.TextMarshaler](t) {
		if zero, err := json.Marshal(reflect.New(t).Interface()); err == nil && zero[0] == '"' {
			return &jsonschema.Schema{Type: "string"}
		}
		return anything()
	}
	if t.Kind() == reflect.Struct {
		_, noObject := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal([]byte("{}"), reflect.New(t).Interface()))
		if own, _ := fields(t); len(own) > 0 && !noObject {
			return nil
		}
	}
	return anything()
}

// clone copies what tags can change, since a type may keep the schema it gives.
func clone(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	c := *s
	c.Enum, c.Examples, c.Items = slices.Clip(c.Enum), slices.Clip(c.Examples), clone(c.Items)
	c.OneOf, c.AnyOf = slices.Clip(c.OneOf), slices.Clip(c.AnyOf)
	return &c
}
