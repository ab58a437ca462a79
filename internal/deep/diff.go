package deep

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agentmesh/agentmesh/internal/money"
)

// op is what a change does to its place.
type op uint8

const (
	opSet     op = iota // the only one that cannot be concurrent with its like
	opReplace           // a set that the last writer wins
	opAppend
	opAdd
	opCreate // makes a nil map empty
	opEcho
	ops
)

// step leads from a value to one inside it.
type step struct {
	name  string // of a field
	index int    // of a field or an element; -1 through a pointer or an interface
	key   any    // of a map's entry
	entry bool
}

// mayHaveTwin reports whether another map's key could be == to this one and yet
// differ from it, as 0 does from -0.
func (s step) mayHaveTwin() bool {
	switch s.key.(type) {
	case nil, string, int:
		return false
	}
	return true
}

var inward = step{index: -1}

// Change is one write to one place. It shares nothing with the value that it
// was found in.
type Change struct {
	path  []step
	value reflect.Value // not valid if the change deletes a map's entry
	echo  *echo
	op    op
	// asIs keeps the value of a shared field from being copied.
	asIs bool
}

// place names where a path leads, such as Scores["a"].Total.
func place(path []step) string {
	var name strings.Builder
	for _, s := range path {
		switch {
		case s.entry:
			fmt.Fprintf(&name, "[%#v]", s.key)
		case s.name != "":
			name.WriteString("." + s.name)
		case s.index >= 0:
			fmt.Fprintf(&name, "[%d]", s.index)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

// Diff returns the changes that make *before into *after.
func (t Type[T]) Diff(before, after *T) ([]Change, error) { return t.diff(before, after, false) }

// DiffDecoded is Diff for two values that were each decoded from JSON. There a map that
// has been emptied may be nil, and a time that is unchanged has a zone of its own.
func (t Type[T]) DiffDecoded(before, after *T) ([]Change, error) { return t.diff(before, after, true) }

func (t Type[T]) diff(before, after *T, decoded bool) (changes []Change, err error) {
	defer catch(&err)
	d := differs.Get().(*differ)
	defer func() {
		if slices.ContainsFunc(d.noted, step.mayHaveTwin) {
			d.noted = nil
		}
		*d = differ{path: d.path[:0], noted: d.noted}
		differs.Put(d)
	}()
	for d.aliases, d.decoded = &d.seen, decoded; ; d.changes, d.compared, d.echoes, d.twins = nil, nil, nil, nil {
		known := len(d.seen.parted)
		d.diff(t.shape, reflect.ValueOf(before).Elem(), reflect.ValueOf(after).Elem(), byKind)
		if len(d.seen.parted) == known {
			return d.changes, nil
		}
	}
}

var differs = sync.Pool{New: func() any { return new(differ) }}

type differ struct {
	walker
	seen    aliases
	path    []step
	noted   []step // the path of the latest change, which is often that of the next
	changes []Change
	echoes  map[[2]pointer]*echo // by what a pointer was, and is
	twins   map[pointer]bool     // what hasTwins found
}

func (d *differ) note(c Change) {
	if !slices.Equal(d.noted, d.path) {
		d.noted = slices.Clone(d.path)
	}
	c.path = d.noted
	d.changes = append(d.changes, c)
}

func (d *differ) noteCopy(o op, s *shape, v reflect.Value) {
	own := reflect.New(s.typ).Elem()
	d.copy(s, own, v)
	d.note(Change{op: o, value: own})
}

func (d *differ) within(to step, s *shape, before, after reflect.Value, r rule) {
	d.path = append(d.path, to)
	d.descend()
	d.diff(s, before, after, r)
	d.depth--
	d.path = d.path[:len(d.path)-1]
}

func (d *differ) diff(s *shape, before, after reflect.Value, r rule) {
	switch {
	case identical(s, before, after):
	case r == shared:
		d.note(Change{value: addressable(after), asIs: true})
	case r == sum && s.kind != reflect.Map && (s.kind != reflect.Struct || s.typ == usdType):
		d.noteIncrease(before, after)
	case r == replace:
		d.setIfChanged(opReplace, s, before, after)
	case s.whole && !d.atRoot(s) || !d.diffInside(s, before, after, r):
		d.setIfChanged(opSet, s, before, after)
	}
}

// atRoot reports whether s is the state itself, which has fields even if it exports none.
func (d *differ) atRoot(s *shape) bool {
	return s.kind == reflect.Struct && (len(d.path) == 0 || len(d.path) == 1 && d.path[0] == inward) &&
		s.typ != usdType && !slices.Contains(immutable, s.typ)
}

func (d *differ) setIfChanged(o op, s *shape, before, after reflect.Value) {
	if !d.apart().equal(s, before, after) {
		d.noteCopy(o, s, after)
	}
}

// diffInside finds the changes within a value, or returns false if the value
// can only be taken as a whole.
func (d *differ) diffInside(s *shape, before, after reflect.Value, r rule) bool {
	switch s.kind {
	case reflect.Struct:
		old, now := address(before), address(after)
		for i := range s.fields {
			if f := &s.fields[i]; !f.identicalAt(f.in(old), f.in(now)) {
				d.within(step{name: f.name, index: i}, f.shape, f.of(before), f.of(after), cmp.Or(f.rule, r))
			}
		}
	case reflect.Array:
		for i := range after.Len() {
			d.within(step{index: i}, s.elem, before.Index(i), after.Index(i), r)
		}
	case reflect.Slice:
		return d.diffSlice(s, before, after)
	case reflect.Map:
		if after.IsNil() && !d.decoded {
			return false
		}
		d.diffMap(s, before, after, r)
	case reflect.Pointer:
		return !before.IsNil() && !after.IsNil() && d.diffPointee(s, before, after, r)
	case reflect.Interface:
		if !sameDynamicType(before, after) || after.Elem().Type().Implements(reflect.TypeFor[error]()) {
			return false
		}
		inner, old := held(before)
		d.within(inward, inner, old, addressable(after.Elem()), r)
	default:
		return false
	}
	return true
}

func (d *differ) diffSlice(s *shape, before, after reflect.Value) bool {
	if after.IsNil() || !d.apart().startsWith(s, after, before) {
		return false
	}
	if n := before.Len(); after.Len() > n || before.IsNil() {
		added := reflect.MakeSlice(s.typ, after.Len()-n, after.Len()-n)
		d.copyElements(s.elem, added, 0, after, n)
		d.note(Change{op: opAppend, value: added})
	}
	return true
}

func (d *differ) diffMap(s *shape, before, after reflect.Value, r rule) {
	if before.IsNil() && after.Len() == 0 {
		d.note(Change{op: opCreate})
	}
	if s.plain != nil {
		before, after = s.plain.apart(before, after)
	}
	old, kept := reflect.New(s.elem.typ).Elem(), 0
	for key, now := range entries(s, after) {
		had := before.MapIndex(key)
		if old.SetZero(); had.IsValid() {
			old.Set(had)
			if kept++; identical(s.elem, old, now) {
				continue
			}
		}
		to := d.toEntry(key)
		// A new entry that is a list, a map or a sum is taken to have grown from
		// nothing, so that two branches can both add to it.
		grows := r == sum || !s.elem.whole && (s.elem.kind == reflect.Slice || s.elem.kind == reflect.Map) && !now.IsNil()
		found := len(d.changes)
		if had.IsValid() || grows {
			d.within(to, s.elem, old, now, r)
		}
		if !had.IsValid() && len(d.changes) == found {
			d.path = append(d.path, to)
			d.noteNewEntry(s.elem, now, r)
			d.path = d.path[:len(d.path)-1]
		}
	}
	if kept == before.Len() {
		return
	}
	for key := range before.Seq() {
		if !after.MapIndex(key).IsValid() {
			d.path = append(d.path, d.toEntry(key))
			d.note(Change{})
			d.path = d.path[:len(d.path)-1]
		}
	}
}

// toEntry fails for a key that is not equal to itself, by which no entry can be found again.
func (d *differ) toEntry(key reflect.Value) step {
	if !key.Equal(key) { //nolint:gocritic // only a NaN differs from itself
		panic(failure{fmt.Errorf("the map %s has NaN in a key, so its changes cannot be merged; use another key", cmp.Or(place(d.path), "that is the state"))})
	}
	return step{key: key.Interface(), entry: true}
}

func (d *differ) noteNewEntry(s *shape, v reflect.Value, r rule) {
	if r == sum {
		d.note(Change{op: opCreate}) // it is zero, and applying the path makes it
	} else {
		d.noteCopy(opSet, s, v)
	}
}

func (d *differ) noteIncrease(before, after reflect.Value) {
	by := addressable(after)
	add(by, before, -1)
	d.note(Change{op: opAdd, value: by})
}

// add adds sign times by to the number v.
func add(v, by reflect.Value, sign int64) {
	switch {
	case v.CanInt():
		v.SetInt(v.Int() + sign*by.Int())
	case v.CanUint():
		v.SetUint(v.Uint() + uint64(sign)*by.Uint())
	case v.CanFloat():
		v.SetFloat(v.Float() + float64(sign)*by.Float())
	default:
		combine := money.USD.Add
		if sign < 0 {
			combine = money.USD.Sub
		}
		total, err := combine(v.Interface().(money.USD), by.Interface().(money.USD))
		if err != nil {
			panic(failure{err})
		}
		v.Set(reflect.ValueOf(total))
	}
}
