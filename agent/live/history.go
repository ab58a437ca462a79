package live

import (
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

// asHeard returns the turn's messages with only the text that reached the user. Tool calls
// stay, since they were made. It needs the lock, and takes a nil t.
func (t *turn) asHeard() (messages []model.Message) {
	if t == nil {
		return nil
	}
	heard := strings.Join(t.received, "")
	for _, m := range t.messages {
		if said := m.Text(); m.Role == model.RoleAssistant {
			n := min(len(said), len(heard))
			if m.Parts, heard = withText(m.Parts, said, heard[:n]), heard[n:]; m.Parts == nil {
				continue
			}
		}
		messages = append(messages, m)
	}
	// What a model had begun to say, or a tool's final word, is in no message of the agent's.
	if strings.TrimSpace(heard) != "" {
		messages = append(messages, model.Assistant(heard))
	}
	return messages
}

// withText returns parts with heard in the place of said, or nil if nothing is left to tell.
func withText(parts []model.Part, said, heard string) []model.Part {
	if said == heard {
		return parts
	}
	var kept []model.Part
	told := false
	for _, part := range parts {
		switch part.(type) {
		case model.Text:
			if strings.TrimSpace(heard) != "" { // providers refuse a text of white space
				kept, told, heard = append(kept, model.Text{Text: heard}), true, ""
			}
		case model.ToolCall:
			kept, told = append(kept, part), true
		case model.Reasoning:
			kept = append(kept, part)
		}
	}
	if !told {
		return nil
	}
	return kept
}

// asText returns messages with the model's own speech as text, which is how that goes back
// to it, and can be cut where it was interrupted.
func asText(messages []model.Message) []model.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		var words strings.Builder
		for _, sound := range model.PartsOf[model.Audio](m) {
			words.WriteString(sound.Transcript)
		}
		transcript := words.String()
		if transcript == "" {
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(m.Parts), func(part model.Part) bool {
			_, written := part.(model.Text)
			_, spoken := part.(model.Audio)
			return written || spoken
		})
		messages[i] = model.Assistant(transcript+besides(transcript, m.Text()), rest...)
	}
	return messages
}

// withoutRefused takes out what may have made a model refuse, and would make it refuse every
// later turn: the user's messages and the tools' media since it last answered.
func withoutRefused(messages []model.Message) []model.Message {
	for len(messages) > 0 && messages[len(messages)-1].Role == model.RoleUser {
		messages = messages[:len(messages)-1]
	}
	messages = slices.Clone(messages)
	for i := len(messages) - 1; i >= 0 && messages[i].Role == model.RoleTool; i-- {
		results := model.PartsOf[model.ToolResult](messages[i])
		messages[i].Parts = nil
		for _, result := range results {
			result.Media = nil
			messages[i].Parts = append(messages[i].Parts, result)
		}
	}
	return messages
}
