package agent

import (
	"context"
	"slices"
	"time"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

// noteExpired puts a note in the place of media that has expired in the history, which
// would keep the conversation from ever going on. What the model has yet to see, in the
// user's last message or the latest results, stays and is refused.
func (j *job) noteExpired() error {
	seen := len(j.history) - 1
	for seen > j.first && j.history[seen].Role == model.RoleTool {
		seen--
	}
	for j.lasting < seen && !expires(j.history[j.lasting].Parts) {
		j.lasting++
	}
	if j.lasting >= seen {
		return nil
	}
	// A replay must make the same requests, or it would pay for them again.
	now, err := journal.Memo(j.scope, "expiry", []any{j.req.SessionID, j.turns}, func(context.Context) (time.Time, error) { return time.Now(), nil })
	j.history = slices.Clone(j.history) // earlier requests share it
	for i, m := range j.history[:seen] {
		if expires(m.Parts) {
			j.history[i].Parts = unexpired(m.Parts, now, model.Text{Text: j.prompts.MediaExpired})
		}
	}
	return err
}

// expires reports whether any media among parts has an expiry.
func expires(parts []model.Part) bool {
	return slices.ContainsFunc(parts, func(part model.Part) bool {
		if result, ok := part.(model.ToolResult); ok {
			return expires(result.Media)
		}
		media, _ := model.MediaOf(part)
		return !media.Expires.IsZero()
	})
}

// unexpired returns a copy of parts with note for all that had expired by now.
func unexpired(parts []model.Part, now time.Time, note model.Text) []model.Part {
	gone := func(part model.Part) bool {
		media, _ := model.MediaOf(part)
		return !media.Expires.IsZero() && !now.Before(media.Expires)
	}
	parts = slices.Clone(parts)
	for i, part := range parts {
		if result, ok := part.(model.ToolResult); ok && slices.ContainsFunc(result.Media, gone) {
			result.Text, result.Media = paragraphs(result.Text, note.Text), slices.DeleteFunc(slices.Clone(result.Media), gone)
			parts[i] = result
		} else if gone(part) {
			parts[i] = note
		}
	}
	return parts
}
