package deep

import "reflect"

// aliases finds the pointers that stood in several places, which have since come
// to hold different ones: Best was Docs[0], and is now Docs[1]. A change made
// through such a pointer would show in all those places, so each is set as a whole.
type aliases struct {
	became map[pointer]pointer
	parted map[pointer]map[pointer]bool // all that such a pointer became
}

func (a *aliases) note(before, after pointer) {
	if a.became == nil {
		a.became, a.parted = map[pointer]pointer{}, map[pointer]map[pointer]bool{}
	}
	if other, met := a.became[before]; !met {
		a.became[before] = after
	} else if other != after {
		if a.parted[before] == nil {
			a.parted[before] = map[pointer]bool{other: true}
		}
		a.parted[before][after] = true
	}
}

// echo is what changed behind a pointer, for each further place that holds it. Where
// the changes are applied, those places may hold equal things and not the same one.
type echo struct {
	from, to int // in the list that has the echo
	depth    int // of the first place, at which their paths begin
}

func (c Change) isEcho() bool { return c.op == opEcho }

// diffPointee is diffInside for two pointers that are not nil.
func (d *differ) diffPointee(s *shape, before, after reflect.Value, r rule) bool {
	pair := pairOf(s, before, after)
	if d.seen.parted[pair[0]] != nil {
		if !d.hasTwins(s.elem, pair[0]) {
			return false
		}
		d.noteCopy(opSet, s, after)
		return true
	}
	if d.met(pair) {
		if e := d.echoes[pair]; e != nil {
			d.note(Change{op: opEcho, echo: e})
		}
		return true
	}
	found := len(d.changes)
	if d.within(inward, s.elem, before.Elem(), after.Elem(), r); len(d.changes) > found {
		if d.echoes == nil {
			d.echoes = map[[2]pointer]*echo{}
		}
		d.echoes[pair] = &echo{found, len(d.changes), len(d.path)}
	}
	return true
}

// hasTwins reports whether a pointer has parted into two whose values are still the
// old one. No value shows that, but a later change to one must not reach the other.
func (d *differ) hasTwins(s *shape, before pointer) bool {
	if twins, known := d.twins[before]; known {
		return twins
	}
	unchanged := 0
	for after := range d.seen.parted[before] {
		if w := (walker{depth: d.depth, aliases: new(aliases)}); w.equal(s, before.elem(), after.elem()) {
			unchanged++
		}
	}
	if d.twins == nil {
		d.twins = map[pointer]bool{}
	}
	d.twins[before] = unchanged > 1
	return unchanged > 1
}

func (p pointer) elem() reflect.Value { return reflect.NewAt(p.to, p.at).Elem() }
