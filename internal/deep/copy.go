package deep

import (
	"fmt"
	"reflect"
	"unsafe"
)

// maxDepth stops at a map or slice that contains itself.
const maxDepth = 10_000

// Type works on values of type T. It is safe for concurrent use.
type Type[T any] struct{ shape *shape }

// For returns the Type of T, or says which part of T cannot be copied.
func For[T any]() (Type[T], error) {
	s := shapeOf(reflect.TypeFor[T]())
	return Type[T]{s}, s.fault
}

// Copy makes *dst a copy of *src that shares nothing mutable with it, except the
// fields that are tagged as shared. Pointers that were equal stay equal.
func (t Type[T]) Copy(dst, src *T) (err error) {
	defer catch(&err)
	var w walker
	w.copy(t.shape, reflect.ValueOf(dst).Elem(), reflect.ValueOf(src).Elem())
	return nil
}

// failure unwinds a walk that has met a value which it cannot handle.
type failure struct{ error }

func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case failure:
		*err = caught.error
	default:
		panic(caught) // from a Clone method
	}
}

// walker is the memory of one walk over a value.
type walker struct {
	depth  int
	copies map[pointer]reflect.Value
	// compared holds the pairs of pointers that have been, or are being, compared.
	compared map[[2]pointer]bool
	aliases  *aliases
	// decoded says that the values come from JSON; see [Type.DiffDecoded].
	decoded bool
}

// apart returns a walker for a comparison of its own: a pair that w has met before
// may have been met as unequal.
func (w *walker) apart() *walker {
	return &walker{depth: w.depth, aliases: w.aliases, decoded: w.decoded}
}

type pointer struct {
	at unsafe.Pointer
	to reflect.Type
}

func (w *walker) descend() {
	if w.depth++; w.depth > maxDepth {
		panic(failure{fmt.Errorf("the state contains itself, or nests more than %d levels deep", maxDepth)})
	}
}

// held returns the shape and a copy of what the interface v holds.
func held(v reflect.Value) (*shape, reflect.Value) {
	return shapeOf(v.Elem().Type()), addressable(v.Elem())
}

func (w *walker) copy(s *shape, dst, src reflect.Value) {
	if s.flat || s.foreign || s.nilAt(address(src)) {
		dst.Set(src)
		return
	}
	if s.clone != nil {
		dst.Set(s.clone(src))
		return
	}
	w.descend()
	switch s.kind {
	case reflect.Struct:
		w.copyFields(s, dst, src)
	case reflect.Array:
		w.copyElements(s.elem, dst, 0, src, 0)
	case reflect.Slice:
		dst.SetZero()
		w.extend(s, dst, src)
	case reflect.Map:
		w.copyMap(s, dst, src)
	case reflect.Pointer:
		w.copyPointer(s, dst, src)
	default:
		w.copyInterface(dst, src)
	}
	w.depth--
}

func (w *walker) copyFields(s *shape, dst, src reflect.Value) {
	if !s.locks {
		dst.Set(src)
	}
	from := address(src)
	for i := range s.fields {
		if f := &s.fields[i]; !f.flat && f.rule != shared && !f.nilAt(f.in(from)) {
			w.copy(f.shape, f.of(dst), f.of(src))
		} else if s.locks {
			f.of(dst).Set(f.of(src))
		}
	}
}

// extend appends copies of the elements of src to dst, which it leaves not nil.
func (w *walker) extend(s *shape, dst, src reflect.Value) {
	had, n := dst.Len(), src.Len()
	if n == 0 && dst.IsNil() {
		dst.Set(reflect.MakeSlice(s.typ, 0, 0))
	}
	dst.Grow(n)
	dst.SetLen(had + n)
	w.copyElements(s.elem, dst, had, src, 0)
}

// copyElements copies the elements of src from an index on to those of dst from another.
func (w *walker) copyElements(elem *shape, dst reflect.Value, to int, src reflect.Value, from int) {
	const few = 8 // for which slicing costs more than it saves
	n := src.Len() - from
	if elem.flat && n > few {
		reflect.Copy(dst.Slice(to, to+n), src.Slice(from, from+n))
		return
	}
	for i := range n {
		w.copy(elem, dst.Index(to+i), src.Index(from+i))
	}
}

func (w *walker) copyMap(s *shape, dst, src reflect.Value) {
	if s.plain != nil {
		dst.Set(s.plain.clone(src))
		return
	}
	copied := reflect.MakeMapWithSize(s.typ, src.Len())
	if src.Len() > 0 {
		key, value, own := reflect.New(s.typ.Key()).Elem(), reflect.New(s.elem.typ).Elem(), reflect.New(s.elem.typ).Elem()
		for entry := src.MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			value.SetIterValue(entry)
			w.copy(s.elem, own, value)
			copied.SetMapIndex(key, own)
		}
	}
	dst.Set(copied)
}

func (w *walker) copyPointer(s *shape, dst, src reflect.Value) {
	original := pointer{src.UnsafePointer(), s.elem.typ}
	copied, done := w.copies[original]
	if !done {
		if w.copies == nil {
			w.copies = map[pointer]reflect.Value{}
		}
		copied = reflect.New(s.elem.typ)
		w.copies[original] = copied
		w.copy(s.elem, copied.Elem(), src.Elem())
	}
	dst.Set(copied)
}

func (w *walker) copyInterface(dst, src reflect.Value) {
	s := shapeOf(src.Elem().Type())
	if s.flat && !s.foreign || s.typ.Implements(reflect.TypeFor[error]()) {
		dst.Set(src)
		return
	}
	if s.foreign {
		panic(failure{fmt.Errorf("an interface in the state holds a value of which %w", s.fault)})
	}
	own := reflect.New(s.typ).Elem()
	w.copy(s, own, addressable(src.Elem()))
	dst.Set(own)
}
