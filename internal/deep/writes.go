package deep

// Writes remembers who has written where, to find two writers of one place
// that did not know of each other. The zero value has seen none.
type Writes[W comparable] struct {
	// by holds the writers of this place for each op. A set supersedes all that
	// came before it, so there is at most one of those.
	by     [ops][]W
	inside map[step]*Writes[W]
	// latest is the place inside that was last written to, which is often the next.
	latest *Writes[W]
	step   step
}

// Conflict is a place that two writers changed.
type Conflict[W comparable] struct {
	// Place is such as Scores["a"].Total, and empty for the value as a whole.
	Place string
	Other W
}

// Add notes the changes of writer, which must come after all the writers that
// it knew of. If they conflict with those of one that it did not know, Add
// returns the conflict whose place sorts first.
func (t *Writes[W]) Add(writer W, changes []Change, knew func(W) bool) (first *Conflict[W]) {
	for i := range changes {
		c := &changes[i]
		if other, depth, found := t.add(writer, c, knew); found {
			if at := place(c.path[:depth]); first == nil || at < first.Place {
				first = &Conflict[W]{at, other}
			}
		}
	}
	return first
}

func (t *Writes[W]) add(writer W, c *Change, knew func(W) bool) (other W, depth int, found bool) {
	for depth, next := range c.path {
		if other, found := stranger(t.by[opSet], knew); found {
			return other, depth, true
		}
		t = t.enter(next)
	}
	if c.op == opSet {
		if other, found = t.anyStranger(knew); !found {
			*t = Writes[W]{step: t.step}
		}
	} else {
		other, found = stranger(t.by[opSet], knew)
	}
	t.by[c.op] = append(t.by[c.op], writer)
	return other, len(c.path), found
}

func (t *Writes[W]) enter(next step) *Writes[W] {
	if t.latest != nil && t.latest.step == next {
		return t.latest
	}
	if t.latest = t.inside[next]; t.latest == nil {
		if t.latest = (&Writes[W]{step: next}); t.inside == nil {
			t.inside = map[step]*Writes[W]{}
		}
		t.inside[next] = t.latest
	}
	return t.latest
}

// anyStranger looks at this place and at every place inside it.
func (t *Writes[W]) anyStranger(knew func(W) bool) (other W, found bool) {
	for _, writers := range t.by {
		if other, found = stranger(writers, knew); found {
			return other, true
		}
	}
	first := ""
	for next, inner := range t.inside {
		if w, ok := inner.anyStranger(knew); ok {
			if at := place([]step{next}); !found || at < first {
				other, found, first = w, true, at
			}
		}
	}
	return other, found
}

func stranger[W comparable](writers []W, knew func(W) bool) (other W, found bool) {
	for _, w := range writers {
		if !knew(w) {
			return w, true
		}
	}
	return other, false
}
