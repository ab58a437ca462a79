package schema

import (
	"maps"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

const (
	maxOutlines     = 64
	maxOutlineBytes = 256
	// A number of this many digits is whole also as the validator's float.
	maxPlainDigits = 15
)

// outlines remembers what the validator has accepted. A document's outline is its
// text without the values of which the schema asks nothing but their type, so the
// validator must judge two documents of one outline alike. A model writes a tool's
// arguments in very few outlines, and so is seldom validated in full.
type outlines struct {
	// examined are the properties of which the schema asks more than a type.
	examined map[string]bool
	accepted atomic.Pointer[map[string]bool]
}

// newOutlines returns nil if the schema examines the document as a whole.
func newOutlines(schema any) *outlines {
	o := &outlines{examined: map[string]bool{}}
	if !o.asksOnlyTypes(schema) {
		return nil
	}
	o.accepted.Store(&map[string]bool{})
	return o
}

// asksOnlyTypes takes any keyword that it does not know for one that examines values.
func (o *outlines) asksOnlyTypes(schema any) bool {
	keywords, _ := schema.(map[string]any)
	only := true
	for keyword, value := range keywords {
		switch keyword {
		case "type", "required", "title", "description", "default", "examples", "$defs":
		case "items", "additionalProperties":
			only = o.asksOnlyTypes(value) && only
		case "properties":
			properties, _ := value.(map[string]any)
			for name, property := range properties {
				o.examined[name] = !o.asksOnlyTypes(property) || o.examined[name]
			}
		default:
			only = false
		}
	}
	_, isList := schema.([]any)
	return only && !isList
}

// of appends the outline of text to out. It returns nil for one that is not worth
// remembering. It leaves the finding of malformed JSON to the decoder.
func (o *outlines) of(out []byte, text string) []byte {
	if o == nil || strings.Contains(text, `\u`) || !utf8.ValidString(text) {
		return nil
	}
	depth, examinedAt := 0, -1 // the depth of the object whose property is being kept whole
	for len(text) > 0 && len(out) <= maxOutlineBytes {
		token := nextToken(text)
		text = text[len(token):]
		switch c := token[0]; {
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']' || c == ',':
			if depth == examinedAt {
				examinedAt = -1
			}
			if c != ',' {
				depth--
			}
		case examinedAt >= 0:
		case c == '"' && strings.HasPrefix(strings.TrimSpace(text), ":"):
			if name := strings.Trim(token, `"`); o.examined[name] || strings.Contains(name, `\`) {
				examinedAt = depth
			}
		case c == '"':
			token = `""`
		case c >= '0' && c <= '9' && len(token) <= maxPlainDigits && !strings.ContainsAny(token, ".eE+-"):
			token = "0"
		}
		if out = append(out, token[:min(len(token), maxOutlineBytes+1)]...); len(out) > maxOutlineBytes {
			return nil
		}
	}
	return out
}

// nextToken returns a string, a number, or else one byte.
func nextToken(text string) string {
	n := 1
	switch c := text[0]; {
	case c == '"':
		for n < len(text) && text[n] != '"' {
			if n++; text[n-1] == '\\' {
				n++
			}
		}
		n++
	case c == '-' || c >= '0' && c <= '9':
		for n < len(text) && strings.IndexByte("0123456789.eE+-", text[n]) >= 0 {
			n++
		}
	}
	return text[:min(n, len(text))]
}

func (o *outlines) has(outline []byte) bool {
	return outline != nil && (*o.accepted.Load())[string(outline)]
}

func (o *outlines) add(outline []byte) {
	if outline == nil {
		return
	}
	if known := *o.accepted.Load(); len(known) < maxOutlines {
		known = maps.Clone(known)
		known[string(outline)] = true
		o.accepted.Store(&known)
	}
}
