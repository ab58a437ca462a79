package standin

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// needs is what a workflow wants of its models that their requests do not say.
type needs struct {
	authors map[string]bool
	texts   map[string]textRules // by the name of the node
}

func needsOf(export []byte) (*needs, error) {
	var file any
	err := yaml.Unmarshal(export, &file)
	n := &needs{authors: map[string]bool{"stand-in": true}, texts: map[string]textRules{}}
	n.collect("", file)
	return n, err
}

func (n *needs) collect(name string, value any) {
	for _, item := range as[[]any](value) {
		n.collect(name, item)
	}
	fields := as[object](value)
	for _, author := range as[[]any](as[object](fields["cheapest"])["authors"]) {
		if author := as[string](author); !strings.Contains(author, "/") {
			n.authors[author] = true
		}
	}
	for _, guardrail := range as[[]any](fields["guardrails"]) {
		rules := n.texts[name]
		rules.add(as[object](guardrail))
		n.texts[name] = rules
	}
	for key, field := range fields {
		n.collect(key, field)
	}
}

func (n *needs) textAt(path string) textRules {
	for _, name := range slices.Backward(strings.Split(path, "/")) {
		if rules, ok := n.texts[name]; ok {
			return rules
		}
	}
	return textRules{}
}

type object = map[string]any

// as returns the zero value for a value of another type.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

// number reads one from JSON or YAML.
func number(value any) (float64, bool) {
	if whole, ok := value.(int); ok {
		return float64(whole), true
	}
	f, ok := value.(float64)
	return f, ok
}
