package engine

import (
	"context"
	"errors"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/run"
)

// errHandedOver is the signal of [run.Host.HandOver].
var errHandedOver = &run.SuspendedError{Err: run.ErrStopped}

// Holds reports whether err stops only the work that it comes up in, and lets the
// work beside that go on: a pause does, and so does a hand-over.
func Holds(err error) bool {
	sig, _ := errors.AsType[run.Signal](err)
	_, paused := sig.(*run.PausedError)
	return paused || sig == run.Signal(errHandedOver)
}

// Suspends reports whether err, which ended some work in ctx, leaves a durable run
// to be resumed. Anything else fails or cancels it.
func Suspends(ctx context.Context, err error) bool {
	cause := context.Cause(ctx)
	return errors.Is(err, run.ErrSuspended) || err != nil && (errors.Is(cause, run.ErrSuspended) || errors.Is(cause, run.ErrStopped))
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
	if s.env.handingOver() || told && over.Err() != nil {
		return Raise(s, errHandedOver)
	}
	return nil
}

// UntilHandOver returns ctx, ended as soon as the host of s hands its runs over.
func (s *Scope) UntilHandOver(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	var byHost, byWorker <-chan struct{}
	if host := s.env.host; host != nil {
		byHost = host.HandedOver()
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

func (s *Scope) hold() run.Signal {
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
