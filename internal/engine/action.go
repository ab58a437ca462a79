package engine

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/run"
)

// Action is a tool call under way.
type Action struct {
	scope     *Scope
	resources []string
	writes    bool
	seen      int
}

// Act records that the tool call that s stands for begins. With no resources, it
// is taken to touch everything. The caller must call [Action.End].
func (s *Scope) Act(resources []string, writes bool) Action {
	r, resources := s.env.run, normal(resources)
	r.mu.Lock()
	defer r.mu.Unlock()
	if writes {
		r.changes.note(resources, +1)
		s.writing = true
	}
	if writes && len(resources) > 0 {
		if r.changes.writers == nil {
			r.changes.writers = map[*Scope][]string{}
		}
		r.changes.writers[s] = resources
	}
	return Action{s, resources, writes, r.changes.clock}
}

// End records the call with its evidence. If once is set, the call has done, or
// may have done, what must not be done twice; see [Scope.Wrote]. It returns the
// evidence as the run has it.
func (a Action) End(evidence []run.Evidence, once bool) []run.Evidence {
	s, r := a.scope, a.scope.env.run
	if evidence = slices.Clone(evidence); len(evidence) > 0 {
		where, now := s.Path(), time.Now()
		for i := range evidence {
			evidence[i].Path, evidence[i].At = where, now
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// A call's own write does not void its evidence. One that overlapped it does.
	overlapped := len(evidence) > 0 && r.changes.after(a.seen, a.resources)
	if a.writes {
		r.changes.note(a.resources, -1)
		s.writing = false
		delete(r.changes.writers, s)
	}
	for i := range evidence {
		evidence[i].Void = evidence[i].Void || overlapped
	}
	// Most calls leave nothing in their own scope, which then needs no ledger.
	cmp.Or(s.parent, s).enterLocked(func(l *ledger) {
		l.toolCalls++
		l.note(evidence, basis{a.resources, r.changes.clock})
		if once {
			l.wrote = cmp.Or(l.wrote, s.name)
		}
	})
	return evidence
}

// Wrote returns the first tool within s that did what must not be done twice, or "".
func (s *Scope) Wrote() string {
	s.env.run.mu.Lock()
	defer s.env.run.mu.Unlock()
	if s.ledger == nil {
		return ""
	}
	return s.ledger.wrote
}

// changes knows when each resource of a run was last written to. Resources nest
// by their slashes, and a write to one is a write to all that are in or around it.
type changes struct {
	clock      int
	any, blind lastWrite // of all writes, and of those that named no resource
	at, below  map[string]*lastWrite
	writers    map[*Scope][]string // the resources of running writes that name any
}

type lastWrite struct {
	clock   int
	running int
}

// note records that a write begins (+1) or ends (-1).
func (c *changes) note(resources []string, running int) {
	c.clock++
	c.each(resources, func(w *lastWrite) { w.clock, w.running = c.clock, w.running+running })
}

// discount adds n to the running count of the writes around s. They are waiting
// for the work within s, and void its evidence only once they end.
func (c *changes) discount(s *Scope, n int) {
	for ; s != nil; s = s.parent {
		if s.writing {
			c.each(c.writers[s], func(w *lastWrite) { w.running += n })
		}
	}
}

// each visits the entries that a write to the resources bears on.
func (c *changes) each(resources []string, touch func(*lastWrite)) {
	in := func(m map[string]*lastWrite, name string) *lastWrite {
		if m[name] == nil {
			m[name] = &lastWrite{}
		}
		return m[name]
	}
	touch(&c.any)
	if len(resources) == 0 {
		touch(&c.blind)
		return
	}
	if c.at == nil {
		c.at, c.below = map[string]*lastWrite{}, map[string]*lastWrite{}
	}
	for _, resource := range resources {
		touch(in(c.at, resource))
		for name := range enclosing(resource) {
			touch(in(c.below, name))
		}
	}
}

// after reports whether a write to the resources began or ended after clock.
func (c *changes) after(clock int, resources []string) bool {
	return c.find(resources, func(w *lastWrite) bool { return w != nil && w.clock > clock })
}

// since is after, and also counts a write that is still running.
func (c *changes) since(clock int, resources []string) bool {
	return c.find(resources, func(w *lastWrite) bool { return w != nil && (w.clock > clock || w.running > 0) })
}

func (c *changes) find(resources []string, matches func(*lastWrite) bool) bool {
	if len(resources) == 0 {
		return matches(&c.any)
	}
	for _, resource := range resources {
		for name := range enclosing(resource) {
			if matches(c.at[name]) {
				return true
			}
		}
		if matches(c.below[resource]) {
			return true
		}
	}
	return matches(&c.blind)
}

// normal gives each resource one spelling. It returns none if one is everything.
func normal(resources []string) []string {
	names := make([]string, len(resources))
	for i, resource := range resources {
		if names[i] = strings.TrimSuffix(path.Clean("/"+resource), "/**"); len(names[i]) <= 1 {
			return nil
		}
		names[i] = names[i][1:]
	}
	return names
}

// enclosing yields "a/b/c", "a/b" and "a" for "a/b/c".
func enclosing(resource string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := resource; yield(name); {
			slash := strings.LastIndexByte(name, '/')
			if slash < 0 {
				return
			}
			name = name[:slash]
		}
	}
}
