// Package storable decides which values come back from JSON as they went in.
package storable

import (
	"bytes"
	"encoding"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Shape gives the kind of JSON at each place of a type, such as "Items[].Name":
// "string". It is what a later version of the type must still be able to read.
type Shape map[string]string

var shapes sync.Map // reflect.Type to func() (Shape, error)

// Of returns the shape of T, or says what of a T would not survive storage.
func Of[T any]() (Shape, error) {
	t := reflect.TypeFor[T]()
	load, ok := shapes.Load(t)
	if !ok {
		load, _ = shapes.LoadOrStore(t, sync.OnceValues(func() (Shape, error) {
			shape := Shape{}
			return shape, shape.add(t, "", t.String(), nil)
		}))
	}
	return load.(func() (Shape, error))()
}

// Lacks lists the places of stored that s has no more, or has as another kind.
func (s Shape) Lacks(stored Shape) (changes []string) {
	for place, was := range stored {
		name := strings.TrimPrefix(place, ".")
		switch is, ok := s[place]; {
		case !ok:
			changes = append(changes, fmt.Sprintf("the state has no field %q any more", name))
		case is != was && (was != "integer" || is != "number"):
			changes = append(changes, fmt.Sprintf("the state's field %q was %s and is now %s", name, was, is))
		}
	}
	slices.Sort(changes)
	return changes
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// add takes in the type at a place in JSON, which Go knows by path.
func (s Shape) add(t reflect.Type, place, path string, within []reflect.Type) error {
	writes := implements[json.Marshaler](t) || implements[encoding.TextMarshaler](t)
	reads := implements[json.Unmarshaler](t) || implements[encoding.TextUnmarshaler](t)
	switch zero := reflect.Zero(t); {
	case writes && !reads:
		return fmt.Errorf("%s is a %v, which writes its own JSON and has no method to read it", path, t)
	case writes && !embedsMarshaler(t) || slices.Contains(within, t):
		s[place] = "any"
	case zero.CanInt() || zero.CanUint():
		s[place] = "integer"
	case zero.CanFloat():
		s[place] = "number"
	case t.Kind() == reflect.String || t.Kind() == reflect.Bool:
		s[place] = t.Kind().String()
	case writes:
		return fmt.Errorf("%s embeds a type that writes its own JSON, which leaves out the other fields; give that field a name", path)
	default:
		return s.addComposite(t, place, path, append(within, t))
	}
	return nil
}

// embedsMarshaler finds a struct such as {time.Time; Note string}, which is
// written as the time alone, unless it has a method of its own to say otherwise.
func embedsMarshaler(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() < 2 {
		return false
	}
	for f := range t.Fields() {
		if f.Anonymous && (implements[json.Marshaler](f.Type) || implements[encoding.TextMarshaler](f.Type)) {
			whole, _ := json.Marshal(reflect.New(t).Interface())
			part, _ := json.Marshal(reflect.New(f.Type).Interface())
			return bytes.Equal(whole, part)
		}
	}
	return false
}

func (s Shape) addComposite(t reflect.Type, place, path string, within []reflect.Type) error {
	switch t.Kind() {
	case reflect.Pointer:
		return s.add(t.Elem(), place, path, within)
	case reflect.Slice, reflect.Array:
		s[place] = "a list"
		return s.add(t.Elem(), place+"[]", path, within)
	case reflect.Map:
		if key := reflect.Zero(t.Key()); key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() && !implements[encoding.TextUnmarshaler](t.Key()) {
			return fmt.Errorf("%s has keys of type %v, which JSON cannot hold", path, t.Key())
		}
		s[place] = "a map"
		return s.add(t.Elem(), place+"[]", path, within)
	case reflect.Struct:
		s[place] = "a struct"
		return s.addFields(t, place, path, within)
	case reflect.Interface:
		return fmt.Errorf("%s is the interface %v, and JSON forgets what type it held; use a concrete type, "+
			"such as a string for an error or json.RawMessage for any JSON", path, t)
	default:
		return fmt.Errorf("%s is a %v, which JSON cannot hold", path, t)
	}
}

func (s Shape) addFields(t reflect.Type, place, path string, within []reflect.Type) error {
	for f := range t.Fields() {
		at, tag := path+"."+f.Name, f.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer && f.IsExported() {
			inner = inner.Elem()
		}
		var err error
		switch {
		case f.Type.Size() == 0 && !f.IsExported():
		case tag == "-":
			err = fmt.Errorf(`%s is tagged json:"-", and would be empty after a resume`, at)
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct && !slices.Contains(within, inner):
			err = s.addFields(inner, place, at, append(within, inner))
		case !f.IsExported():
			err = fmt.Errorf("%s is not exported, and would be empty after a resume", at)
		default:
			if name == "" {
				name = f.Name
			}
			if _, taken := s[place+"."+name]; taken {
				return fmt.Errorf("%s has the JSON name %q, as another field has", at, name)
			}
			err = s.add(f.Type, place+"."+name, at, within)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Marshal encodes a value of a type that [Of] accepts. It refuses text that
// encoding/json would silently change.
func Marshal[T any](v *T) ([]byte, error) {
	text, err := jsonv2.Marshal(v, exact)
	if malformed, ok := errors.AsType[*jsontext.SyntacticError](err); ok && strings.Contains(malformed.Error(), "UTF-8") {
		return nil, fmt.Errorf("the string at %q is not valid UTF-8, which JSON cannot hold; use []byte, or strings.ToValidUTF8", malformed.JSONPointer)
	}
	return text, err
}

// exact is encoding/json, but for its replacing of stray bytes and its escapes for HTML.
var exact = jsonv2.JoinOptions(json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false),
	jsontext.AllowInvalidUTF8(false), jsontext.EscapeForHTML(false))
