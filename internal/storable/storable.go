// Package storable decides which values come back from JSON as they went in.
package storable

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agentmesh/agentmesh/internal/stdjson"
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

// add takes in the type at a place in JSON, which Go knows by path.
func (s Shape) add(t reflect.Type, place, path string, within []reflect.Type) error {
	// A json.Number has methods, but stored shapes know it by its kind.
	writes, reads := stdjson.Writes(t) && t != reflect.TypeFor[json.Number](), stdjson.Reads(t)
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
		if f.Anonymous && stdjson.Writes(f.Type) {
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
		if !survivesAsKey(t.Key()) {
			return fmt.Errorf("%s has keys of type %v, which JSON cannot hold", path, t.Key())
		}
		if skipped := writerByPointer(t.Elem()); skipped != nil {
			return fmt.Errorf("%s holds a %v, which writes its own JSON only through a pointer; let the map hold pointers", path, skipped)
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

func survivesAsKey(t reflect.Type) bool {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return true
	case stdjson.WritesKey(t):
		return stdjson.ReadsText(t)
	default:
		return zero.CanInt() || zero.CanUint()
	}
}

// writerByPointer returns a part of t whose method is passed over if t has no address.
func writerByPointer(t reflect.Type) reflect.Type {
	switch {
	case stdjson.WritesByValue(t):
	case stdjson.Writes(t):
		return t
	case t.Kind() == reflect.Array:
		return writerByPointer(t.Elem())
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if part := writerByPointer(f.Type); part != nil {
				return part
			}
		}
	}
	return nil
}

func (s Shape) addFields(t reflect.Type, place, path string, within []reflect.Type) error {
	for f := range t.Fields() {
		at := path + "." + f.Name
		seen, err := stdjson.FieldOf(f)
		switch {
		case err != nil:
			err = fmt.Errorf("%s %w", at, err)
		case f.Type.Size() == 0 && !f.IsExported():
		case f.Tag.Get("json") == "-":
			err = fmt.Errorf(`%s is tagged json:"-", and would be empty after a resume`, at)
		case !f.IsExported() && (seen.Role != stdjson.Promoted || f.Type.Kind() == reflect.Pointer):
			err = fmt.Errorf("%s is not exported, and would be empty after a resume", at)
		case seen.Role == stdjson.Rest:
			err = fmt.Errorf("%s is tagged embed, so a key of it could come back as another field; give it a name instead", at)
		case seen.Role == stdjson.Promoted && !slices.Contains(within, seen.Target):
			err = s.addFields(seen.Target, place, at, append(within, seen.Target))
		default:
			name := cmp.Or(seen.Name, f.Name)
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
	text, err := stdjson.MarshalWith(v, exact)
	if err == nil || !strings.Contains(err.Error(), "UTF-8") {
		return text, err
	}
	// Only v2's errors have a place, but with them come refusals of types that are sound.
	what := "a string in it"
	_, err = jsonv2.Marshal(v, exact, json.ReportErrorsWithLegacySemantics(false))
	if malformed, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		what = fmt.Sprintf("the string at %q", malformed.JSONPointer)
	}
	return nil, fmt.Errorf("%s is not valid UTF-8, which JSON cannot hold; use []byte, or strings.ToValidUTF8", what)
}

// exact refuses a stray byte, which encoding/json would replace.
var exact = jsonv2.JoinOptions(stdjson.Options, jsontext.AllowInvalidUTF8(false))
