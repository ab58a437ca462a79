package schema

import (
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/agentmesh/agentmesh/internal/stdjson"
)

// buffers spare each call a new copy of its text.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// unmarshal is json.Unmarshal into a new T.
func (t *Typed[T]) unmarshal(text string) (*T, error) {
	const largestKept = 16 << 10
	value := new(T)
	if t.decodesItself || len(text) > largestKept {
		return value, json.Unmarshal([]byte(text), value)
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = append((*buffer)[:0], text...)
	return value, json.Unmarshal(*buffer, value)
}

// explain gives an error of unmarshal its place, in the validator's words.
func (t *Typed[T]) explain(text string, err error) error {
	// encoding/json tells no place for the error of a method, and joins names with dots
	// that a name may hold too. Its v2 errors are exact, but may be about a tag instead.
	var place string
	exact, located := errors.AsType[*jsonv2.SemanticError](
		jsonv2.Unmarshal([]byte(text), new(T), stdjson.Options, json.ReportErrorsWithLegacySemantics(false)))
	fromMethod := located && exact.Err != nil && exact.Err.Error() == err.Error()
	if fromMethod {
		place = string(exact.JSONPointer)
	}
	if e, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		if located && !fromMethod && exact.GoType == e.Type {
			place = string(exact.JSONPointer)
		} else if e.Field != "" {
			place += "/" + strings.ReplaceAll(e.Field, ".", "/")
		}
		if err = e.Err; err == nil {
			err = fmt.Errorf("%s does not fit into %v", e.Value, e.Type.Kind())
		}
	}
	if t.wrapped {
		place = "/value" + place
	}
	if place != "" {
		err = fmt.Errorf("at %s: %w", place, err)
	}
	return errors.New(shorten(err.Error()))
}

// decodesItself reports whether any part of t is handed the decoder's bytes. Were it to
// keep them, it would find another call's in their place.
func decodesItself(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	if stdjson.Reads(t) {
		return true
	}
	switch t.Kind() {
	case reflect.Map:
		return decodesItself(t.Key(), seen) || decodesItself(t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return decodesItself(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if decodesItself(field.Type, seen) {
				return true
			}
		}
	default:
	}
	return false
}
