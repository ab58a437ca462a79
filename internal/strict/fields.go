package strict

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/money"
)

// Map is a mapping that keeps the order of its file.
type Map[T any] []Entry[T]

// Entry is one of a [Map].
type Entry[T any] struct {
	Key   string
	Value T
}

func (Map[T]) ordered() {}

var (
	orderedType  = reflect.TypeFor[interface{ ordered() }]()
	durationType = reflect.TypeFor[time.Duration]()
	usdType      = reflect.TypeFor[money.USD]()
	rawType      = reflect.TypeFor[json.RawMessage]()
)

// field is a key of a struct, or of one that it embeds.
type field struct {
	key   string
	index []int
	typ   reflect.Type
	rules
	required bool
	doc      string
}

// rules narrow what a scalar may be.
type rules struct {
	enum []string
	// zero lets a number be zero or a text empty, and signed lets a number be negative.
	zero, signed bool
	// advice follows the error of a value that has the wrong form.
	advice string
}

var fieldsByType sync.Map // reflect.Type to []field

func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" {
			continue
		}
		optional := f.Type.Kind() == reflect.Pointer
		fields = append(fields, field{
			key: camelCase(name), index: f.Index, typ: f.Type, required: f.Tag.Get("required") == "true", doc: f.Tag.Get("doc"),
			enum: strings.Fields(f.Tag.Get("enum")), zero: optional || f.Tag.Get("min") == "0", signed: optional, advice: f.Tag.Get("advice"),
		})
	}
	fieldsByType.Store(t, fields)
	return fields
}

func camelCase(snake string) string {
	words := strings.Split(snake, "_")
	for i, word := range words[1:] {
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

// ignored keys are for editors, and for a place to put anchors.
func ignored(key string) bool { return key == "$schema" || strings.HasPrefix(key, "x-") }
