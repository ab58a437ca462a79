package schema

import (
	"encoding"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
)

// form says how a schema treats optional fields.
type form int

const (
	plainForm   form = iota // they may be absent
	strictForm              // they may be null
	lenientForm             // they may be either
)

// generator writes the schema of one type. It inlines everything but cycles,
// because some models cope badly with references.
type generator struct {
	root      reflect.Type
	recursive []reflect.Type
	reflector jsonschema.Reflector
	open      bool // the schema has a map or an any, which strict mode cannot express
}

func newGenerator(t reflect.Type) (*generator, error) {
	g := &generator{root: t}
	g.reflector = jsonschema.Reflector{Anonymous: true, DoNotReference: true, Mapper: selfDecoding, Lookup: g.reference}
	return g, g.survey(t, t.Name(), map[reflect.Type]bool{})
}

// survey finds the types that contain themselves, and refuses those that JSON
// cannot hold. A type is in seen once it is met, and true while we are in it.
func (g *generator) survey(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	if inside, met := seen[t]; met || selfDecoding(t) != nil {
		if inside && !slices.Contains(g.recursive, t) {
			g.recursive = append(g.recursive, t)
		}
		return nil
	}
	// Only a named type can close a cycle.
	if t.Name() != "" {
		seen[t] = true
		defer func() { seen[t] = false }()
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return g.survey(t.Elem(), path, seen)
	case reflect.Struct:
		for name, field := range fields(t) {
			if err := g.survey(field.Type, path+"."+name, seen); err != nil {
				return err
			}
		}
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer, reflect.Uintptr:
		return fmt.Errorf("%s is a %v, which JSON cannot hold; tag the field `json:\"-\"`", path, t)
	case reflect.Interface:
		if t.NumMethod() > 0 {
			return fmt.Errorf("%s is the interface %v, which JSON cannot be decoded into", path, t)
		}
	default:
	}
	return nil
}

// fields yields the fields of a struct that appear in JSON, by their names there.
func fields(t reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		var closed []int // an embedded field whose own fields do not appear
		for _, field := range reflect.VisibleFields(t) {
			if closed != nil && len(field.Index) > len(closed) && slices.Equal(field.Index[:len(closed)], closed) {
				continue
			}
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && name == "" && deref(field.Type).Kind() == reflect.Struct {
				continue
			}
			if closed = field.Index; name == "" {
				name = field.Name
			}
			if field.IsExported() && name != "-" && field.Tag.Get("jsonschema") != "-" && !yield(name, field) {
				return
			}
		}
	}
}

func deref(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// describer is a type that gives its own schema.
type describer interface{ JSONSchema() *jsonschema.Schema }

// selfDecoding gives the schema of a type whose JSON its fields say nothing about.
func selfDecoding(t reflect.Type) *jsonschema.Schema {
	is := reflect.PointerTo(t).Implements
	switch {
	case is(reflect.TypeFor[describer]()):
		// A copy, since we change what we get and the type may keep its own.
		own, err := json.Marshal(reflect.New(t).Interface().(describer).JSONSchema())
		var copied jsonschema.Schema
		if err != nil || json.Unmarshal(own, &copied) != nil {
			return nil
		}
		return &copied
	case t == reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case is(reflect.TypeFor[json.Unmarshaler]()):
		return &jsonschema.Schema{}
	case is(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &jsonschema.Schema{Type: "string"}
	}
	return nil
}

func (g *generator) reference(t reflect.Type) jsonschema.ID {
	if !slices.Contains(g.recursive, t) {
		return jsonschema.EmptyID
	}
	return jsonschema.ID("#/$defs/" + g.definition(t))
}

// definition names a recursive type. Its number keeps namesakes apart.
func (g *generator) definition(t reflect.Type) string {
	return fmt.Sprint("type", slices.Index(g.recursive, t)+1)
}

// generate returns nil for a strict form that the type does not have.
func (g *generator) generate(f form) (doc json.RawMessage, wrapped bool, err error) {
	root := g.schemaOf(deref(g.root), f)
	if wrapped = root.Type != "object"; wrapped {
		value := root
		root = &jsonschema.Schema{
			Type: "object", Properties: jsonschema.NewProperties(),
			Required: []string{"value"}, AdditionalProperties: jsonschema.FalseSchema,
		}
		root.Properties.Set("value", value)
	}
	root.Definitions = jsonschema.Definitions{}
	for _, t := range g.recursive {
		root.Definitions[g.definition(t)] = g.schemaOf(t, f)
	}
	if f == strictForm && g.open {
		return nil, wrapped, nil
	}
	doc, err = json.Marshal(root)
	return doc, wrapped, err
}

func (g *generator) schemaOf(t reflect.Type, f form) *jsonschema.Schema {
	s := g.reflector.ReflectFromType(t)
	s.Version, s.ID, s.Definitions = "", "", nil
	g.adjust(s, t, f)
	return s
}

// adjust walks a schema beside its type, and settles what may be null.
func (g *generator) adjust(s *jsonschema.Schema, t reflect.Type, f form) {
	t = deref(t)
	switch {
	case s.Ref != "":
	case s.Type == "" && len(s.AnyOf)+len(s.Enum) == 0:
		g.open = true
	case s.Items != nil && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		g.adjust(s.Items, t.Elem(), f)
	case s.Type == "object" && t.Kind() == reflect.Struct && s.Properties != nil:
		g.adjustFields(s, t, f)
	case s.Type == "object":
		g.open = true
		if values := s.AdditionalProperties; values != nil && values != jsonschema.FalseSchema && t.Kind() == reflect.Map {
			g.adjust(values, t.Elem(), f)
		}
	}
}

func (g *generator) adjustFields(s *jsonschema.Schema, t reflect.Type, f form) {
	for name, field := range fields(t) {
		property, ok := s.Properties.Get(name)
		if !ok {
			continue
		}
		g.adjust(property, field.Type, f)
		if slices.Contains(s.Required, name) {
			if field.Type.Kind() == reflect.Pointer {
				property = nullable(property)
			}
		} else if f != plainForm {
			property = nullable(property)
		}
		s.Properties.Set(name, property)
	}
	if f == strictForm {
		s.Required = nil
		for name := range s.Properties.KeysFromOldest() {
			s.Required = append(s.Required, name)
		}
	}
}

// nullable prefers a list of types to anyOf, which Gemini copes badly with.
func nullable(s *jsonschema.Schema) *jsonschema.Schema {
	if s.Type == "" {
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
