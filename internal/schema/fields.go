package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// field is a field of a struct as encoding/json sees it.
type field struct {
	reflect.StructField
	name     string
	depth    int  // of embedding
	tagged   bool // the name is from a tag
	quoted   bool // the ",string" option
	optional bool
	nullable bool
}

// fields returns the fields of a struct that appear in JSON, in order. Of those
// with one name, encoding/json keeps the least deeply embedded, then the tagged
// one, and otherwise none.
func fields(t reflect.Type) ([]field, error) {
	all, err := flatten([]reflect.Type{t}, false)
	var visible []field
	for i, f := range all {
		hidden := f.Tag.Get("jsonschema") == "-"
		for k, rival := range all {
			if k != i && rival.name == f.name && (rival.depth < f.depth || rival.depth == f.depth && (rival.tagged || !f.tagged)) {
				hidden = true
			}
		}
		if !hidden {
			visible = append(visible, f)
		}
	}
	return visible, err
}

// flatten lists the fields of the last struct of chain, which each of the
// others embeds in turn. Those behind a pointer are absent when it is nil.
func flatten(chain []reflect.Type, behindPointer bool) ([]field, error) {
	var all []field
	for sf := range chain[len(chain)-1].Fields() {
		tag, inner := sf.Tag.Get("json"), deref(sf.Type)
		options := strings.Split(tag, ",")
		name, options := options[0], options[1:]
		embedded, pointer := sf.Anonymous && inner.Kind() == reflect.Struct, sf.Type.Kind() == reflect.Pointer
		switch {
		case tag == "-", !sf.IsExported() && !embedded:
		case embedded && (sf.Tag.Get("jsonschema") == "-" || name == "" && slices.Contains(chain, inner)):
		case !sf.IsExported() && pointer:
			return nil, fmt.Errorf("JSON cannot be decoded into the embedded %v; export the type or embed it by value", sf.Type)
		case embedded && name == "":
			promoted, err := flatten(append(slices.Clip(chain), inner), behindPointer || pointer)
			if err != nil {
				return nil, err
			}
			all = append(all, promoted...)
		default:
			f := field{StructField: sf, name: name, depth: len(chain), tagged: name != ""}
			if !f.tagged {
				f.name = sf.Name
			}
			kind, keywords := inner.Kind(), splitKeywords(sf.Tag.Get("jsonschema"))
			f.quoted = slices.Contains(options, "string") && reflect.Bool <= kind && kind <= reflect.Float64
			f.optional = behindPointer || slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
			f.optional = f.optional && !slices.Contains(keywords, "required")
			f.nullable = slices.Contains(keywords, "nullable")
			all = append(all, f)
		}
	}
	return all, nil
}
