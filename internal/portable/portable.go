// Package portable carries an error to another process, where errors.Is and errors.As
// still tell what it is.
package portable

import (
	"encoding/json"
	"reflect"
)

// Error is an error with all that it wraps. Its JSON is stored, and so cannot change
// without a migration.
type Error struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Timeout bool   `json:"timeout,omitempty"`
	Signal  bool   `json:"signal,omitempty"`
	// A registered type has its exported fields, in Errors those that are errors.
	Fields map[string]json.RawMessage `json:"fields,omitempty"`
	Errors map[string]*Error          `json:"errors,omitempty"`
	// Any other has what it wraps.
	Causes []*Error `json:"causes,omitempty"`
}

var registered = map[string]reflect.Type{}

// Register has errors of these types, which are pointers to structs, arrive as themselves.
// Call it from init.
func Register(samples ...error) {
	for _, sample := range samples {
		registered[typeOf(sample)] = reflect.TypeOf(sample).Elem()
	}
}

func typeOf(err error) string { return reflect.TypeOf(err).String() }

// Of returns nil for nil.
func Of(err error) *Error {
	if err == nil {
		return nil
	}
	if arrived, ok := err.(interface{ origin() *Error }); ok {
		return arrived.origin()
	}
	e := &Error{Type: typeOf(err), Text: err.Error()}
	if value := reflect.Indirect(reflect.ValueOf(err)); value.IsValid() && value.Type() == registered[e.Type] {
		e.takeFields(value)
		return e
	}
	_, e.Signal = err.(interface{ Signal() })
	if slow, ok := err.(interface{ Timeout() bool }); ok {
		e.Timeout = slow.Timeout()
	}
	switch err := err.(type) { //nolint:errorlint // this is the walk down the tree
	case interface{ Unwrap() error }:
		e.Causes = []*Error{Of(err.Unwrap())}
	case interface{ Unwrap() []error }:
		for _, cause := range err.Unwrap() {
			e.Causes = append(e.Causes, Of(cause))
		}
	}
	return e
}

func (e *Error) takeFields(of reflect.Value) {
	e.Fields, e.Errors = map[string]json.RawMessage{}, map[string]*Error{}
	for field, value := range of.Fields() {
		if !field.IsExported() || value.IsZero() {
			continue
		}
		if field.Type == reflect.TypeFor[error]() {
			e.Errors[field.Name] = Of(value.Interface().(error))
		} else if text, err := json.Marshal(value.Interface()); err == nil { // else only the text tells of it
			e.Fields[field.Name] = text
		}
	}
}

// Err returns the error again, or nil for a nil e. It matches any error of the same type
// and text as one that the first matched, such as a sentinel of the user's.
func (e *Error) Err() error {
	if e == nil {
		return nil
	}
	arrived := &arrivedError{from: e}
	if t := registered[e.Type]; t != nil && len(e.Causes) == 0 {
		arrived.causes = []error{e.rebuild(t)}
	}
	for _, cause := range e.Causes {
		if cause != nil {
			arrived.causes = append(arrived.causes, cause.Err())
		}
	}
	switch {
	case e.Signal:
		return signalError{arrived}
	case e.Timeout:
		return timeoutError{arrived}
	}
	return arrived
}

func (e *Error) rebuild(t reflect.Type) error {
	made := reflect.New(t)
	for field, value := range made.Elem().Fields() {
		if inner := e.Errors[field.Name]; inner != nil && field.Type == reflect.TypeFor[error]() {
			value.Set(reflect.ValueOf(inner.Err()))
		} else if text := e.Fields[field.Name]; text != nil {
			_ = json.Unmarshal(text, value.Addr().Interface()) // a field that has changed stays zero
		}
	}
	return made.Interface().(error)
}

type arrivedError struct {
	from   *Error
	causes []error
}

func (e *arrivedError) Error() string   { return e.from.Text }
func (e *arrivedError) origin() *Error  { return e.from }
func (e *arrivedError) Unwrap() []error { return e.causes }

func (e *arrivedError) Is(target error) bool {
	return typeOf(target) == e.from.Type && target.Error() == e.from.Text
}

type timeoutError struct{ *arrivedError }

func (timeoutError) Timeout() bool { return true }

type signalError struct{ *arrivedError }

func (signalError) Signal() {}
