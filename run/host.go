package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/internal/sealed"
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
	sealedHost //nolint:unused // reached through package sealed
}

type sealedHost = sealed.Box[host] //nolint:unused // reached through package sealed

// host is a [Host] as the engine sees it.
type host struct {
	hooks       []Hooks
	observes    bool // some hook takes events
	handingOver atomic.Bool
	handedOver  chan struct{} // closed as that is set

	mu       sync.Mutex
	running  map[context.Context]context.CancelCauseFunc // by the run's first scope
	draining bool
	idle     chan struct{} // closed once draining has left nothing running
}

// NewHost returns a host with these hooks.
func NewHost(hooks ...Hooks) *Host {
	h := new(Host)
	*sealed.Open(h) = host{
		hooks: hooks, observes: slices.ContainsFunc(hooks, func(h Hooks) bool { return h.Start != nil || h.Observe != nil }),
		running: map[context.Context]context.CancelCauseFunc{}, idle: make(chan struct{}), handedOver: make(chan struct{}),
	}
	return h
}

// Drain refuses new runs and waits for those under way, which may go on
// starting agents and pipelines of their own. If ctx ends first, Drain cancels
// them and says how many there were; call it again to wait for them to return.
func (h *Host) Drain(ctx context.Context) error { return sealed.Open(h).drain(ctx) }

// HandOver has each durable run finish the calls that it is making, begin no
// more, and return as suspended, for another process to resume. Other runs go on.
func (h *Host) HandOver() {
	if h := sealed.Open(h); !h.handingOver.Swap(true) {
		close(h.handedOver)
	}
}

func (h *host) drain(ctx context.Context) error {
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

func (h *host) Admit(ctx, scope context.Context) (context.Context, error) {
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
		return nil, ErrStopped
	}
	h.running[scope] = cancel
	return ctx, nil
}

func (h *host) Release(scope context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running[scope](nil)
	delete(h.running, scope)
	if h.draining && len(h.running) == 0 {
		close(h.idle)
	}
}

func (h *host) Observes() bool              { return h.observes }
func (h *host) HandedOver() <-chan struct{} { return h.handedOver }

func (h *host) Observe(scope context.Context, within *context.Context, e Event) {
	for _, hooks := range h.hooks {
		if hooks.Start != nil && e.Kind.opens() {
			*within = hooks.Start(*within, e)
		}
	}
	for _, hooks := range h.hooks {
		if hooks.Observe != nil {
			hooks.Observe(scope, e)
		}
	}
}
