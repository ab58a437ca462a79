package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Typed is the schema of a Go type. Providers take only an object at the root,
// so any other type is wrapped as {"value": …}.
type Typed[T any] struct {
	// JSON is the schema as tools declare it: an omitempty field may be absent.
	JSON json.RawMessage
	// Strict is the form that providers can enforce: every field is required,
	// and the optional ones are nullable. It is nil for a type that has no such
	// form, such as a map.
	Strict json.RawMessage
	// Bare is for people: it takes whatever a T marshals to, with no wrapping.
	Bare json.RawMessage

	validator *Validator // takes what either form allows
	outlines  *outlines
	wrapped   bool

	decodesItself bool
}

var cache sync.Map // reflect.Type to func() (*Typed[T], error)

// For returns the schema of T, which is generated once.
func For[T any]() (*Typed[T], error) {
	t := reflect.TypeFor[T]()
	load, ok := cache.Load(t)
	if !ok {
		load, _ = cache.LoadOrStore(t, sync.OnceValues(build[T]))
	}
	return load.(func() (*Typed[T], error))()
}

func build[T any]() (typed *Typed[T], err error) {
	t := reflect.TypeFor[T]()
	defer func() {
		if value := recover(); value != nil { // from a JSONSchema method
			typed, err = nil, fmt.Errorf("type %v has no JSON Schema: panic: %v", t, value)
		}
	}()
	typed = &Typed[T]{decodesItself: decodesItself(t, map[reflect.Type]bool{})}
	var lenient json.RawMessage
	for f, doc := range []*json.RawMessage{plainForm: &typed.JSON, strictForm: &typed.Strict, lenientForm: &lenient, bareForm: &typed.Bare} {
		if *doc, typed.wrapped, err = generate(t, form(f)); err != nil {
			return nil, fmt.Errorf("type %v has no JSON Schema: %w", t, err)
		}
	}
	if typed.validator, err = Compile(lenient); err != nil {
		return nil, fmt.Errorf("type %v: check its jsonschema tags: %w", t, err)
	}
	var parsed any
	if json.Unmarshal(lenient, &parsed) == nil {
		typed.outlines = newOutlines(parsed)
	}
	return typed, nil
}

// Decode validates text and decodes it. It also returns the JSON of the value
// itself, without any wrapping.
func (t *Typed[T]) Decode(text string) (*T, string, error) {
	var buffer [2*maxOutlineBytes + 1]byte
	outline := t.outlines.of(buffer[:0], text)
	if t.outlines.has(outline) {
		if value, own, err := t.decode(text); err == nil {
			return value, own, nil
		}
	}
	if err := t.validator.Validate(text); err != nil {
		return nil, "", err
	}
	t.outlines.add(outline)
	return t.decode(text)
}

func (t *Typed[T]) decode(text string) (*T, string, error) {
	if t.wrapped {
		var wrapper struct{ Value json.RawMessage }
		if err := json.Unmarshal([]byte(text), &wrapper); err != nil {
			return nil, "", err
		}
		text = string(wrapper.Value)
	}
	value, err := t.unmarshal(text)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		// To JSON Schema 3.0 is an integer, and some models write theirs so.
		text = stringOrNumber.ReplaceAllStringFunc(text, plainInteger)
		value, err = t.unmarshal(text)
	}
	if err != nil {
		return nil, "", t.explain(text, err)
	}
	return value, text, nil
}

// DecodeBare is Decode for text that is not wrapped.
func (t *Typed[T]) DecodeBare(text string) (*T, error) {
	if t.wrapped {
		text = `{"value":` + text + `}`
	}
	value, _, err := t.Decode(text)
	return value, err
}

// Strings are matched only so that the digits within them are not.
var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)

// plainInteger writes a whole number without fraction or exponent, and leaves
// any other token as it is.
func plainInteger(token string) string {
	// The bounds keep exact arithmetic away from numbers such as 1e-999999999.
	rough, err := strconv.ParseFloat(token, 64)
	if size := math.Abs(rough); err != nil || len(token) > 64 || size > math.MaxUint64 || size < 1 && strings.ContainsAny(token, "eE") {
		return token
	}
	if exact, ok := new(big.Rat).SetString(token); ok && exact.IsInt() {
		return exact.Num().String()
	}
	return token
}
