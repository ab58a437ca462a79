package model

import "strings"

// Role says who speaks in a message.
type Role string

// The roles in a conversation.
const (
	RoleSystem    Role = "system"
	RoleDeveloper Role = "developer"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one turn of a conversation. It survives a round trip through
// encoding/json with the order and the types of its parts.
type Message struct {
	Role  Role
	Parts []Part
}

// System returns a message that instructs the model.
func System(text string) Message { return Message{RoleSystem, []Part{Text{Text: text}}} }

// User returns a message from the user, with any attachments after the text.
func User(text string, attachments ...Part) Message { return compose(RoleUser, text, attachments) }

// Assistant returns a message from the model, with any tool calls or other
// parts after the text.
func Assistant(text string, parts ...Part) Message { return compose(RoleAssistant, text, parts) }

// ToolMessage returns the message that answers one tool call.
func ToolMessage(result ToolResult) Message { return Message{RoleTool, []Part{result}} }

func compose(role Role, text string, rest []Part) Message {
	parts := make([]Part, 0, 1+len(rest))
	if text != "" || len(rest) == 0 {
		parts = append(parts, Text{Text: text})
	}
	return Message{role, append(parts, rest...)}
}

// Text returns what the message says: its text parts and the text of its tool
// results, joined. Reasoning is not included.
func (m Message) Text() string {
	pieces := make([]string, 0, 4)
	for _, part := range m.Parts {
		switch p := part.(type) {
		case Text:
			pieces = append(pieces, p.Text)
		case ToolResult:
			pieces = append(pieces, p.Text)
		}
	}
	return strings.Join(pieces, "")
}

// Reasoning returns the readable reasoning of the message.
func (m Message) Reasoning() string {
	var text strings.Builder
	for _, r := range PartsOf[Reasoning](m) {
		text.WriteString(r.Text)
	}
	return text.String()
}

// ToolCalls returns the calls that the message asks for, in order.
func (m Message) ToolCalls() []ToolCall { return PartsOf[ToolCall](m) }

// Citations returns the sources that the message cites, in order.
func (m Message) Citations() []Citation { return PartsOf[Citation](m) }

// Media returns the message's own images, files, audio and video, in order. Those of
// its tool results are not included.
func (m Message) Media() []Part {
	var found []Part
	for _, part := range m.Parts {
		switch part.(type) {
		case Image, File, Audio, Video:
			found = append(found, part)
		}
	}
	return found
}

// PartsOf returns the parts of m that have the type P, in order.
func PartsOf[P Part](m Message) []P {
	var found []P
	for _, part := range m.Parts {
		if p, ok := part.(P); ok {
			found = append(found, p)
		}
	}
	return found
}
