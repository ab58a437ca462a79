package deep

import (
	"reflect"
	"slices"
	"unsafe"
)

// Apply makes the changes to *dst, which must share nothing with another value.
// They must not conflict with what has been written to it; see [Writes].
func (t Type[T]) Apply(dst *T, changes []Change) (err error) {
	defer catch(&err)
	w := applier{changes: changes}
	if slices.ContainsFunc(changes, Change.isEcho) {
		w.made = map[madeAt]bool{}
	}
	for i := range changes {
		w.pointee = nil
		w.apply(t.shape, reflect.ValueOf(dst).Elem(), changes[i].path, &changes[i])
	}
	return nil
}

type applier struct {
	walker
	changes []Change
	// made keeps an echo from repeating a change where two places do hold one pointer.
	made    map[madeAt]bool
	pointee unsafe.Pointer // the last on the way to the change at hand
}

type madeAt struct {
	change  *Change
	pointee unsafe.Pointer
}

func (w *applier) apply(s *shape, v reflect.Value, path []step, c *Change) {
	if len(path) == 0 {
		w.write(s, v, c)
		return
	}
	switch next, rest := path[0], path[1:]; s.kind {
	case reflect.Struct:
		f := &s.fields[next.index]
		w.apply(f.shape, f.of(v), rest, c)
	case reflect.Array:
		w.apply(s.elem, v.Index(next.index), rest, c)
	case reflect.Pointer:
		w.pointee = v.UnsafePointer()
		w.apply(s.elem, v.Elem(), rest, c)
	case reflect.Interface:
		inner, value := held(v)
		w.apply(inner, value, rest, c)
		v.Set(value)
	default:
		w.applyToEntry(s, v, next.key, rest, c)
	}
}

func (w *applier) applyToEntry(s *shape, m reflect.Value, name any, rest []step, c *Change) {
	key := reflect.Zero(s.typ.Key())
	if name != nil {
		key = reflect.ValueOf(name)
	}
	create(m)
	if len(rest) == 0 && c.op == opSet && !c.value.IsValid() {
		m.SetMapIndex(key, reflect.Value{})
		return
	}
	value := reflect.New(s.elem.typ).Elem()
	if old := m.MapIndex(key); old.IsValid() {
		value.Set(old)
	}
	w.apply(s.elem, value, rest, c)
	m.SetMapIndex(key, value)
}

func (w *applier) write(s *shape, v reflect.Value, c *Change) {
	if w.made != nil {
		if w.made[madeAt{c, w.pointee}] {
			return
		}
		w.made[madeAt{c, w.pointee}] = true
	}
	switch {
	case c.isEcho():
		for i := c.echo.from; i < c.echo.to; i++ {
			again := &w.changes[i]
			w.apply(s, v, again.path[c.echo.depth:], again)
		}
	case c.asIs:
		v.Set(c.value)
	case c.op == opAppend:
		w.extend(s, v, c.value)
	case c.op == opAdd:
		add(v, c.value, +1)
	case c.op == opCreate:
		create(v)
	default:
		w.copy(s, v, c.value)
	}
}

func create(v reflect.Value) {
	if v.Kind() == reflect.Map && v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
}
