package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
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

	validator *Validator // takes what either form allows
	wrapped   bool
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

func build[T any]() (*Typed[T], error) {
	t := reflect.TypeFor[T]()
	g, err := newGenerator(t)
	if err != nil {
		return nil, fmt.Errorf("type %v has no JSON Schema: %w", t, err)
	}
	typed := &Typed[T]{}
	var lenient json.RawMessage
	for form, doc := range map[form]*json.RawMessage{plainForm: &typed.JSON, strictForm: &typed.Strict, lenientForm: &lenient} {
		if *doc, typed.wrapped, err = g.generate(form); err != nil {
			return nil, fmt.Errorf("type %v has no JSON Schema: %w", t, err)
		}
	}
	if typed.validator, err = Compile(lenient); err != nil {
		return nil, fmt.Errorf("type %v: check its jsonschema tags: %w", t, err)
	}
	return typed, nil
}

// Decode validates text and decodes it. It also returns the JSON of the value
// itself, without any wrapping.
func (t *Typed[T]) Decode(text string) (*T, string, error) {
	if err := t.validator.Validate(text); err != nil {
		return nil, "", err
	}
	if t.wrapped {
		var wrapper struct{ Value json.RawMessage }
		if err := json.Unmarshal([]byte(text), &wrapper); err != nil {
			return nil, "", err
		}
		text = string(wrapper.Value)
	}
	value := new(T)
	if err := json.Unmarshal([]byte(text), value); err != nil {
		return nil, "", err
	}
	return value, text, nil
}
