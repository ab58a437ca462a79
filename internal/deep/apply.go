package deep

import "reflect"

// Apply makes the changes to *dst, which must share nothing with another value.
// They must not conflict with what has been written to it; see [Writes].
func (t Type[T]) Apply(dst *T, changes []Change) (err error) {
	defer catch(&err)
	var w walker
	for i := range changes {
		w.apply(t.shape, reflect.ValueOf(dst).Elem(), changes[i].path, &changes[i])
	}
	return nil
}

func (w *walker) apply(s *shape, v reflect.Value, path []step, c *Change) {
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
		w.apply(s.elem, v.Elem(), rest, c)
	case reflect.Interface:
		inner, value := held(v)
		w.apply(inner, value, rest, c)
		v.Set(value)
	default:
		w.applyToEntry(s, v, next.key, rest, c)
	}
}

func (w *walker) applyToEntry(s *shape, m reflect.Value, name any, rest []step, c *Change) {
	key := reflect.Zero(s.typ.Key())
	if name != nil {
		key = reflect.ValueOf(name)
	}
	if len(rest) == 0 && c.op == opSet && !c.value.IsValid() {
		m.SetMapIndex(key, reflect.Value{})
		return
	}
	value := reflect.New(s.elem.typ).Elem()
	if old := m.MapIndex(key); old.IsValid() {
		value.Set(old)
	}
	w.apply(s.elem, value, rest, c)
	create(m)
	m.SetMapIndex(key, value)
}

func (w *walker) write(s *shape, v reflect.Value, c *Change) {
	switch {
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
