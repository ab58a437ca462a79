// Package wirejson is the one seam to the fast JSON library. That library
// leans on unsafe, so it sees only this module's own wire types; users' types
// go through encoding/json.
package wirejson

import (
	"bytes"
	"unsafe"

	json "github.com/goccy/go-json"
	strict "github.com/goccy/go-json/v2"
)

// Marshal encodes v, leaving <, > and & as they are.
func Marshal[T any](v *T) ([]byte, error) {
	return json.MarshalWithOption(v, json.DisableHTMLEscape())
}

// Write appends to out what Marshal returns.
func Write[T any](out *bytes.Buffer, v *T) error {
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	out.Truncate(out.Len() - len("\n"))
	return nil
}

// Unmarshal decodes data into v. Nothing in v refers to data afterwards.
func Unmarshal[T any](data []byte, v *T) error { return json.Unmarshal(data, v) }

// UnmarshalString decodes text into v. The strings in v are parts of text.
func UnmarshalString[T any](text string, v *T) error {
	return json.UnmarshalWithOption(readOnly(text), v, json.DecodeNoCopyString())
}

// UnmarshalShared is [UnmarshalString] for data that nobody changes afterwards.
func UnmarshalShared[T any](data []byte, v *T) error {
	return json.UnmarshalWithOption(data, v, json.DecodeNoCopyString())
}

// Value decodes text into maps, slices, strings, floats and booleans. It
// refuses a repeated key, which two readers could take in different ways.
func Value(text string) (any, error) {
	var v any
	err := strict.UnmarshalOf(readOnly(text), &v)
	return v, err
}

// readOnly views text as bytes, for decoders that never write to their input.
func readOnly(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
