package model

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Parts is content in order. In JSON each part is an object with a "type".
type Parts []Part

var partDecoders = map[string]func([]byte) (Part, error){
	Text{}.partType():       decodePart[Text],
	Reasoning{}.partType():  decodePart[Reasoning],
	Image{}.partType():      decodePart[Image],
	File{}.partType():       decodePart[File],
	Audio{}.partType():      decodePart[Audio],
	Video{}.partType():      decodePart[Video],
	ToolCall{}.partType():   decodePart[ToolCall],
	ToolResult{}.partType(): decodePart[ToolResult],
	Citation{}.partType():   decodePart[Citation],
	ParsedFile{}.partType(): decodePart[ParsedFile],
}

func decodePart[P Part](data []byte) (Part, error) {
	var part P
	err := json.Unmarshal(data, &part)
	return part, err
}

// MarshalJSON writes each part with its type.
func (parts Parts) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for i, part := range parts {
		if part == nil {
			return nil, fmt.Errorf("part %d is nil", i)
		}
		fields, err := json.Marshal(part)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, `{"type":"`+part.partType()+`"`...)
		if len(fields) > len("{}") {
			out = append(out, ',')
		}
		out = append(out, fields[1:]...)
	}
	return append(out, ']'), nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (parts *Parts) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	*parts = nil
	for i, item := range items {
		var head struct {
			Type string `json:"type"`
		}
		if err := json.Unmarshal(item, &head); err != nil {
			return fmt.Errorf("part %d: %w", i, err)
		}
		decode, known := partDecoders[head.Type]
		if !known {
			return fmt.Errorf("part %d has the unknown type %q", i, head.Type)
		}
		part, err := decode(item)
		if err != nil {
			return fmt.Errorf("part %d: %w", i, err)
		}
		*parts = append(*parts, part)
	}
	return nil
}

// mediaList is the media of a tool result. It refuses a result within a
// result before decoding it, which keeps the depth of a message fixed.
type mediaList []Part

func (media mediaList) MarshalJSON() ([]byte, error) { return Parts(media).MarshalJSON() }

func (media *mediaList) UnmarshalJSON(data []byte) error {
	var heads []struct {
		Type string `json:"type"`
	}
	if err := json.Unmarshal(data, &heads); err != nil {
		return err
	}
	for _, head := range heads {
		if head.Type == (ToolResult{}).partType() {
			return errors.New("a tool result holds another tool result")
		}
	}
	return (*Parts)(media).UnmarshalJSON(data)
}

type messageJSON struct {
	Role  Role  `json:"role"`
	Parts Parts `json:"parts"`
	// Content is read only to refuse it.
	Content json.RawMessage `json:"content,omitempty"`
}

// MarshalJSON writes {"role":…,"parts":[{"type":…},…]}.
func (m Message) MarshalJSON() ([]byte, error) {
	return json.Marshal(messageJSON{Role: m.Role, Parts: m.Parts})
}

// UnmarshalJSON reads what MarshalJSON writes. It refuses what it would lose,
// such as a part of an unknown type.
func (m *Message) UnmarshalJSON(data []byte) error {
	var j messageJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return fmt.Errorf("model: message: %w", err)
	}
	if j.Content != nil {
		return errors.New(`model: a message has "parts", not "content": write "parts":[{"type":"text","text":"…"}]`)
	}
	*m = Message{j.Role, j.Parts}
	return nil
}

type toolResultJSON struct {
	CallID string     `json:"call_id"`
	Name   string     `json:"name,omitempty"`
	Text   string     `json:"text"`
	Media  mediaList  `json:"media,omitempty"`
	Status ToolStatus `json:"status,omitempty"`
}

// MarshalJSON writes the result with the types of its media.
func (r ToolResult) MarshalJSON() ([]byte, error) {
	return json.Marshal(toolResultJSON{r.CallID, r.Name, r.Text, r.Media, r.Status})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (r *ToolResult) UnmarshalJSON(data []byte) error {
	var j toolResultJSON
	err := json.Unmarshal(data, &j)
	*r = ToolResult{j.CallID, j.Name, j.Text, j.Media, j.Status}
	return err
}
