package workflow

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
)

// orderly replaces the functions that go through an object in Go's random order. A
// resumed run would otherwise not find the calls that it has made, and pay for them again.
var orderly = []expr.Option{
	byKey("keys", func(key, _ any) any { return key }),
	byKey("values", func(_, value any) any { return value }),
	byKey("toPairs", func(key, value any) any { return []any{key, value} }),
}

func byKey(name string, pick func(key, value any) any) expr.Option {
	return expr.Function(name, func(arguments ...any) (any, error) {
		object := reflect.ValueOf(arguments[0])
		if object.Kind() != reflect.Map {
			return nil, fmt.Errorf("%s takes an object, and is given %.40v", name, arguments[0])
		}
		keys := object.MapKeys()
		slices.SortFunc(keys, compareKeys)
		picked := make([]any, len(keys))
		for i, key := range keys {
			picked[i] = pick(key.Interface(), object.MapIndex(key).Interface())
		}
		return picked, nil
	}, new(func(any) []any))
}

func compareKeys(a, b reflect.Value) int {
	x, y := a.Interface(), b.Interface()
	return cmp.Or(strings.Compare(fmt.Sprint(x), fmt.Sprint(y)), strings.Compare(fmt.Sprintf("%T", x), fmt.Sprintf("%T", y)))
}

// withTextKeys returns a copy of value that JSON can hold, since groupBy and fromPairs
// give objects with keys of any type.
func withTextKeys(value any) any {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Map:
		object, keys := make(map[string]any, v.Len()), v.MapKeys()
		if v.Type().Key().Kind() != reflect.String {
			slices.SortFunc(keys, compareKeys) // 1 and "1" become one key
		}
		for _, key := range keys {
			object[fmt.Sprint(key.Interface())] = withTextKeys(v.MapIndex(key).Interface())
		}
		return object
	case reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = withTextKeys(v.Index(i).Interface())
		}
		return list
	default:
		return value
	}
}
