package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/schema"
)

const (
	tries = 32
	// Below fullDepth a value has only what its schema requires, so that a recursive one ends.
	fullDepth, maxDepth = 6, 64
)

// sample returns JSON that fits doc, and for another variant makes other choices. What it
// cannot construct, such as a value under "not", it tries to hit with further variants.
func sample(doc json.RawMessage, variant int) (text string) {
	var root object
	validator, err := schema.Compile(doc)
	if err != nil || json.Unmarshal(doc, &root) != nil {
		return "{}"
	}
	for try := range tries {
		s := sampler{root: root, sparse: try >= tries/2, left: longest}
		data, _ := json.Marshal(s.value(root, variant+try, 0))
		if text = string(data); validator.Validate(text) == nil {
			break
		}
	}
	return text
}

type sampler struct {
	root   object
	sparse bool
	left   int // values that may still be made
}

func (s *sampler) value(of any, variant, depth int) any {
	if s.left--; depth > maxDepth || s.left < 0 {
		return nil
	}
	def := s.flatten(as[object](of), variant, depth)
	if constant, ok := def["const"]; ok {
		return constant
	}
	if choices := as[[]any](def["enum"]); len(choices) > 0 {
		return choices[variant%len(choices)]
	}
	switch kindOf(def, depth > fullDepth) {
	case "object":
		return s.object(def, variant, depth)
	case "array":
		return s.array(def, variant, depth)
	case "integer":
		return numberIn(def, variant, 1)
	case "number":
		return numberIn(def, variant, 0)
	case "boolean":
		return variant%2 == 0
	case "null":
		return nil
	}
	return stringOf(def, variant)
}

// flatten returns def with what it refers to, and with one of its alternatives.
func (s *sampler) flatten(def object, variant, depth int) object {
	flat, parts := object{}, slices.Clone(as[[]any](def["allOf"]))
	if ref, ok := def["$ref"].(string); ok {
		parts = append(parts, s.resolve(ref))
	}
	for _, key := range []string{"anyOf", "oneOf"} {
		choices := as[[]any](def[key])
		if i := slices.IndexFunc(choices, func(c any) bool { return as[object](c)["$ref"] == nil }); i >= 0 && depth > fullDepth {
			parts = append(parts, choices[i])
		} else if len(choices) > 0 {
			parts = append(parts, choices[variant%len(choices)])
		}
	}
	merge(flat, def)
	for _, part := range parts {
		if s.left--; depth < maxDepth && s.left > 0 {
			merge(flat, s.flatten(as[object](part), variant, depth+1))
		}
	}
	return flat
}

func merge(into, from object) {
	for key, value := range from {
		switch key {
		case "required":
			into[key] = slices.Concat(as[[]any](into[key]), as[[]any](value))
		case "properties":
			all := object{}
			maps.Copy(all, as[object](into[key]))
			for name, property := range as[object](value) {
				if all[name] != nil {
					property = object{"allOf": []any{all[name], property}}
				}
				all[name] = property
			}
			into[key] = all
		default:
			into[key] = value
		}
	}
}

func (s *sampler) resolve(ref string) any {
	var at any = s.root
	ref, _ = url.PathUnescape(ref)
	for _, part := range strings.Split(ref, "/")[1:] {
		if i, err := strconv.Atoi(part); err == nil && i >= 0 && i < len(as[[]any](at)) {
			at = as[[]any](at)[i]
		} else {
			at = as[object](at)[strings.NewReplacer("~1", "/", "~0", "~").Replace(part)]
		}
	}
	return at
}

func kindOf(def object, preferNull bool) string {
	kinds := as[[]any](def["type"])
	if i := slices.IndexFunc(kinds, func(kind any) bool { return (kind == "null") == preferNull }); len(kinds) > 0 {
		return as[string](kinds[max(i, 0)])
	}
	switch {
	case def["type"] != nil:
		return as[string](def["type"])
	case def["properties"] != nil || def["required"] != nil:
		return "object"
	case def["items"] != nil || def["prefixItems"] != nil:
		return "array"
	case def["minimum"] != nil || def["maximum"] != nil:
		return "number"
	}
	return "string"
}

