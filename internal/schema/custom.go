package schema

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/agentmesh/agentmesh/internal/stdjson"
)

// describer is a type that gives its own schema.
type describer interface{ JSONSchema() *jsonschema.Schema }

// selfDecoding gives the schema of a type whose JSON its fields say nothing
// about, and nil for any other.
func selfDecoding(t reflect.Type) *jsonschema.Schema {
	switch {
	case stdjson.Implements[describer](t):
		return clone(reflect.New(t).Interface().(describer).JSONSchema())
	case t == reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case stdjson.ReadsJSON(t):
		return probe(t)
	case stdjson.ReadsText(t):
		return &jsonschema.Schema{Type: "string"}
	}
	return nil
}

// probe tries out a type that reads its own JSON, to tell the model more
// than "anything". Many such structs only set defaults or check their fields,
// and many others are written as strings.
func probe(t reflect.Type) (s *jsonschema.Schema) {
	defer func() {
		if recover() != nil { // not every type is usable at its zero value
			s = anything()
		}
	}()
	if stdjson.Writes(t) {
		if zero, err := json.Marshal(reflect.New(t).Interface()); err == nil && zero[0] == '"' {
			return &jsonschema.Schema{Type: "string"}
		}
		return anything()
	}
	if t.Kind() == reflect.Struct {
		if own, _ := fields(t); slices.ContainsFunc(own, func(f field) bool { return !f.hidden }) && readsObject(t) {
			return nil
		}
	}
	return anything()
}

// readsObject offers t an empty object. An error alone says little, since t may just
// miss a field. But a method that reads tokens stops at the first, if it wants another.
func readsObject(t reflect.Type) bool {
	const empty = "{}"
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal([]byte(empty), reflect.New(t).Interface())); mistyped {
		return false
	}
	reader, ok := reflect.TypeAssert[jsonv2.UnmarshalerFrom](reflect.New(t))
	if !ok {
		return true
	}
	dec := jsontext.NewDecoder(strings.NewReader(empty), stdjson.Options)
	err := reader.UnmarshalJSONFrom(dec) // directly, or what it leaves would be skipped
	return errors.Is(err, errors.ErrUnsupported) || dec.InputOffset() == int64(len(empty))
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
