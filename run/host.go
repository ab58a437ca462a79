package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
)

// ErrStopped is the error of a run that its [Host] refused or cancelled because
// the program is stopping.
var ErrStopped = errors.New("the application is stopping")

// Observer sees the events of every run of a [Host], except the pieces of a
// model's text. It is called by the work itself, concurrently, and must be
// quick.
type Observer func(ctx context.Context, e Event)

// Hooks add to every run of a [Host]. Each is optional.
type Hooks struct {
	// Prepare returns the context for a run that is about to begin.
	Prepare func(ctx context.Context) context.Context
	// Start is given each event that starts some work, such as [NodeStarted], and
	// returns the context for that work. Later events of the work have it too.
	Start func(ctx context.Context, e Event) context.Context
	// Observe sees every event.
	Observe Observer
}

// Host is the program in which runs take place: it applies its hooks to them,
// and drains them when the program stops. Package fxmodule sets one
// up by itself.
type Host struct {
	hooks       []Hooks
	observes    bool // some hook takes events
	handingOver atomic.Bool
	handedOver  chan struct{} // closed as that is set

	mu       sync.Mutex
	running  map[*Scope]context.CancelCauseFunc
	draining bool
	idle     chan struct{} // closed once draining has left nothing running
}

// NewHost returns a host with these hooks.
func NewHost(hooks ...Hooks) *Host {
	observes := slices.ContainsFunc(hooks, func(h Hooks) bool { return h.Start != nil || h.Observe != nil })
	return &Host{hooks: hooks, observes: observes, running: map[*Scope]context.CancelCauseFunc{}, idle: make(chan struct{}), handedOver: make(chan struct{})}
}

// Drain refuses new runs and waits for those under way, which may go on
// starting agents and pipelines of their own. If ctx ends first, Drain cancels
// them and says how many there were; call it again to wait for them to return.
func (h *Host) Drain(ctx context.Context) error {
	h.mu.Lock()
	if !h.draining && len(h.running) == 0 {
		close(h.idle)
	}
	h.draining = true
	h.mu.Unlock()

	select {
	case <-h.idle:
		return nil
	case <-ctx.Done():
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, cancel := range h.running {
		cancel(ErrStopped)
	}
	if n := len(h.running); n > 0 {
		return fmt.Errorf("cancelled the runs that were still going (%d): %w", n, ctx.Err())
	}
	return nil
}

// HandOver has each durable run finish the calls that it is making, begin no
// more, and return as suspended, for another process to resume. Other runs go on.
func (h *Host) HandOver() {
	if !h.handingOver.Swap(true) {
		close(h.handedOver)
	}
}

func (h *Host) admit(s *Scope) error {
	ctx := s.Context
	for _, hooks := range h.hooks {
		if hooks.Prepare != nil {
			ctx = hooks.Prepare(ctx)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.draining {
		cancel(ErrStopped)
		return ErrStopped
	}
	hosted := *s.env
	hosted.host, hosted.observed = h, h.observes && ctx.Value(ctxkey.Quiet{}) == nil
	s.Context, s.env, s.hosted = ctx, &hosted, true
	h.running[s] = cancel
	return nil
}

func (h *Host) release(s *Scope) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running[s](nil)
	delete(h.running, s)
	if h.draining && len(h.running) == 0 {
		close(h.idle)
	}
}

func (h *Host) observe(s *Scope, e *Event) {
	for _, hooks := range h.hooks {
		if hooks.Start != nil && e.Kind.opens() {
			s.Context = hooks.Start(s.Context, *e)
		}
	}
	for _, hooks := range h.hooks {
		if hooks.Observe != nil {
			hooks.Observe(s, *e)
		}
	}
}
