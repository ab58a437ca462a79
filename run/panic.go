package run

import (
	"fmt"
)

// PanicError is a panic in a node, a tool or other code of yours, which the
// run has turned into an error.
type PanicError struct {
	Value any
	Stack []byte
}

// Error gives the panic's value, without the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Unwrap returns the panic's value, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
