package strict

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
)

// pointee is a node as the value that pointers of one type lead to.
type pointee struct {
	node *Node
	typ  reflect.Type
}

// target is a place to decode into.
type target struct {
	reflect.Value
	name string // for messages
	at   *Node  // its key, if it has one
	rules
}

// Decode returns the T that a file holds, as much of it as is sound. Pointers to
// what an alias repeats are equal.
func (r *Reader) Decode[T any](root *Node) *T {
	var value *T
	if root.kind == stringKind { // any text is that to YAML, also a file of secrets
		r.Failf(root.Pos, "the file must be a mapping, and is text")
		return nil
	}
	r.decode(root, target{Value: reflect.ValueOf(&value).Elem(), name: "the file", at: root}, 0)
	return value
}

func (r *Reader) decode(n *Node, to target, depth int) {
	if !r.enter(n, depth) || !r.spend(n, len(n.text)/bytesPerValue) {
		return
	}
	put(&r.origins, to.Addr().Interface(), to.at)
	switch t := to.Type(); {
	case n.kind == nullKind:
		r.Failf(to.at.Pos, "%s has no value; give it one, or remove it", to.name)
		put(&r.unread, to.Addr().Interface(), true)
	case t.Kind() == reflect.Pointer:
		r.decodePointer(n, to, depth)
	case t == rawType || t.Kind() == reflect.Map:
		r.decodeFree(n, to, depth)
	case t.Implements(orderedType):
		r.decodeOrdered(n, to, depth)
	case t.Kind() == reflect.Slice:
		r.decodeList(n, to, depth)
	case t.Kind() == reflect.Struct && t != usdType:
		r.decodeStruct(n, to, depth)
	default:
		if want := setScalar(to, n); want != "" {
			r.mismatch(n, to, want)
		}
	}
}

func (r *Reader) mismatch(n *Node, to target, want string) {
	hint := ""
	if n.scalar() {
		hint = r.Hint(n.text, slices.Values(to.enum))
	}
	if to.advice != "" {
		hint += "; " + to.advice
	}
	r.Failf(to.at.Pos, "%s must be %s, and is %s%s", to.name, want, n.describe(), hint)
	put(&r.unread, to.Addr().Interface(), true)
}

func (r *Reader) decodePointer(n *Node, to target, depth int) {
	key := pointee{n, to.Type()}
	if known, ok := r.pointees[key]; ok {
		to.Set(known)
		return
	}
	value := reflect.New(to.Type().Elem())
	to.Set(value)
	to.Value = value.Elem()
	r.decode(n, to, depth)
	put(&r.pointees, key, value)
}

// decodeFree takes a mapping whose keys are the author's own.
func (r *Reader) decodeFree(n *Node, to target, depth int) {
	if n.kind != objectKind {
		r.mismatch(n, to, "a mapping")
		return
	}
	decoder := json.NewDecoder(bytes.NewReader(r.appendJSON(nil, n, depth)))
	decoder.UseNumber()
	if err := decoder.Decode(to.Addr().Interface()); err != nil {
		r.Failf(to.at.Pos, "%s: %v", to.name, err)
	}
}

func (r *Reader) decodeOrdered(n *Node, to target, depth int) {
	if n.kind != objectKind {
		r.mismatch(n, to, "a mapping by name")
		return
	}
	to.Set(reflect.MakeSlice(to.Type(), len(n.keys), len(n.keys)))
	for i, key := range n.keys {
		to.Index(i).Field(0).SetString(key.text)
		r.decode(n.items[i], target{Value: to.Index(i).Field(1), name: key.describe(), at: key}, depth+1)
	}
}

// decodeList takes a lone word for a list of one.
func (r *Reader) decodeList(n *Node, to target, depth int) {
	items := n.items
	if n.scalar() && to.Type().Elem().Kind() == reflect.String {
		items = []*Node{n}
	} else if n.kind != listKind {
		r.mismatch(n, to, "a list")
		return
	}
	to.Set(reflect.MakeSlice(to.Type(), len(items), len(items)))
	for i, item := range items {
		r.decode(item, target{to.Index(i), "an item of " + to.name, item, to.rules}, depth+1)
	}
}

func (r *Reader) decodeStruct(n *Node, to target, depth int) {
	if n.kind != objectKind {
		r.mismatch(n, to, "a mapping")
		return
	}
	fields := fieldsOf(to.Type())
	r.spend(n, len(n.keys)/8) // even keys that are ignored take time
	for i, key := range n.keys {
		if at := indexOf(fields, key.text); at >= 0 {
			f := &fields[at]
			r.decode(n.items[i], target{to.FieldByIndex(f.index), f.key, key, f.rules}, depth+1)
		} else if !ignored(key.text) {
			r.Failf(key.Pos, "unknown key %s in %s%s", key.describe(), to.name, r.advise(key.text, fields))
		}
	}
	for i := range fields {
		if f := &fields[i]; f.required && !r.Has(to.FieldByIndex(f.index).Addr().Interface()) {
			r.Failf(to.at.Pos, "%s lacks the key %q", to.name, f.key)
		}
	}
}

func indexOf(fields []field, key string) int {
	for i := range fields {
		if fields[i].key == key {
			return i
		}
	}
	return -1
}

var secretName = regexp.MustCompile(`(?i)^(api[_-]?key|secret|password|token|authorization)$`)

// advise says what to do about an unknown key.
func (r *Reader) advise(key string, fields []field) string {
	if secretName.MatchString(key) {
		return "; " + noSecrets
	}
	keys := make([]string, len(fields))
	for i, f := range fields {
		inner := f.typ
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if keys[i] = f.key; inner.Kind() == reflect.Struct && indexOf(fieldsOf(inner), key) >= 0 {
			return fmt.Sprintf("; it belongs under %q", f.key)
		}
	}
	if hint := r.Hint(key, slices.Values(keys)); hint != "" {
		return hint
	}
	return fmt.Sprintf("; the keys are %q", keys)
}
