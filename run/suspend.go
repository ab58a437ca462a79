package run

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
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

// errHandedOver is the signal of [Host.HandOver].
var errHandedOver = &SuspendedError{ErrStopped}

// Holds reports whether err stops only the work that it comes up in, and lets the
// work beside that go on: a pause does, and so does a hand-over.
func Holds(err error) bool {
	sig, _ := errors.AsType[Signal](err)
	_, paused := sig.(*PausedError)
	return paused || sig == Signal(errHandedOver)
}

// Suspends reports whether err, which ended some work in ctx, leaves a durable run
// to be resumed. Anything else fails or cancels it.
func Suspends(ctx context.Context, err error) bool {
	cause := context.Cause(ctx)
	return errors.Is(err, ErrSuspended) || err != nil && (errors.Is(cause, ErrSuspended) || errors.Is(cause, ErrStopped))
}

// Held returns why the work of a durable run must not go on within s, or nil.
func (s *Scope) Held() error {
	if sig := s.hold(); sig != nil {
		return sig
	}
	return s.HandedOver()
}

// HandedOver returns, and raises, a signal if the host is handing its runs over.
func (s *Scope) HandedOver() error {
	over, told := s.Value(ctxkey.HandOver{}).(context.Context)
	if host := s.env.host; host != nil && host.handingOver.Load() || told && over.Err() != nil {
		return Raise(s, errHandedOver)
	}
	return nil
}

// UntilHandOver returns ctx, ended as soon as the host of s hands its runs over.
func (s *Scope) UntilHandOver(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	var byHost, byWorker <-chan struct{}
	if host := s.env.host; host != nil {
		byHost = host.handedOver
	}
	if over, told := s.Value(ctxkey.HandOver{}).(context.Context); told {
		byWorker = over.Done()
	}
	go func() {
		defer cancel()
		select {
		case <-byHost:
		case <-byWorker:
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (s *Scope) hold() Signal {
	if !s.env.run.holding.Load() {
		return nil
	}
	s.env.run.mu.Lock()
	defer s.env.run.mu.Unlock()
	if s.ledger == nil {
		return nil
	}
	return s.ledger.hold
}
