package openrouter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

// transcript is messages in their JSON for the wire. An agent keeps it from one turn
// to the next, so that each message is encoded once. It starts anew if one has been
// edited, which it tells by a hash: that takes a small part of the time of encoding.
type transcript struct {
	conversation
	encoded bytes.Buffer // each message with a comma after it
	count   int
	sum     uint64
}

// borrowTranscript takes the transcript out of keep, so that calls which overlap do not
// share it, or makes one.
func borrowTranscript(ctx context.Context) (*transcript, *ctxkey.Keep) {
	keep, _ := ctx.Value(ctxkey.Scratch{}).(*ctxkey.Keep)
	if t, ok := keep.Swap(nil).(*transcript); ok {
		return t, keep
	}
	return &transcript{}, keep
}

// encode returns the messages as the elements of a JSON array. Those bytes never change,
// since the buffer is only added to or replaced.
func (t *transcript) encode(messages []model.Message) ([]byte, error) {
	if len(messages) < t.count || hashMessages(0, messages[:t.count]) != t.sum {
		*t = transcript{}
	}
	for i := t.count; i < len(messages); i++ {
		if err := t.append(messages[i]); err != nil {
			*t = transcript{}
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
	}
	t.count, t.sum = len(messages), hashMessages(t.sum, messages[t.count:])
	if t.encoded.Len() == 0 {
		return nil, errors.New("the request has no messages")
	}
	return t.encoded.Bytes()[:t.encoded.Len()-1], nil
}

func (t *transcript) append(m model.Message) error {
	t.messages = t.messages[:0]
	if err := t.add(m); err != nil {
		return err
	}
	defer clear(t.messages)
	for i := range t.messages {
		if err := wirejson.Write(&t.encoded, &t.messages[i]); err != nil {
			return fmt.Errorf("it cannot be written as JSON: %w", err)
		}
		t.encoded.WriteByte(',')
	}
	return nil
}

// seed is random, so that nobody can choose two texts with one hash.
var seed = maphash.MakeSeed()

func mix[T comparable](sum uint64, value T) uint64 {
	return maphash.Comparable(seed, struct {
		sum   uint64
		value T
	}{sum, value})
}

func hashMessages(sum uint64, messages []model.Message) uint64 {
	for _, m := range messages {
		sum = hashParts(mix(sum, m.Role), m.Parts)
	}
	return sum
}

// hashParts covers all that the encoding of parts depends on.
func hashParts(sum uint64, parts []model.Part) uint64 {
	media := func(kind string, m model.Media, a, b string) uint64 {
		return mix(mix(sum, [...]string{kind, m.MIME, m.URL, a, b}), maphash.Bytes(seed, m.Data))
	}
	sum = mix(sum, len(parts))
	for _, part := range parts {
		switch p := part.(type) {
		case model.Text:
			sum = mix(sum, [...]string{"text", p.Text, string(p.Cache)})
		case model.Reasoning:
			sum = mix(sum, [...]string{"reasoning", p.Details})
		case model.ToolCall:
			sum = mix(sum, [...]string{"call", p.ID, p.Name, p.Arguments})
		case model.ToolResult:
			sum = hashParts(mix(sum, [...]string{"result", p.CallID, p.Text}), p.Media)
		case model.ParsedFile:
			sum = mix(sum, [...]string{"parsed", p.Hash, p.Name, p.Content})
		case model.Citation:
			sum = mix(sum, "citation")
		case model.Image:
			sum = media("image", p.Media, p.Detail, "")
		case model.File:
			sum = media("file", p.Media, p.Name, p.ID)
		case model.Audio:
			sum = media("audio", p.Media, "", "")
		case model.Video:
			sum = media("video", p.Media, "", "")
		default:
			sum = mix(sum, "unknown") // it cannot be encoded, and so is like nothing that was
		}
	}
	return sum
}
