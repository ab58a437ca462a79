package engine

import (
	"cmp"

	"github.com/agentmesh/agentmesh/run"
)

// Past is a call that a durable run made before it was resumed: an attempt of a
// model call, which has a Line, or else a tool call.
type Past struct {
	Line run.Line
	// Hold names the job that it bought, while the cost of that is to come.
	Hold string

	Tool string
	// Ran, Resources, Writes and Once are as for [Scope.Act] and [Action.End].
	Ran          bool
	Resources    []string
	Writes, Once bool
	Evidence     []run.Evidence
	Denial       *run.Denial

	basis basis
}

// Restore enters p in s and in the scopes around it, up to but not including until.
// Each call is first restored with no until, in the order in which they ended, which
// settles what evidence still holds.
func (s *Scope) Restore(p *Past, until *Scope) {
	r := s.env.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if until == nil {
		p.basis.resources = normal(p.Resources)
		if p.Ran && p.Writes {
			r.changes.note(p.basis.resources, 0)
		}
		p.basis.seen = r.changes.clock
	}
	if p.Hold != "" {
		s.expect(p.Hold, p.Line, until)
	}
	for ; s != nil && s != until; s = s.parent {
		if s.ledger == nil {
			s.ledger = &ledger{}
		}
		l := s.ledger
		l.add(p.Line)
		l.note(p.Evidence, p.basis)
		if p.Ran {
			l.toolCalls++
		}
		if p.Once {
			l.wrote = cmp.Or(l.wrote, p.Tool)
		}
		if p.Denial != nil {
			l.denials = append(l.denials, *p.Denial)
		}
	}
}
