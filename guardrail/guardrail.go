// Package guardrail checks what a model answered before anybody relies on it.
//
// Guardrails belong to a task. When one rejects an answer, the agent tells the
// model why and lets it try again, as often as the task's MaxRetries allows.
// After that the run fails with a [*ViolationError].
//
// [NotEmpty], [Length], [Pattern] and [JSONSchema] are ready. [New] makes one of a
// function, which refuses an answer with [Reject].
package guardrail

import (
	"context"
	"fmt"
)

// Guardrail judges an answer. It must be safe for concurrent use.
type Guardrail interface {
	Name() string
	// Check returns nil to accept output, or [Reject] to refuse it. Any other
	// error means that the check could not be made: it fails the run, and the
	// model does not see it.
	Check(ctx context.Context, output string) error
}

// New returns a guardrail that calls check.
func New(name string, check func(ctx context.Context, output string) error) Guardrail {
	return function{name, check}
}

type function struct {
	name  string
	check func(context.Context, string) error
}

func (f function) Name() string { return f.name }

func (f function) Check(ctx context.Context, output string) error { return f.check(ctx, output) }

// Reject refuses an answer. The model reads the reason, so say what to change.
func Reject(reason string) error { return &ViolationError{Reason: reason} }

// ViolationError is a rejected answer. As the error of a run, it is the last
// of the task's attempts.
type ViolationError struct {
	// Guardrail is the name of the one that rejected the answer.
	Guardrail string
	Reason    string
	// Output is the rejected answer. The error's text leaves it out.
	Output string
	// Attempts counts the answers given so far.
	Attempts int
}

// Error names the guardrail and its reason.
func (e *ViolationError) Error() string {
	if e.Attempts == 0 {
		return "rejected: " + e.Reason
	}
	return fmt.Sprintf("guardrail %q rejected the answer (attempt %d): %s", e.Guardrail, e.Attempts, e.Reason)
}
