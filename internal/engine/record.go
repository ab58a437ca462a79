package engine

import (
	"slices"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/run"
)

// fact is evidence, with what tells whether it still holds.
type fact struct {
	run.Evidence
	basis
}

// basis is what a call touched, and the latest change that its evidence takes into account.
type basis struct {
	resources []string
	seen      int
}

func (l *ledger) note(evidence []run.Evidence, on basis) {
	for _, e := range evidence {
		l.facts = append(l.facts, fact{e, on})
	}
}

// Record returns what has been seen within s so far.
func (s *Scope) Record() run.Record {
	r := run.Record{TraceID: s.ID()}
	if s.env.host != nil {
		if id, ok := s.Value(ctxkey.TraceID{}).(string); ok {
			r.TraceID = id
		}
	}
	s.env.run.mu.Lock()
	defer s.env.run.mu.Unlock()
	if s.ledger == nil {
		return r
	}
	r.Metrics.ToolCalls, r.Denials = s.ledger.toolCalls, slices.Clone(s.ledger.denials)
	s.env.run.changes.discount(s, -1)
	defer s.env.run.changes.discount(s, +1)
	r.Evidence = slices.Grow(r.Evidence, len(s.ledger.facts))
	for _, f := range s.ledger.facts {
		f.Void = f.Void || s.env.run.changes.since(f.seen, f.resources)
		r.Evidence = append(r.Evidence, f.Evidence)
	}
	return r
}

// Root returns the outermost scope of the run.
func (s *Scope) Root() *Scope {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

// Deny records that the harness refused the call that s stands for.
func (s *Scope) Deny(d run.Denial) {
	d.Path = s.Path()
	s.enter(func(l *ledger) { l.denials = append(l.denials, d) })
}
