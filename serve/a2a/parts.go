package a2a

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/internal/suggest"
)

// content is what a caller's message says.
type content struct {
	texts []string
	data  []any
}

func contentOf(parts sdk.ContentParts) (c content, err error) {
	for i, part := range parts {
		if part == nil {
			return c, refuse(sdk.ErrInvalidParams, "part %d is null", i)
		}
		switch v := part.Content.(type) {
		case sdk.Text:
			c.texts = append(c.texts, string(v))
		case sdk.Data:
			if isRounded(v.Value) {
				return c, refuse(sdk.ErrInvalidParams, "part %d has a whole number of 2^53 or more, which a data part does not keep exact", i)
			}
			c.data = append(c.data, v.Value)
		default:
			return c, refuse(sdk.ErrUnsupportedContentType, "part %d is a file; this agent takes text and data, and fetches nothing", i)
		}
	}
	return c, nil
}

// isRounded reports whether value has what may have been another 64-bit integer before the SDK read it.
func isRounded(value any) bool {
	switch v := value.(type) {
	case float64:
		return math.Abs(v) >= 1<<53 && math.Abs(v) <= 1<<64
	case []any:
		return slices.ContainsFunc(v, isRounded)
	case map[string]any:
		return isRounded(slices.Collect(maps.Values(v)))
	}
	return false
}

// shape is as much of a schema as it takes to make a value of a message.
type shape struct {
	isString, isObject bool
	// stringFields are sorted.
	stringFields, required []string
	// textField, if set, is the field of an object that takes text.
	textField string
}

func shapeOf(schema json.RawMessage) shape {
	type typed struct {
		Type any `json:"type"`
	}
	is := func(t typed, name string) bool {
		list, _ := t.Type.([]any)
		return t.Type == name || slices.Contains(list, any(name))
	}
	var doc struct {
		typed
		Properties map[string]typed `json:"properties"`
		Required   []string         `json:"required"`
	}
	_ = json.Unmarshal(schema, &doc) // it skips what is no object, such as the schema true
	s := shape{isString: is(doc.typed, "string"), isObject: is(doc.typed, "object"), required: doc.Required}
	var needed []string
	for _, name := range slices.Sorted(maps.Keys(doc.Properties)) {
		if !is(doc.Properties[name], "string") {
			continue
		}
		if s.stringFields = append(s.stringFields, name); slices.Contains(s.required, name) {
			needed = append(needed, name)
		}
	}
	if len(needed) == 1 {
		s.textField = needed[0]
	} else if len(s.stringFields) == 1 {
		s.textField = s.stringFields[0]
	}
	return s
}

func (s shape) withTextField(name string) (shape, error) {
	if name == "" {
		return s, nil
	}
	if !slices.Contains(s.stringFields, name) {
		return s, fmt.Errorf("its input has no string field %q%s", name, suggest.Hint(name, slices.Values(s.stringFields)))
	}
	s.textField = name
	return s, nil
}

// valueOf returns the JSON that a message stands for, which is yet to be validated.
func (s shape) valueOf(c content) (json.RawMessage, error) {
	text := strings.Join(c.texts, "\n\n")
	// Text stays text wherever that is enough, however much it looks like JSON.
	enough := s.textField != "" && !slices.ContainsFunc(s.required, func(name string) bool { return name != s.textField })
	switch {
	case s.isString:
		return asString(c)
	case len(c.texts) == 0 && len(c.data) == 1:
		return stdjson.Marshal(c.data[0])
	case len(c.data) == 0 && !enough && jsontext.Value(text).IsValid(): // a key given twice could slip past the schema
		return json.RawMessage(text), nil
	case len(c.data) == 0 && !s.isObject && s.textField == "":
		return stdjson.Marshal(text)
	case len(c.texts) == 0:
		return merge(c.data)
	case s.textField == "":
		return nil, refuse(sdk.ErrUnsupportedContentType, "no one field takes text; send a data part or JSON, whose string fields are %q", s.stringFields)
	}
	return merge(append(c.data, map[string]any{s.textField: text}))
}

// asString puts data after the text, as JSON.
func asString(c content) (json.RawMessage, error) {
	paragraphs := c.texts
	for _, value := range c.data {
		text, isText := value.(string)
		if !isText {
			encoded, _ := stdjson.Marshal(value) // it came from JSON
			text = string(encoded)
		}
		paragraphs = append(paragraphs, text)
	}
	return stdjson.Marshal(strings.Join(paragraphs, "\n\n"))
}

func merge(values []any) (json.RawMessage, error) {
	whole := map[string]any{}
	for _, value := range values {
		fields, isObject := value.(map[string]any)
		if !isObject {
			return nil, refuse(sdk.ErrInvalidParams, "data beside other parts must be an object")
		}
		for name, field := range fields {
			if _, twice := whole[name]; twice {
				return nil, refuse(sdk.ErrInvalidParams, "two parts give the field %.100q", name)
			}
			whole[name] = field
		}
	}
	return stdjson.Marshal(whole)
}
