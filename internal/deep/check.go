package deep

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/agentmesh/agentmesh/internal/money"
)

var usdType = reflect.TypeFor[money.USD]()

// check says why a value of type t, found at path, cannot be copied safely.
func check(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	if seen[t] || slices.Contains(immutable, t) {
		return nil
	}
	seen[t] = true
	if cloneMethod(t) != nil {
		return checkTags(t, path)
	}
	if pkg := t.PkgPath(); pkg == "sync" || pkg == "sync/atomic" {
		return uncopyable(path, "is a "+t.String())
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return uncopyable(path, "is a "+t.String())
	case reflect.Interface:
		if !holdsData(t) {
			return uncopyable(path, "is the interface "+t.String())
		}
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return check(t.Elem(), path, seen)
	case reflect.Struct:
		return checkFields(t, path, seen)
	default:
	}
	return nil
}

// holdsData tells the interfaces that usually stand for data, which are any and
// the sealed ones, from those that stand for behaviour. What one holds is
// checked when it is copied.
func holdsData(t reflect.Type) bool {
	for m := range t.Methods() {
		if !m.IsExported() {
			return true
		}
	}
	return t.NumMethod() == 0
}

func checkFields(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	for f := range t.Fields() {
		at := path + "." + f.Name
		if ruleOf(f) == shared {
			continue
		}
		if err := check(f.Type, at, seen); err != nil {
			return err
		}
		if !f.IsExported() && !f.Anonymous && !isFlat(f.Type) {
			return uncopyable(at, "is an unexported "+f.Type.String())
		}
	}
	return checkTags(t, path)
}

func checkTags(t reflect.Type, path string) error {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Fields() {
		switch r := ruleOf(f); {
		case r == sum && !summable(f.Type, 0):
			return fmt.Errorf(`%s.%s is tagged mesh:"sum", but is not a number, a model.USD, or a struct or map of those`, path, f.Name)
		case !slices.Contains([]rule{byKind, sum, replace, shared}, r):
			return fmt.Errorf(`%s.%s has the tag mesh:%q; the choices are "sum", "replace" and "shared"`, path, f.Name, r)
		}
	}
	return nil
}

func summable(t reflect.Type, depth int) bool {
	const deepest = 8 // a map that holds itself has no numbers at the bottom
	zero := reflect.Zero(t)
	switch {
	case t == usdType || zero.CanInt() || zero.CanUint() || zero.CanFloat():
		return true
	case t.Kind() == reflect.Map:
		return depth < deepest && summable(t.Elem(), depth+1)
	case t.Kind() == reflect.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
			return !f.IsExported() || !summable(f.Type, depth)
		})
	}
	return false
}

func uncopyable(path, what string) error {
	return fmt.Errorf("%s %s, which cannot be copied; tag the field `mesh:\"shared\"` if it is safe for concurrent use, "+
		"or give its type or the state a method Clone that returns a deep copy", path, what)
}
