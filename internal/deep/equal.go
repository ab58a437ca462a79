package deep

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"unsafe"
)

// identical reports whether a and b are the same bits: the same numbers, and
// the same references.
func identical(s *shape, a, b reflect.Value) bool { return s.identicalAt(address(a), address(b)) }

func (s *shape) identicalAt(a, b unsafe.Pointer) bool {
	if s.locks {
		return s.kind == reflect.Struct && !slices.ContainsFunc(s.fields, func(f field) bool { return !f.identicalAt(f.in(a), f.in(b)) })
	}
	return bytes.Equal(s.memory(a, 1), s.memory(b, 1))
}

// equal differs from reflect.DeepEqual in that a copy always equals its
// original, NaNs and functions included, and in leaving shared fields unread.
func (w *walker) equal(s *shape, a, b reflect.Value) bool {
	if identical(s, a, b) {
		return true
	}
	if w.decoded && slices.Contains(immutable, s.typ) {
		x, _ := json.Marshal(a.Interface())
		y, _ := json.Marshal(b.Interface())
		return bytes.Equal(x, y)
	}
	w.descend()
	defer func() { w.depth-- }()
	switch s.kind {
	case reflect.String:
		return a.String() == b.String()
	case reflect.Struct:
		for i := range s.fields {
			f := &s.fields[i]
			if x, y := f.of(a), f.of(b); f.rule == shared && !identical(f.shape, x, y) || !w.equal(f.shape, x, y) {
				return false
			}
		}
		return true
	case reflect.Array:
		return w.startsWith(s, b, a)
	case reflect.Slice:
		return a.IsNil() == b.IsNil() && a.Len() == b.Len() && w.startsWith(s, b, a)
	case reflect.Map:
		return a.IsNil() == b.IsNil() && a.Len() == b.Len() && w.equalEntries(s, a, b)
	case reflect.Pointer:
		return !s.flat && !a.IsNil() && !b.IsNil() && (w.met(pairOf(s, a, b)) || w.equal(s.elem, a.Elem(), b.Elem()))
	case reflect.Interface:
		if s.flat || !sameDynamicType(a, b) {
			return false
		}
		inner, x := held(a)
		return w.equal(inner, x, addressable(b.Elem()))
	default:
		return false
	}
}

func sameDynamicType(a, b reflect.Value) bool {
	return !a.IsNil() && !b.IsNil() && a.Elem().Type() == b.Elem().Type()
}

func pairOf(s *shape, a, b reflect.Value) [2]pointer {
	return [2]pointer{{a.UnsafePointer(), s.elem.typ}, {b.UnsafePointer(), s.elem.typ}}
}

// met reports whether this pair of pointers has come up before, and notes that it has.
func (w *walker) met(pair [2]pointer) bool {
	if w.compared == nil {
		w.compared = map[[2]pointer]bool{}
	}
	w.aliases.note(pair[0], pair[1])
	before := w.compared[pair]
	w.compared[pair] = true
	return before
}

// startsWith reports whether the slice or array v begins with the elements of prefix.
func (w *walker) startsWith(s *shape, v, prefix reflect.Value) bool {
	n := prefix.Len()
	if n > v.Len() {
		return false
	}
	if s.kind == reflect.Slice && !s.elem.locks && bytes.Equal(s.elem.memory(v.UnsafePointer(), n), s.elem.memory(prefix.UnsafePointer(), n)) {
		return true
	}
	for i := range n {
		if !w.equal(s.elem, prefix.Index(i), v.Index(i)) {
			return false
		}
	}
	return true
}

func (w *walker) equalEntries(s *shape, a, b reflect.Value) bool {
	if s.plain != nil {
		return s.plain.equal(a, b)
	}
	other := reflect.New(s.elem.typ).Elem()
	for key, value := range entries(s, a) {
		found := b.MapIndex(key)
		if !found.IsValid() {
			return false
		}
		if other.Set(found); !w.equal(s.elem, value, other) {
			return false
		}
	}
	return true
}
