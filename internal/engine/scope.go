// Package engine keeps a run while it is under way: its scopes, through which cost, evidence
// and events rise, and its signals. Package run has what users see of these.
//
// It is internal because a scope of one's own, such as that of an undo, is free of some limits.
package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/sealed"
	"github.com/agentmesh/agentmesh/run"
)

// Kind is the kind of work that a [Scope] holds.
type Kind uint8

// The kinds of work.
const (
	// Group has no name, no place in the path and no events of its own. It
	// only counts what is spent within it.
	Group Kind = iota
	Pipeline
	Node
	Agent
	Tool
	// Item is one item of a map.
	Item
	// Undo is the compensation of a node.
	Undo
	Verification
)

// Scope is one piece of work within a run, and the context for that work. It
// is safe for concurrent use.
type Scope struct {
	context.Context
	env      *env
	parent   *Scope
	name     string
	ledger   *ledger // nil until something is spent; guarded by env.run.mu
	kind     Kind
	hosted   bool // this scope is the one that the host tracks
	replayed bool
	// writing is set while the tool of this scope writes; guarded by env.run.mu.
	writing bool
}

// env is what a scope shares with those below it.
type env struct {
	run    *state
	host   host
	stream *listener
	signal *atomic.Pointer[run.Signal]
	// observed is set if the host has a hook that takes events.
	observed bool
	// undoing is set within an undo, which a signal of the run must not stop.
	undoing bool
}

// state is what all scopes of a run share.
type state struct {
	id      string
	signal  atomic.Pointer[run.Signal]
	holding atomic.Bool // some ledger has a hold

	mu      sync.Mutex
	changes changes
	shared  map[any]any
}

// Options says how to begin a run.
type Options struct {
	// ID names the run. The default is random. Work that begins inside a run
	// keeps that run's id.
	ID string
	// Host watches the work, unless it begins inside a run that has a host.
	Host *run.Host
}

// From returns the innermost scope of ctx, or nil outside a run.
func From(ctx context.Context) *Scope {
	s, _ := ctx.Value(ctxkey.Scope{}).(*Scope)
	return s
}

// Begin opens a scope within the run that ctx belongs to, or begins a run. If
// it succeeds, the caller must call [Scope.End].
func Begin(ctx context.Context, kind Kind, name string, opts Options) (*Scope, error) {
	s := open(ctx, opts.ID)
	s.kind, s.name = kind, name
	if opts.Host != nil && s.env.host == nil {
		if err := s.admit(sealed.Open(opts.Host)); err != nil {
			return nil, err
		}
	}
	// What a node begins after it has dropped a pause must wait with it.
	if s.parent != nil && kind != Undo {
		if sig := s.parent.hold(); sig != nil {
			s.ledger = &ledger{hold: sig}
		}
	}
	switch kind {
	case Undo:
		undo := *s.env
		undo.signal, undo.undoing = new(atomic.Pointer[run.Signal]), true
		s.env = &undo
	case Pipeline, Agent:
		if g, ok := s.Value(ctxkey.Guard{}).(guard); ok {
			if err := g.AdmitRun(); err != nil {
				if s.hosted {
					s.env.host.Release(s)
				}
				return nil, err
			}
		}
	default:
	}
	s.emitEdge(started, nil)
	return s, nil
}

// guard is the harness's say in whether a pipeline or an agent may begin.
type guard interface{ AdmitRun() error }

// EnterAgent is the harness's admission of an agent, which package harness sets for package
// agent. It has no type here, since it takes a harness.Budget.
var EnterAgent any

func open(ctx context.Context, id string) *Scope {
	if parent := From(ctx); parent != nil {
		return &Scope{Context: ctx, env: parent.env, parent: parent}
	}
	if id == "" {
		id = run.NewID()
	}
	// One allocation for the three: most runs are short.
	root := &struct {
		Scope
		env
		state
	}{Context: ctx, id: id}
	root.Scope.env, root.run, root.env.signal = &root.env, &root.state, &root.state.signal
	return &root.Scope
}

// Enter opens a scope directly within s. The caller must call [Scope.End].
func (s *Scope) Enter(kind Kind, name string) *Scope {
	child := &Scope{Context: s.Context, env: s.env, parent: s, kind: kind, name: name}
	if child.Watched() {
		child.emitEdge(started, nil)
	}
	return child
}

// Apart opens a [Group] within s for a part of a run whose owner is another process. Its
// signals are its own, and it needs no End.
func (s *Scope) Apart(ctx context.Context) *Scope {
	apart := *s.env
	apart.signal, apart.observed = new(atomic.Pointer[run.Signal]), apart.host != nil && apart.host.Observes()
	return &Scope{Context: ctx, env: &apart, parent: s}
}

// End closes the scope with the outcome of its work.
func (s *Scope) End(err error) {
	if s.hosted || s.Watched() {
		s.end(err)
	}
}

func (s *Scope) end(err error) {
	if s.hosted {
		defer s.env.host.Release(s)
	}
	if s.hosted || s.parent == nil {
		s.retire()
	}
	s.emitEdge(finished, err)
}

// Value makes s the scope, and the gate for model calls, of its context.
func (s *Scope) Value(key any) any {
	switch key.(type) {
	case ctxkey.Scope:
		return s
	case ctxkey.Gate:
		return gate{s}
	}
	return s.Context.Value(key)
}

// ID returns the id of the run.
func (s *Scope) ID() string { return s.env.run.id }

// Name returns the name of the innermost scope that has one.
func (s *Scope) Name() string {
	for s.kind == Group && s.parent != nil {
		s = s.parent
	}
	return s.name
}

// Path says where in the run s is, such as "research/write/Writer".
func (s *Scope) Path() string { return s.pathTo("") }

func (s *Scope) pathTo(child string) string {
	path := s.appendPath(make([]byte, 0, 128))
	if child != "" {
		path = append(append(path, '/'), child...)
	}
	return string(path)
}

func (s *Scope) appendPath(path []byte) []byte {
	if s.parent != nil {
		path = s.parent.appendPath(path)
	}
	if s.kind != Group && len(path) > 0 {
		path = append(path, '/')
	}
	return append(path, s.name...)
}

// Tool returns the scope of the innermost tool call, or nil. It takes a nil s.
func (s *Scope) Tool() *Scope {
	for s != nil && s.kind != Tool {
		s = s.parent
	}
	return s
}

// Shared returns the value that the run of s keeps under key, which create makes the
// first time. A nil create makes none.
func Shared[K comparable, V any](s *Scope, key K, create func() V) V {
	r := s.env.run
	r.mu.Lock()
	defer r.mu.Unlock()
	value, ok := r.shared[key].(V)
	if !ok && create != nil {
		if value = create(); r.shared == nil {
			r.shared = map[any]any{}
		}
		r.shared[key] = value
	}
	return value
}

// Undoing reports whether s is a part of an undo.
func (s *Scope) Undoing() bool { return s.env.undoing }

// Depth counts the named scopes from the run's first down to s. It is 0 for a nil s.
func (s *Scope) Depth() (depth int) {
	for ; s != nil; s = s.parent {
		if s.kind != Group {
			depth++
		}
	}
	return depth
}

// Agents returns the agents at work, the outermost first. There are none for a nil s.
func (s *Scope) Agents() (names []string) {
	for ; s != nil; s = s.parent {
		if s.kind == Agent {
			names = append(names, s.name)
		}
	}
	slices.Reverse(names)
	return names
}

// agent returns the name of the innermost agent at work.
func (s *Scope) agent() string {
	for ; s != nil; s = s.parent {
		if s.kind == Agent {
			return s.name
		}
	}
	return ""
}
