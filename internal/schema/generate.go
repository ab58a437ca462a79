package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/agentmesh/agentmesh/internal/stdjson"
)

// form says how a schema treats optional fields.
type form int

const (
	plainForm   form = iota // they may be absent
	strictForm              // they may be null
	lenientForm             // they may be either, and a nil slice or map may be null
	bareForm                // as lenientForm, and a root that is no object is not wrapped
)

// generator writes one form of the schema of one type. It inlines everything
// but cycles, because some models cope badly with references.
//
// It walks the type itself, because the library's walk departs from
// encoding/json on embedded fields and map keys, and never ends on some cycles.
type generator struct {
	form      form
	inside    []reflect.Type // the types that the walk is in
	recursive []reflect.Type
	open      bool // the schema has a map or an any, which strict mode cannot express
	err       error
}

// generate returns nil for a strict form that the type does not have.
func generate(t reflect.Type, f form) (doc json.RawMessage, wrapped bool, err error) {
	g := &generator{form: min(f, lenientForm)}
	t = deref(t)
	g.value(t, t.Name()) // finds the cycles, so that each is written only once below
	root := g.inline(t, t.Name())
	if wrapped = root.Type != "object"; wrapped && f != bareForm {
		value := root
		root = closedObject()
		root.Properties.Set("value", value)
		root.Required = []string{"value"}
	}
	if len(g.recursive) > 0 {
		root.Definitions = jsonschema.Definitions{}
	}
	for i, t := range g.recursive {
		root.Definitions[definition(i)] = g.inline(t, t.Name())
	}
	if g.err != nil || f == strictForm && g.open {
		return nil, wrapped, g.err
	}
	doc, err = json.Marshal(root)
	return doc, wrapped, err
}

// definition names a recursive type by its number, which keeps namesakes apart.
func definition(i int) string { return fmt.Sprint("type", i+1) }

// value returns the schema of t, or a reference if t contains itself.
func (g *generator) value(t reflect.Type, path string) *jsonschema.Schema {
	t = deref(t)
	// Only a named type can close a cycle.
	if t.Name() != "" && slices.Contains(g.inside, t) && !slices.Contains(g.recursive, t) {
		g.recursive = append(g.recursive, t)
	}
	if i := slices.Index(g.recursive, t); i >= 0 {
		return &jsonschema.Schema{Ref: "#/$defs/" + definition(i)}
	}
	g.inside = append(g.inside, t)
	defer func() { g.inside = g.inside[:len(g.inside)-1] }()
	return g.inline(t, path)
}

func (g *generator) inline(t reflect.Type, path string) *jsonschema.Schema {
	if s := selfDecoding(t); s != nil {
		g.open = g.open || !slices.Contains([]string{"string", "number", "integer", "boolean"}, s.Type)
		return s
	}
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case kind == reflect.String:
		return &jsonschema.Schema{Type: "string"}
	case isInteger(kind):
		return &jsonschema.Schema{Type: "integer"}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return &jsonschema.Schema{Type: "number"}
	case kind == reflect.Struct:
		return g.object(t, path)
	case kind == reflect.Map:
		return g.dictionary(t, path)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && selfDecoding(t.Elem()) == nil:
		return &jsonschema.Schema{Type: "string", ContentEncoding: "base64"}
	case kind == reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: g.element(t.Elem(), path)}
	case kind == reflect.Array:
		n := uint64(t.Len())
		return &jsonschema.Schema{Type: "array", Items: g.element(t.Elem(), path), MinItems: &n, MaxItems: &n}
	case kind == reflect.Interface && t.NumMethod() == 0:
		g.open = true
		return anything()
	}
	return g.refuse(fmt.Errorf("%s is a %v, which JSON cannot be decoded into; change it or tag it `json:\"-\"`", path, t))
}

// element returns the schema of the items of a list or the values of a map. A
// list of pointers is rarely meant to have holes, so the model is not offered null.
func (g *generator) element(t reflect.Type, path string) *jsonschema.Schema {
	s := g.value(t, path+"[]")
	if g.form == lenientForm && (t.Kind() == reflect.Slice || t.Kind() == reflect.Map) {
		return nullable(s)
	}
	return s
}

