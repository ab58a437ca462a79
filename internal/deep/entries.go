package deep

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
)

// plainMap is the standard library's functions for one type of map. Reflection
// allocates for every entry that it looks up, and these do not.
type plainMap struct {
	clone func(m reflect.Value) reflect.Value
	equal func(a, b reflect.Value) bool
	// apart returns a and b without the entries that they have in common.
	apart func(a, b reflect.Value) (_, _ reflect.Value)
}

// plainMaps leaves out floats, for which == is not sameness.
var plainMaps = map[reflect.Type]*plainMap{
	reflect.TypeFor[map[string]string]():   plainMapOf[string, string](),
	reflect.TypeFor[map[string]int]():      plainMapOf[string, int](),
	reflect.TypeFor[map[string]bool]():     plainMapOf[string, bool](),
	reflect.TypeFor[map[string]struct{}](): plainMapOf[string, struct{}](),
}

func plainMapOf[K, V comparable]() *plainMap {
	typed := func(v reflect.Value) map[K]V {
		m, _ := reflect.TypeAssert[map[K]V](v)
		return m
	}
	return &plainMap{
		clone: func(m reflect.Value) reflect.Value { return reflect.ValueOf(maps.Clone(typed(m))) },
		equal: func(a, b reflect.Value) bool { return maps.Equal(typed(a), typed(b)) },
		apart: func(a, b reflect.Value) (_, _ reflect.Value) {
			onlyA, onlyB := apart(typed(a), typed(b))
			return reflect.ValueOf(onlyA), reflect.ValueOf(onlyB)
		},
	}
}

func apart[K, V comparable](a, b map[K]V) (onlyA, onlyB map[K]V) {
	onlyA, onlyB = map[K]V{}, map[K]V{}
	kept := 0
	for key, now := range b {
		old, had := a[key]
		if had {
			kept++
		}
		if !had || old != now {
			if onlyB[key] = now; had {
				onlyA[key] = old
			}
		}
	}
	if kept < len(a) {
		for key, old := range a {
			if _, has := b[key]; !has {
				onlyA[key] = old
			}
		}
	}
	return onlyA, onlyB
}

// entries yields each key of m with its value, both of which the next may overwrite.
// They are sorted if two entries could lead to one pointer, so that every branch
// finds that by the same path.
func entries(s *shape, m reflect.Value) iter.Seq2[reflect.Value, reflect.Value] {
	return func(yield func(key, value reflect.Value) bool) {
		value := reflect.New(s.elem.typ).Elem()
		if s.elem.points {
			type pair struct{ key, value reflect.Value } // a NaN cannot be looked up
			pairs := make([]pair, 0, m.Len())
			for entry := m.MapRange(); entry.Next(); {
				pairs = append(pairs, pair{entry.Key(), entry.Value()})
			}
			slices.SortFunc(pairs, func(a, b pair) int { return compareKeys(a.key, b.key) })
			for _, p := range pairs {
				if value.Set(p.value); !yield(p.key, value) {
					return
				}
			}
			return
		}
		key := reflect.New(s.typ.Key()).Elem()
		for entry := m.MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			if value.SetIterValue(entry); !yield(key, value) {
				return
			}
		}
	}
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}
