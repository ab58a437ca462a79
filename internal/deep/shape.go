// Package deep copies a pipeline's state, finds what a node changed in its
// copy, and applies such changes to another.
//
// What can be known from a type is worked out once, as its shape. Every
// reflect.Value in this package is addressable.
package deep

import (
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

// rule is how concurrent writes to a field combine, as its mesh tag says.
type rule string

const (
	byKind  rule = ""
	sum     rule = "sum"
	replace rule = "replace"
	shared  rule = "shared"
)

func ruleOf(f reflect.StructField) rule { return rule(f.Tag.Get("mesh")) }

type shape struct {
	typ  reflect.Type
	kind reflect.Kind
	size int
	// flat says that assignment copies it: it has nothing mutable to share.
	flat bool
	// foreign says that we cannot copy it. Such a value is met only inside one
	// that clones itself, and is passed on as it is.
	foreign bool
	// whole says that it is one value, with no places inside it.
	whole bool
	// locks says that a mutex lies within its own memory. Another branch's Clone
	// may hold that, so it is neither read nor copied.
	locks bool
	// clone is the type's own Clone method, if it has one.
	clone func(src reflect.Value) reflect.Value
	fault error
	// points says that it may lead to a pointer, which other places may hold too.
	points bool
	plain  *plainMap // nil for most types

	elem   *shape
	fields []field
}

type field struct {
	*shape
	name     string
	index    int
	offset   uintptr
	exported bool
	rule     rule
}

// of returns the field of the struct v, settable even if it is not exported.
func (f *field) of(v reflect.Value) reflect.Value {
	if v = v.Field(f.index); f.exported {
		return v
	}
	return reflect.NewAt(f.typ, address(v)).Elem()
}

// in returns the address of the field in the struct at p.
func (f *field) in(p unsafe.Pointer) unsafe.Pointer { return unsafe.Add(p, f.offset) }

func address(v reflect.Value) unsafe.Pointer { return unsafe.Pointer(v.UnsafeAddr()) }

// immutable types hold pointers, but nothing changes what those point at.
var immutable = []reflect.Type{
	reflect.TypeFor[error](), reflect.TypeFor[time.Time](), reflect.TypeFor[*time.Location](),
	reflect.TypeFor[*regexp.Regexp](), reflect.TypeFor[*url.Userinfo](), reflect.TypeFor[netip.Addr](),
	reflect.TypeFor[routing.Preferences](), reflect.TypeFor[*model.Opener](),
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	s, ok := shapes.Load(t)
	if !ok {
		s, _ = shapes.LoadOrStore(t, build(t, map[reflect.Type]*shape{}))
	}
	return s.(*shape)
}

func build(t reflect.Type, built map[reflect.Type]*shape) *shape {
	if s := built[t]; s != nil {
		return s
	}
	s := &shape{typ: t, kind: t.Kind(), size: int(t.Size()), flat: isFlat(t), locks: hasLock(t), clone: cloneMethod(t), fault: check(t, t.String(), map[reflect.Type]bool{})}
	built[t] = s
	s.foreign, s.points, s.plain = s.fault != nil, mayPoint(t, map[reflect.Type]bool{}), plainMaps[t]
	s.whole = s.foreign || slices.Contains(immutable, t)
	switch s.kind {
	case reflect.Slice, reflect.Array:
		s.elem = build(t.Elem(), built)
		s.whole = s.whole || t.Elem().Kind() == reflect.Uint8
	case reflect.Pointer, reflect.Map:
		s.elem = build(t.Elem(), built)
	case reflect.Struct:
		for i := range t.NumField() {
			if f := t.Field(i); !isLock(f.Type) {
				s.fields = append(s.fields, field{build(f.Type, built), f.Name, i, f.Offset, f.IsExported(), ruleOf(f)})
			}
		}
		s.whole = s.whole || !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
	default:
	}
	return s
}

func isFlat(t reflect.Type) bool {
	if slices.Contains(immutable, t) {
		return true
	}
	switch t.Kind() {
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !isFlat(f.Type) {
				return false
			}
		}
		return !isLock(t)
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return false
	default:
		return true
	}
}

func mayPoint(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || isFlat(t) {
		return false
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map:
		return mayPoint(t.Elem(), seen)
	case reflect.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return mayPoint(f.Type, seen) })
	default:
		return true
	}
}

func isLock(t reflect.Type) bool {
	return t == reflect.TypeFor[sync.Mutex]() || t == reflect.TypeFor[sync.RWMutex]()
}

func hasLock(t reflect.Type) bool {
	if t.Kind() == reflect.Struct {
		return isLock(t) || slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return hasLock(f.Type) })
	}
	return t.Kind() == reflect.Array && hasLock(t.Elem())
}

// cloneMethod finds a method Clone of T or *T that returns a T or a *T.
func cloneMethod(t reflect.Type) func(reflect.Value) reflect.Value {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface {
		return nil
	}
	m, ok := reflect.PointerTo(t).MethodByName("Clone")
	if !ok || m.Type.NumIn() != 1 || m.Type.NumOut() != 1 || m.Type.Out(0) != t && m.Type.Out(0) != m.Type.In(0) {
		return nil
	}
	return func(src reflect.Value) reflect.Value {
		return reflect.Indirect(m.Func.Call([]reflect.Value{src.Addr()})[0])
	}
}

// addressable returns a settable, shallow copy of v.
func addressable(v reflect.Value) reflect.Value {
	own := reflect.New(v.Type()).Elem()
	own.Set(v)
	return own
}

// nilAt reports whether the value at p, of a shape that is not flat, is nil. Every
// kind that can be nil begins with a pointer that then is.
func (s *shape) nilAt(p unsafe.Pointer) bool {
	return s.kind != reflect.Struct && s.kind != reflect.Array && *(*unsafe.Pointer)(p) == nil
}

// memory views n values of a shape, from p on, as bytes.
func (s *shape) memory(p unsafe.Pointer, n int) []byte {
	return unsafe.Slice((*byte)(p), n*s.size)
}