func (s *sampler) object(def object, variant, depth int) object {
	out, properties := object{}, as[object](def["properties"])
	add := func(name string) {
		if _, has := out[name]; !has {
			of := properties[name]
			if of == nil {
				of = def["additionalProperties"]
			}
			out[name] = s.value(of, variant, depth+1)
		}
	}
	for _, name := range as[[]any](def["required"]) {
		add(as[string](name))
	}
	least, _ := number(def["minProperties"])
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if !s.sparse && depth <= fullDepth || len(out) < int(least) {
			add(name)
		}
	}
	for i := 1; len(out) < int(min(least, longest)); i++ {
		add(fmt.Sprint("key", i))
	}
	return out
}

func (s *sampler) array(def object, variant, depth int) []any {
	first := slices.Concat(as[[]any](def["prefixItems"]), as[[]any](def["items"]))
	if def["contains"] != nil {
		first = append(first, object{"allOf": []any{def["items"], def["contains"]}})
	}
	least, _ := number(def["minItems"])
	n := max(len(first), int(min(least, longest)))
	if !s.sparse && depth <= fullDepth && len(first) == 0 {
		n = max(n, 2)
	}
	if most, ok := number(def["maxItems"]); ok {
		n = min(n, int(min(most, longest)))
	}
	out := make([]any, n)
	for i := range out {
		of := def["items"]
		if i < len(first) {
			of = first[i]
		}
		out[i] = s.value(of, variant+i, depth+1)
	}
	return out
}

// numberIn counts in steps from the low end of the range for even variants, and from the
// high end for odd ones.
func numberIn(def object, variant int, step float64) json.Number {
	if multiple, ok := number(def["multipleOf"]); ok && (step == 0 || multiple > 1) {
		step = multiple
	}
	low, hasLow := number(cmp.Or(def["exclusiveMinimum"], def["minimum"]))
	high, hasHigh := number(cmp.Or(def["exclusiveMaximum"], def["maximum"]))
	if !hasLow {
		if low = 1; hasHigh && high <= low {
			low = high - 100*max(1, step)
		}
	}
	if !hasHigh {
		high = max(low, 1) + 99*max(1, step)
	}
	if step == 0 {
		if step = 1; high-low <= 2 && high > low {
			step = math.Pow(10, math.Floor(math.Log10(high-low))-1)
		}
	}
	unit := decimal.NewFromFloat(step)
	from, to := decimal.NewFromFloat(low).Div(unit), decimal.NewFromFloat(high).Div(unit)
	one, steps := decimal.NewFromInt(1), decimal.NewFromInt(int64(variant/2))
	if def["exclusiveMinimum"] != nil {
		from = from.Floor().Add(one)
	}
	if def["exclusiveMaximum"] != nil {
		to = to.Ceil().Sub(one)
	}
	from, to = from.Ceil(), to.Floor()
	n := decimal.Min(from.Add(steps), to)
	if variant%2 == 1 {
		n = decimal.Max(to.Sub(steps), from)
	}
	return json.Number(n.Mul(unit).String())
}

var formats = map[string]string{
	"date": "2000-01-%02d", "time": "12:00:%02dZ", "date-time": "2000-01-%02dT12:00:00Z", "duration": "P%dD",
	"email": "stand-in%d@example.com", "hostname": "stand-in%d.example.com", "uri": "https://example.com/%d",
	"uri-reference": "/%d", "ipv4": "192.0.2.%d", "ipv6": "2001:db8::%d", "uuid": "00000000-0000-4000-8000-%012d",
}

func stringOf(def object, variant int) string {
	var rules textRules
	rules.add(def)
	if format, ok := formats[as[string](def["format"])]; ok {
		return rules.fit(fmt.Sprintf(format, variant%28+1))
	}
	if def["maxLength"] == 0.0 {
		return ""
	}
	wish := fmt.Sprint("stand-in ", variant+1)
	if rules.most > 0 && rules.most < len(wish) {
		wish = strconv.Itoa(variant + 1)
	}
	return rules.fit(wish)
}
