package workflow

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strings"

	"github.com/expr-lang/expr/types"

	"github.com/agentmesh/agentmesh/internal/stdjson"
)

// form is what an input or an output is: text, or JSON of some schema.
type form struct {
	schema json.RawMessage // nil for text
	// lists counts the maps around that, each of which gives a list with null for a failed item.
	lists int
}

var anyJSON = json.RawMessage("{}")

func (f form) isText() bool { return f.schema == nil && f.lists == 0 }

func (f form) equal(other form) bool {
	if f.lists != other.lists || bytes.Equal(f.schema, other.schema) {
		return f.lists == other.lists
	}
	// The order of keys makes no other schema.
	one, _ := parseJSON(string(f.schema))
	another, _ := parseJSON(string(other.schema))
	return reflect.DeepEqual(one, another)
}

func (f form) asJSON(text string) json.RawMessage {
	if !f.isText() {
		return json.RawMessage(text)
	}
	quoted, _ := stdjson.Marshal(text)
	return quoted
}

// value returns text as expressions see it.
func (f form) value(text string) (any, error) {
	if f.isText() {
		return text, nil
	}
	return parseJSON(text)
}

// parseJSON keeps whole numbers exact, and fit to index with.
func parseJSON(text string) (value any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return withNumbers(value), err
}

func withNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return int(whole)
		}
		rough, _ := v.Float64()
		if rough == math.Trunc(rough) && math.Abs(rough) < 1<<53 { // 2.0 is an integer to JSON Schema
			return int(rough)
		}
		return rough
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	}
	return value
}

// shape is as much of a form as lets an expression be checked before it runs. Nil
// stands for anything.
type shape struct {
	kind   string // as "type" in JSON Schema
	fields map[string]*shape
	items  *shape
}

var textShape = &shape{kind: "string"}

func (f form) shape() *shape {
	s := textShape
	if f.schema != nil {
		parsed, _ := parseJSON(string(f.schema))
		s = shapeOf(parsed)
	}
	for range f.lists {
		s = &shape{kind: "array", items: s}
	}
	return s
}

func shapeOf(schema any) *shape {
	keywords, _ := schema.(map[string]any)
	kind, _ := keywords["type"].(string)
	properties, _ := keywords["properties"].(map[string]any)
	switch more := keywords["additionalProperties"]; {
	case kind == "":
		return nil
	case kind != "object":
		return &shape{kind: kind, items: shapeOf(keywords["items"])}
	case len(properties) == 0 || more != nil && more != false:
		return nil
	}
	for _, adds := range []string{"allOf", "anyOf", "oneOf", "if", "$ref", "patternProperties"} {
		if keywords[adds] != nil {
			return nil
		}
	}
	s := &shape{kind: kind, fields: map[string]*shape{}}
	for name, property := range properties {
		s.fields[name] = shapeOf(property)
	}
	return s
}

// exprType adds to size the number of types that it makes.
func (s *shape) exprType(size *int) types.Type {
	*size++
	if s == nil {
		return types.Any
	}
	switch s.kind {
	case "object":
		fields := types.Map{}
		for name, field := range s.fields {
			fields[name] = field.exprType(size)
		}
		return fields
	case "array":
		return types.Array(s.items.exprType(size))
	case "string":
		return types.String
	case "boolean":
		return types.Bool
	case "integer":
		return types.Int
	}
	return types.Any
}
