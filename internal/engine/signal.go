package engine

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/agentmesh/agentmesh/run"
)

// Raise latches sig on the run that ctx belongs to, if there is one and it has no
// signal yet, and returns sig. One that [Holds] is latched only on the scopes around
// ctx.
func Raise(ctx context.Context, sig run.Signal) error {
	switch s := From(ctx); {
	case s == nil:
	case Holds(sig):
		s.env.run.holding.Store(true)
		s.enter(func(l *ledger) { l.hold = sig })
	default:
		s.env.signal.CompareAndSwap(nil, &sig)
	}
	return sig
}

// Signal returns the run's signal, or nil. A signal that is the cause of the end
// of s counts as raised.
func (s *Scope) Signal() error {
	if sig := s.env.signal.Load(); sig != nil {
		return *sig
	}
	if s.Err() != nil {
		if sig, ok := errors.AsType[run.Signal](context.Cause(s)); ok {
			return Raise(s, sig)
		}
	}
	return nil
}

// Conclude returns what some work within s comes to, given that it returned err:
// the run's signal, if there is one that err does not already carry.
func (s *Scope) Conclude(err error) error {
	if err != nil {
		if sig, ok := errors.AsType[run.Signal](err); ok {
			_ = Raise(s, sig)
			return err
		}
	}
	sig := s.Signal()
	if held := s.hold(); sig == nil && held != nil {
		sig = held
	}
	switch {
	case sig == nil:
		return err
	case err == nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled):
		return sig
	}
	return errors.Join(sig, err)
}

// Recover stores a panic in *err as a [*run.PanicError]. It must be deferred
// directly: defer engine.Recover(&err).
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = &run.PanicError{Value: value, Stack: debug.Stack()}
	}
}
