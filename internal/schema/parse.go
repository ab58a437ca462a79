package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// Parse is [For] for a schema that somebody wrote.
func Parse(doc []byte) (*Typed[json.RawMessage], error) {
	validator, err := Compile(doc)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	var root map[string]any
	if json.Compact(&compact, TrimBOM(doc)) != nil || json.Unmarshal(compact.Bytes(), &root) != nil {
		return nil, errors.New("the schema must be a JSON object")
	}
	t := &Typed[json.RawMessage]{JSON: compact.Bytes(), Bare: compact.Bytes(), validator: validator, wrapped: root["type"] != "object"}
	if t.wrapped {
		if bytes.Contains(t.Bare, []byte(`"$ref":`)) {
			return nil, errors.New(`a schema with "$ref" must have "type": "object" at its root`)
		}
		t.JSON = slices.Concat([]byte(`{"type":"object","properties":{"value":`), t.Bare, []byte(`},"required":["value"],"additionalProperties":false}`))
		if t.validator, err = Compile(t.JSON); err != nil {
			return nil, err
		}
	}
	if enforceable(root) {
		t.Strict = t.JSON
	}
	return t, nil
}

// strictKeywords are those that providers take in a schema which they enforce.
var strictKeywords = []string{
	"type", "title", "description", "enum", "const", "properties", "required", "additionalProperties", "items", "anyOf",
	"$ref", "$defs", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "pattern", "minItems", "maxItems",
}

// enforceable reports whether a schema is in the strict form as it stands.
func enforceable(value any) bool {
	s, _ := value.(map[string]any)
	if s["type"] == nil && s["anyOf"] == nil && s["$ref"] == nil {
		return false
	}
	for keyword := range s {
		if !slices.Contains(strictKeywords, keyword) {
			return false
		}
	}
	kinds, _ := s["type"].([]any)
	kinds = append(kinds, s["type"])
	properties, _ := s["properties"].(map[string]any)
	required, _ := s["required"].([]any)
	if slices.Contains(kinds, "object") && (s["additionalProperties"] != false || len(required) != len(properties)) {
		return false
	}
	inner, _ := s["anyOf"].([]any)
	if slices.Contains(kinds, "array") {
		inner = append(inner, s["items"])
	}
	defs, _ := s["$defs"].(map[string]any)
	for _, named := range []map[string]any{properties, defs} {
		for _, one := range named {
			inner = append(inner, one)
		}
	}
	return !slices.ContainsFunc(inner, func(one any) bool { return !enforceable(one) })
}
