package engine

import (
	"context"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/run"
)

// host is what is sealed in a [run.Host].
type host interface {
	// Admit tracks scope until Release, and returns the context for its work.
	Admit(ctx, scope context.Context) (context.Context, error)
	Release(scope context.Context)
	// Observes reports whether some hook takes events.
	Observes() bool
	// Observe gives the hooks an event of scope. One that starts it may replace the context that it is within.
	Observe(scope context.Context, within *context.Context, e run.Event)
	// HandedOver is closed once the host hands its runs over.
	HandedOver() <-chan struct{}
}

// admit makes s the scope that h tracks.
func (s *Scope) admit(h host) error {
	ctx, err := h.Admit(s.Context, s)
	if err != nil {
		return err
	}
	hosted := *s.env
	hosted.host, hosted.observed = h, h.Observes() && ctx.Value(ctxkey.Quiet{}) == nil
	s.Context, s.env, s.hosted = ctx, &hosted, true
	return nil
}

func (e *env) handingOver() bool {
	if e.host == nil {
		return false
	}
	select {
	case <-e.host.HandedOver():
		return true
	default:
		return false
	}
}
