package schema

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"sync"
)

// decoder is kept between calls, since json.Unmarshal sets up its state anew each time.
type decoder struct {
	*json.Decoder
	text strings.Reader
}

var decoders = sync.Pool{New: func() any {
	d := new(decoder)
	d.Decoder = json.NewDecoder(&d.text)
	return d
}}

// unmarshal is json.Unmarshal into a new T.
func (t *Typed[T]) unmarshal(text string) (*T, error) {
	const largestKept = 16 << 10
	if !t.decodesItself && len(text) <= largestKept {
		d, value, bare := decoders.Get().(*decoder), new(T), strings.TrimRight(text, "\n")
		d.text.Reset(bare)
		// Only a decoder that has used up its text is fit for the next.
		if end := d.InputOffset() + int64(len(bare)); d.Decode(value) == nil && d.InputOffset() == end {
			decoders.Put(d)
			return value, nil
		}
	}
	value := new(T)
	return value, json.Unmarshal([]byte(text), value)
}

// decodesItself reports whether any part of t is handed the decoder's bytes. Were it to
// keep them, it would find another call's in their place.
func decodesItself(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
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
