package run

import (
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrSuspended is matched by the error of a durable run that has stopped with
	// nothing undone, and can be resumed. To suspend one yourself, as on Ctrl-C,
	// cancel its context with ErrSuspended as the cause.
	ErrSuspended = errors.New("the run is suspended")
	// ErrPaused is matched by the error of one that waits for a person.
	ErrPaused = errors.New("the run is paused")
)

// PausedError is the [Signal] of a run that waits for a decision. Other branches
// go on until they end or wait too. It matches [ErrPaused] and [ErrSuspended].
type PausedError struct {
	// ID names the pause, and What says what it is about.
	ID, What string
}

// Error says what the run waits for.
func (e *PausedError) Error() string { return fmt.Sprintf("paused for %s (%s)", e.What, e.ID) }

// Is matches [ErrPaused] and [ErrSuspended].
func (e *PausedError) Is(target error) bool { return target == ErrPaused || target == ErrSuspended }

// Signal marks the error as a [Signal].
func (*PausedError) Signal() {}

// SuspendedError is the [Signal] of a run that this process cannot go on with. It
// matches [ErrSuspended].
type SuspendedError struct {
	// Err is [ErrStopped], [ErrLeaseLost], a [*DivergenceError], an
	// [*IncompatibleError], or a failure of the store.
	Err error
}

// Error gives the reason.
func (e *SuspendedError) Error() string { return "the run is suspended: " + e.Err.Error() }

// Unwrap returns [ErrSuspended] and the reason.
func (e *SuspendedError) Unwrap() []error { return []error{ErrSuspended, e.Err} }

// Signal marks the error as a [Signal].
func (*SuspendedError) Signal() {}

// DivergenceError is a resumed node that makes other calls than it did before,
// where it had already changed something. Call is empty if it made fewer.
type DivergenceError struct{ Path, Call string }

// Error says where the replay went astray.
func (e *DivergenceError) Error() string {
	how := "it has finished"
	if e.Call != "" {
		how = "its " + e.Call + " call is not the one on record"
	}
	return fmt.Sprintf("the replay of %s diverges: %s, and a recorded write has not been replayed; "+
		"resume with the code and prompts that began the run, and put what varies, such as the time, through harness.Once", e.Path, how)
}

// IncompatibleError is a stored run that the pipeline, as it is now, cannot go on with.
type IncompatibleError struct{ Changes []string }

// Error lists what differs.
func (e *IncompatibleError) Error() string {
	return "the pipeline has changed since the run began: " + strings.Join(e.Changes, "; ")
}
