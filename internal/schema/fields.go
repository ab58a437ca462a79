package schema

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/invopop/jsonschema"

	"github.com/agentmesh/agentmesh/internal/stdjson"
)

// field is a field of a struct that appears in JSON.
type field struct {
	reflect.StructField
	json     stdjson.Field
	depth    int  // of embedding
	hidden   bool // from the model
	optional bool
	nullable bool
}

// fields returns the fields of a struct that encoding/json fills, in order. Of those
// with one name, it keeps the least deeply embedded, then the tagged one, and
// otherwise none. The same goes for those that take the rest, which have no name.
func fields(t reflect.Type) ([]field, error) {
	all, err := flatten([]reflect.Type{t}, field{})
	var kept []field
	for i, f := range all {
		beaten := false
		for k, rival := range all {
			if k != i && rival.json.Name == f.json.Name && (rival.depth < f.depth || rival.depth == f.depth && (rival.json.Tagged || !f.json.Tagged)) {
				beaten = true
			}
		}
		if !beaten {
			kept = append(kept, f)
		}
	}
	return kept, err
}

// flatten lists the fields of the last struct of chain, which each of the others
// embeds in turn, the last of them as outer. Those behind a pointer are absent when it is nil.
func flatten(chain []reflect.Type, outer field) ([]field, error) {
	var all []field
	for sf := range chain[len(chain)-1].Fields() {
		seen, err := stdjson.FieldOf(sf)
		if err != nil {
			return nil, fmt.Errorf("%s %w", sf.Name, err)
		}
		f := field{StructField: sf, json: seen, depth: len(chain), hidden: outer.hidden || sf.Tag.Get("jsonschema") == "-"}
		switch pointer := sf.Type.Kind() == reflect.Pointer; {
		case seen.Role == stdjson.Ignored, seen.Role == stdjson.Promoted && slices.Contains(chain, seen.Target):
		case !sf.IsExported() && pointer && !f.hidden:
			return nil, fmt.Errorf("JSON cannot be decoded into the embedded %v; export the type or embed it by value", sf.Type)
		case seen.Role == stdjson.Promoted:
			f.optional = outer.optional || pointer
			promoted, err := flatten(append(slices.Clip(chain), seen.Target), f)
			if err != nil {
				return nil, err
			}
			all = append(all, promoted...)
		default:
			keywords := splitKeywords(sf.Tag.Get("jsonschema"))
			f.optional = (outer.optional || seen.Optional) && !slices.Contains(keywords, "required")
			f.nullable = slices.Contains(keywords, "nullable")
			all = append(all, f)
		}
	}
	return all, nil
}

// unmistakable is the schema of the names in an object that takes any member. encoding/json
// matches names in any case, so "ROLE" would fill the field "role" without meeting its
// schema, and a hidden field would be open to the model.
func unmistakable(list []field) *jsonschema.Schema {
	var taken []string
	var offered []any
	for _, f := range list {
		if f.json.Role == stdjson.Member {
			taken = append(taken, inAnyCase(f.json.Name))
			if !f.hidden {
				offered = append(offered, f.json.Name)
			}
		}
	}
	if taken == nil {
		return nil
	}
	free := &jsonschema.Schema{Not: &jsonschema.Schema{Pattern: "^(" + strings.Join(taken, "|") + ")$"}}
	if offered == nil {
		return free
	}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Enum: offered}, free}}
}

// inAnyCase returns a pattern without flags, which JSON Schema does not have.
func inAnyCase(name string) string {
	var pattern strings.Builder
	for _, r := range name {
		cases := []rune{r}
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			cases = append(cases, other)
		}
		if len(cases) == 1 {
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		} else {
			fmt.Fprintf(&pattern, "[%s]", string(cases))
		}
	}
	return pattern.String()
}
