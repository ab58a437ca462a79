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
// edited.
type transcript struct {
	conversation
	encoded bytes.Buffer // each message with a comma after it
	count   int
	facts   []fact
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
	if !t.begins(messages) {
		*t = transcript{}
	}
	for i := t.count; i < len(messages); i++ {
		if err := t.append(messages[i]); err != nil {
			*t = transcript{}
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
	}
	factsOf(messages[t.count:], func(f fact) { t.facts = append(t.facts, f) })
	t.count = len(messages)
	if t.encoded.Len() == 0 {
		return nil, errors.New("the request has no messages")
	}
	return t.encoded.Bytes()[:t.encoded.Len()-1], nil
}

// begins reports whether messages begin with those that t has encoded.
func (t *transcript) begins(messages []model.Message) bool {
	if len(messages) < t.count {
		return false
	}
	same, i := true, 0
	factsOf(messages[:t.count], func(f fact) {
		same = same && i < len(t.facts) && t.facts[i] == f
		i++
	})
	return same && i == len(t.facts)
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

// seed is random, so that nobody can choose two files with one hash.
var seed = maphash.MakeSeed()

// fact is a piece of what the encoding of messages depends on. A string cannot be
// edited, and is compared with itself in no time. Bytes can, and so are hashed.
type fact struct {
	text   string
	number uint64
}

// factsOf yields all that the encoding of messages depends on.
func factsOf(messages []model.Message, yield func(fact)) {
	for _, m := range messages {
		partFacts(string(m.Role), m.Parts, yield)
	}
}

func partFacts(owner string, parts []model.Part, yield func(fact)) {
	texts := func(all ...string) {
		for _, text := range all {
			yield(fact{text: text})
		}
	}
	media := func(kind string, m model.Media, a, b string) {
		yield(fact{kind, maphash.Bytes(seed, m.Data)})
		texts(m.MIME, m.URL, a, b)
	}
	yield(fact{owner, uint64(len(parts))})
	for _, part := range parts {
		switch p := part.(type) {
		case model.Text:
			texts("text", p.Text, string(p.Cache))
		case model.Reasoning:
			texts("reasoning", p.Details)
		case model.ToolCall:
			texts("call", p.ID, p.Name, p.Arguments)
		case model.ToolResult:
			partFacts("result", p.Media, yield)
			texts(p.CallID, p.Text)
		case model.ParsedFile:
			texts("parsed", p.Hash, p.Name, p.Content)
		case model.Citation:
			texts("citation")
		case model.Image:
			media("image", p.Media, p.Detail, "")
		case model.File:
			media("file", p.Media, p.Name, p.ID)
		case model.Audio:
			media("audio", p.Media, "", "")
		case model.Video:
			media("video", p.Media, "", "")
		default:
			texts("unknown") // it cannot be encoded, and so is like nothing that was
		}
	}
}
