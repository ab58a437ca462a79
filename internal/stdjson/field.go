package stdjson

import (
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Role is what a field of a struct is to the JSON object.
type Role int

// The roles of a field.
const (
	Ignored  Role = iota
	Member        // it has a name of its own
	Promoted      // it is a struct, whose fields stand in its place
	Rest          // it is a map or raw JSON, and takes the members that no field names
)

// Field is a field of a struct as encoding/json sees it.
type Field struct {
	Role Role
	// Target is the field's type, or what that points to.
	Target reflect.Type

	// The rest is for a Member.
	Name     string
	Tagged   bool // the name is from the tag
	Optional bool // omitempty or omitzero
	Quoted   bool // a number or boolean that is written in a string
}

// Of a name with a quote or backslash in it, only an identifier at its start counts.
var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*`)

// FieldOf reads a field and its tag. It fails if encoding/json would refuse the struct.
func FieldOf(sf reflect.StructField) (Field, error) {
	f, tag := Field{Target: sf.Type}, sf.Tag.Get("json")
	if sf.Type.Kind() == reflect.Pointer && sf.Type.Name() == "" {
		f.Target = sf.Type.Elem()
	}
	kind := f.Target.Kind()
	if tag == "-" || !sf.IsExported() && (!sf.Anonymous || kind != reflect.Struct) {
		return f, nil
	}
	options := strings.Split(tag, ",")
	name, options := options[0], options[1:]
	if strings.ContainsAny(name, "\\'\"`") {
		name = identifier.FindString(name)
	}
	embed := name == "" && slices.Contains(options, "embed")
	switch {
	case kind == reflect.Struct && (embed || name == "" && sf.Anonymous):
		f.Role = Promoted
	case embed && takesAnyMember(f.Target):
		f.Role = Rest
	case slices.ContainsFunc(options, func(o string) bool { return strings.HasPrefix(o, "format:") }):
		return f, errors.New("has the json option format, which encoding/json refuses; remove it")
	default:
		f.Role, f.Name, f.Tagged = Member, name, name != ""
		if !f.Tagged {
			f.Name = sf.Name
		}
		f.Optional = slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
		f.Quoted = slices.Contains(options, "string") &&
			(f.Target == reflect.TypeFor[json.Number]() || reflect.Bool <= kind && kind <= reflect.Float64 && !Reads(f.Target))
	}
	return f, nil
}

func takesAnyMember(t reflect.Type) bool {
	return t == reflect.TypeFor[json.RawMessage]() ||
		t.Kind() == reflect.Map && t.Key().Kind() == reflect.String && !Writes(t.Key()) && !Reads(t.Key())
}
