package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/internal/portable"
)

func init() {
	portable.Register(&Error{}, &StepLimitError{}, &ConflictError{}, &TimeoutError{}, &UndoError{}, &releaseError{}, &transientError{})
}

// ErrInput is matched by the error of a run whose first state a check of
// [Graph.AddCheck] has refused.
var ErrInput = errors.New("bad input")

// Error is a failed run. It wraps the cause.
type Error struct {
	Pipeline string
	// Node is where the run failed. It is empty if the run never began.
	Node string
	Err  error
}

// Error names the pipeline, the node and the cause.
func (e *Error) Error() string {
	if e.Node == "" {
		return fmt.Sprintf("pipeline %q: %v", e.Pipeline, e.Err)
	}
	return fmt.Sprintf("pipeline %q: node %q: %v", e.Pipeline, e.Node, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// StepLimitError is the cause of a run that came to one node too often.
type StepLimitError struct{ Limit int }

// Error names the limit.
func (e *StepLimitError) Error() string {
	return fmt.Sprintf("step limit: already visited %d times; if the loop is meant to go on, raise mesh.WithMaxSteps", e.Limit)
}

// ConflictError is the cause of a run in which two parallel nodes wrote to one
// place, even if both wrote the same value.
type ConflictError struct {
	// Field is such as Scores["a"].Total, and empty for the state as a whole.
	Field string
	Nodes [2]string
}

// Error names the field and both nodes.
func (e *ConflictError) Error() string {
	return fmt.Sprintf(`nodes %q and %q run in parallel and both wrote %s; give each its own field or map key, `+
		`tag the field mesh:"sum" or mesh:"replace", or use AddMerge`, e.Nodes[0], e.Nodes[1], cmp.Or(e.Field, "the state"))
}

// TimeoutError is the cause of an attempt that outlasted its [Timeout]. It
// matches context.DeadlineExceeded.
type TimeoutError struct{ Limit time.Duration }

// Error names the limit.
func (e *TimeoutError) Error() string { return fmt.Sprintf("timed out after %v", e.Limit) }

// Unwrap returns context.DeadlineExceeded.
func (e *TimeoutError) Unwrap() error { return context.DeadlineExceeded }

// UndoError is an undo that failed. It is joined to the error that called for it.
type UndoError struct {
	// Path is that of the node, as in events.
	Path string
	Err  error
}

// Error names the node and the cause.
func (e *UndoError) Error() string { return fmt.Sprintf("undoing %q failed: %v", e.Path, e.Err) }

// Unwrap returns the cause.
func (e *UndoError) Unwrap() error { return e.Err }

type releaseError struct {
	Path string
	Err  error
}

func (e *releaseError) Error() string {
	return fmt.Sprintf("releasing the attempt hook of %q failed: %v", e.Path, e.Err)
}

func (e *releaseError) Unwrap() error { return e.Err }

// withLeftovers returns first with the failures to clean up that later holds.
// Those must reach the caller even from work that was cancelled because of
// first. The cancellation itself must not, or it would pass for the caller's own.
func withLeftovers(first, later error) error {
	switch e := later.(type) { //nolint:errorlint // this is the walk down the tree
	case *UndoError, *releaseError:
		return errors.Join(first, later)
	case interface{ Unwrap() error }:
		return withLeftovers(first, e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			first = withLeftovers(first, inner)
		}
	}
	return first
}
