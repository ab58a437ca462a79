package strict

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
)

// Schema returns a JSON Schema for editors of the files that hold a T. It describes
// the usual way to write each value; the reader also takes a number in quotes, "yes"
// for true, and the words of an enum in any case.
func Schema[T any](title string) []byte {
	defs := jsonschema.Definitions{}
	root := describe(reflect.TypeFor[T](), rules{}, defs)
	root.Version, root.Title, root.Definitions = jsonschema.Version, title, defs
	text, _ := json.MarshalIndent(root, "", "  ")
	return append(text, '\n')
}

func describe(t reflect.Type, r rules, defs jsonschema.Definitions) *jsonschema.Schema {
	type schema = jsonschema.Schema
	switch {
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem(), r, defs)
	case t == durationType:
		return &schema{Type: "string", Pattern: `^([0-9.]+ ?(ns|us|µs|ms|s|m|h) ?)+$`}
	case t == usdType:
		return &schema{AnyOf: []*schema{{Type: "number", Minimum: "0"}, {Type: "string", Pattern: `^\$?[0-9.]+$`}}}
	case t == rawType || t.Kind() == reflect.Map:
		return &schema{Type: "object"}
	case t.Implements(orderedType):
		return &schema{Type: "object", AdditionalProperties: describe(t.Elem().Field(1).Type, rules{}, defs)}
	case t.Kind() == reflect.Slice:
		list := &schema{Type: "array", Items: describe(t.Elem(), r, defs)}
		if t.Elem().Kind() == reflect.String {
			return &schema{AnyOf: []*schema{list, list.Items}}
		}
		return list
	case t.Kind() == reflect.Struct:
		return describeStruct(t, defs)
	case t.Kind() == reflect.Bool:
		return &schema{Type: "boolean"}
	case t.Kind() == reflect.String:
		s := &schema{Type: "string"}
		for _, word := range r.enum {
			s.Enum = append(s.Enum, word)
		}
		if !r.zero && s.Enum == nil {
			s.MinLength = new(uint64(1))
		}
		return s
	}
	s := &schema{Type: "integer"}
	if t.Kind() == reflect.Float64 {
		s.Type = "number"
	}
	if !r.zero {
		s.ExclusiveMinimum = "0"
	} else if !r.signed {
		s.Minimum = "0"
	}
	return s
}

func describeStruct(t reflect.Type, defs jsonschema.Definitions) *jsonschema.Schema {
	name := strings.TrimSuffix(t.Name(), "Spec")
	if defs[name] == nil {
		s := &jsonschema.Schema{
			Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema,
			PatternProperties: map[string]*jsonschema.Schema{`^(x-|\$schema$)`: jsonschema.TrueSchema},
		}
		defs[name] = s
		for _, f := range fieldsOf(t) {
			property := describe(f.typ, f.rules, defs)
			property.Description = f.doc
			if s.Properties.Set(f.key, property); f.required {
				s.Required = append(s.Required, f.key)
			}
		}
	}
	return &jsonschema.Schema{Ref: "#/$defs/" + name}
}
