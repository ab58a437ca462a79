package mcp

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/internal/stdjson"
)

// parameters returns a server's schema as providers and our validator take it. Its keys are in
// order, so a request to a model is the same after a restart.
func parameters(described any) []byte {
	// The SDK goes on reading the original.
	text, _ := json.Marshal(described)
	root := map[string]any{}
	if described != nil && json.Unmarshal(text, &root) != nil {
		return text
	}
	// The arguments are an object, whatever else the schema would allow.
	if kinds, _ := root["type"].([]any); root["type"] == nil || slices.Contains(kinds, "object") {
		root["type"] = "object"
	}
	if root["properties"] == nil {
		root["properties"] = map[string]any{}
	}
	loosen(root)
	text, _ = stdjson.Marshal(root)
	return text
}

// loosen takes out the regular expressions that are JavaScript's and not Go's, such as those that
// look ahead, and leaves them to the server. It reports whether it has. What the schema took
// before, it still takes.
func loosen(value any) (loosened bool) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			loosened = loosen(item) || loosened
		}
	}
	s, _ := value.(map[string]any)
	for _, keyword := range slices.Sorted(maps.Keys(s)) {
		inner := s[keyword]
		named, _ := inner.(map[string]any)
		switch keyword {
		case "const", "enum", "default", "examples":
			continue
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			inner = slices.Collect(maps.Values(named))
		}
		pattern, _ := inner.(string)
		switch changed := loosen(inner); {
		case keyword == "pattern" && foreign(pattern):
			said, _ := s["description"].(string)
			s["description"] = strings.TrimSpace(said + " (pattern: " + pattern + ")")
			delete(s, keyword)
		case keyword == "patternProperties" && slices.ContainsFunc(slices.Collect(maps.Keys(named)), foreign):
			delete(s, keyword)
			delete(s, "additionalProperties")
			delete(s, "unevaluatedProperties")
		case !changed:
			continue
		case keyword == "not" || keyword == "if": // here a looser schema would refuse more
			delete(s, keyword)
		case keyword == "oneOf":
			s["anyOf"] = inner
			delete(s, keyword)
		}
		loosened = true
	}
	return loosened
}

func foreign(pattern string) bool {
	_, err := regexp.Compile(pattern)
	return err != nil
}