func (g *generator) dictionary(t reflect.Type, path string) *jsonschema.Schema {
	g.open = true
	s := &jsonschema.Schema{Type: "object", AdditionalProperties: g.element(t.Elem(), path)}
	switch key := t.Key(); {
	case key.Kind() == reflect.String || stdjson.ReadsText(key):
	case isInteger(key.Kind()):
		s.PropertyNames = &jsonschema.Schema{Pattern: "^-?[0-9]+$"}
	default:
		return g.refuse(fmt.Errorf("%s has keys of type %v, which JSON cannot be decoded into", path, key))
	}
	return s
}

func (g *generator) object(t reflect.Type, path string) *jsonschema.Schema {
	s := closedObject()
	list, err := fields(t)
	if err != nil {
		return g.refuse(fmt.Errorf("%s: %w", path, err))
	}
	for _, f := range list {
		if f.hidden {
			continue
		}
		if f.json.Role == stdjson.Rest {
			g.admitRest(s, f, list, path)
			continue
		}
		at := path + "." + f.json.Name
		property := g.value(f.Type, at)
		if f.json.Quoted {
			property = &jsonschema.Schema{Type: "string"}
		}
		if property, err = f.annotate(property); err != nil {
			return g.refuse(fmt.Errorf("%s: %w", at, err))
		}
		if g.mayBeNull(f, property) {
			property = nullable(property)
		}
		s.Properties.Set(f.json.Name, property)
		if !f.optional || g.form == strictForm {
			s.Required = append(s.Required, f.json.Name)
		}
	}
	return s
}

// admitRest opens an object to the members that rest takes, which is one of list.
func (g *generator) admitRest(s *jsonschema.Schema, rest field, list []field, path string) {
	g.open, s.AdditionalProperties = true, anything()
	if t := rest.json.Target; t.Kind() == reflect.Map {
		s.AdditionalProperties = g.element(t.Elem(), path)
	}
	if g.form == lenientForm {
		s.PropertyNames = unmistakable(list)
	}
}

func (g *generator) mayBeNull(f field, s *jsonschema.Schema) bool {
	switch kind := f.Type.Kind(); {
	case f.nullable:
		return true
	case f.optional:
		return g.form != plainForm
	case kind == reflect.Slice || kind == reflect.Map:
		// Go writes an empty one as null, which must not get round a minimum.
		return g.form == lenientForm && s.MinItems == nil && s.MinLength == nil
	default:
		return kind == reflect.Pointer
	}
}

// refuse keeps the first fault, and returns a schema with which to walk on.
func (g *generator) refuse(err error) *jsonschema.Schema {
	if g.err == nil {
		g.err = err
	}
	return anything()
}

func closedObject() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
}

// anything is written {} and not true, which is the same but less widely read.
func anything() *jsonschema.Schema { return &jsonschema.Schema{Extras: map[string]any{}} }

// nullable prefers a list of types to anyOf, which Gemini copes badly with.
func nullable(s *jsonschema.Schema) *jsonschema.Schema {
	if s.Type == "" || s.Const != nil || len(s.OneOf)+len(s.AnyOf) > 0 {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, {Type: "null"}}}
	}
	extras := map[string]any{"type": []string{s.Type, "null"}}
	maps.Copy(extras, s.Extras)
	s.Type, s.Extras = "", extras
	if len(s.Enum) > 0 {
		s.Enum = append(slices.Clip(s.Enum), nil)
	}
	return s
}

func isInteger(k reflect.Kind) bool { return reflect.Int <= k && k <= reflect.Uint64 }

// deref stops short at a pointer that leads back to itself, which is then refused.
func deref(t reflect.Type) reflect.Type {
	for i := 0; t.Kind() == reflect.Pointer && i < MaxDepth; i++ {
		t = t.Elem()
	}
	return t
}
