package mesh

import "fmt"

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
