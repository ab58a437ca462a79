// Package stdjson says what encoding/json does with users' types, for the packages
// that must predict it.
package stdjson

import (
	"encoding"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"reflect"
)

// Implements reports whether t or a pointer to it is an I.
func Implements[I any](t reflect.Type) bool { return is[I](reflect.PointerTo(t)) }

func is[I any](t reflect.Type) bool { return t.Implements(reflect.TypeFor[I]()) }

// Writes reports whether t has a method that writes it.
func Writes(t reflect.Type) bool { return WritesByValue(reflect.PointerTo(t)) }

// WritesByValue is [Writes] for a value with no address, such as one in a map.
func WritesByValue(t reflect.Type) bool {
	return is[json.Marshaler](t) || is[jsonv2.MarshalerTo](t) || WritesKey(t)
}

// WritesKey is [Writes] for the key of a map, of which only text methods are called.
func WritesKey(t reflect.Type) bool {
	return is[encoding.TextMarshaler](t) || is[encoding.TextAppender](t)
}

// Reads reports whether t has a method that reads it.
func Reads(t reflect.Type) bool { return ReadsJSON(t) || ReadsText(t) }

// ReadsJSON reports whether t has a method that is handed JSON of any kind.
func ReadsJSON(t reflect.Type) bool {
	return Implements[json.Unmarshaler](t) || Implements[jsonv2.UnmarshalerFrom](t)
}

// ReadsText reports whether t has a method that is handed a string or a key.
func ReadsText(t reflect.Type) bool { return Implements[encoding.TextUnmarshaler](t) }
