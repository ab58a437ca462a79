package openrouter

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

// transcript is messages in their JSON for the wire. An agent keeps it from one turn
// to the next, so that each message is encoded once. It keeps a likeness of each, and
// starts anew if one has been edited.
type transcript struct {
	conversation
	encoded  []byte // each message with a comma after it
	likeness []likeness
	count    int
}

// borrowTranscript takes the transcript of the agent at work, or makes one. Calls that
// overlap cannot share it.
func borrowTranscript(ctx context.Context) (t *transcript, giveBack func()) {
	scratch, _ := ctx.Value(ctxkey.Scratch{}).(*ctxkey.Keep)
	if t, _ = scratch.Swap(nil).(*transcript); t == nil {
		t = &transcript{}
	}
	return t, func() { scratch.Swap(t) }
}

// encode returns the messages as the elements of a JSON array. That is valid until
// the next call.
func (t *transcript) encode(messages []model.Message) ([]byte, error) {
	if !t.begins(messages) {
		*t = transcript{}
	}
	for i := t.count; i < len(messages); i++ {
		if err := t.append(messages[i]); err != nil {
			*t = transcript{}
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
	}
	if len(t.encoded) == 0 {
		return nil, errors.New("the request has no messages")
	}
	return t.encoded[:len(t.encoded)-1], nil
}

func (t *transcript) append(m model.Message) error {
	t.messages = t.messages[:0]
	if err := t.add(m); err != nil {
		return err
	}
	defer clear(t.messages)
	for i := range t.messages {
		text, err := wirejson.Marshal(&t.messages[i])
		if err != nil {
			return fmt.Errorf("it cannot be written as JSON: %w", err)
		}
		if t.encoded == nil {
			t.encoded = text // often the largest, with its attachments
		} else {
			t.encoded = append(t.encoded, text...)
		}
		t.encoded = append(t.encoded, ',')
	}
	t.count++
	t.likeness = appendLikeness(append(t.likeness, likeness{role: m.Role, parts: len(m.Parts)}), m.Parts)
	return nil
}

// begins reports whether messages begin with those of the transcript, as they were.
func (t *transcript) begins(messages []model.Message) bool {
	if len(messages) < t.count {
		return false
	}
	rest, now := t.likeness, make([]likeness, 0, 8)
	for _, m := range messages[:t.count] {
		now = appendLikeness(append(now[:0], likeness{role: m.Role, parts: len(m.Parts)}), m.Parts)
		if len(now) > len(rest) || !slices.Equal(now, rest[:len(now)]) {
			return false
		}
		rest = rest[len(now):]
	}
	return true
}

// likeness is all that the encoding of a message or a part depends on, in a form that
// nobody can edit. Strings that are still the same ones compare at once.
type likeness struct {
	role  model.Role
	parts int
	// part is set if it is immutable. Otherwise its strings are in text, and its bytes hashed.
	part model.Part
	text [5]string
	hash uint64
}

var likenessSeed = maphash.MakeSeed()

func appendLikeness(all []likeness, parts []model.Part) []likeness {
	media := func(kind string, m model.Media, a, b string) likeness {
		return likeness{text: [5]string{kind, m.MIME, m.URL, a, b}, hash: maphash.Bytes(likenessSeed, m.Data)}
	}
	for _, part := range parts {
		switch p := part.(type) {
		case model.Text, model.Reasoning, model.ToolCall, model.Citation, model.ParsedFile:
			all = append(all, likeness{part: part})
		case model.ToolResult:
			all = appendLikeness(append(all, likeness{parts: len(p.Media), text: [5]string{"result", p.CallID, p.Text}}), p.Media)
		case model.Image:
			all = append(all, media("image", p.Media, p.Detail, ""))
		case model.File:
			all = append(all, media("file", p.Media, p.Name, p.ID))
		case model.Audio:
			all = append(all, media("audio", p.Media, "", ""))
		case model.Video:
			all = append(all, media("video", p.Media, "", ""))
		default:
			all = append(all, likeness{parts: -1}) // it cannot be encoded, and so matches nothing that was
		}
	}
	return all
}
