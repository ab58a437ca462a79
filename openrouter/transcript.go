package openrouter

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"reflect"
	"slices"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

// pieceBytes is the size from which a transcript's buffer is full. Were it to grow on,
// it would copy the history and its attachments each time.
const pieceBytes = 32 << 10

// transcript is messages in their JSON for the wire. An agent keeps it from one turn
// to the next, so that each message is encoded once. It starts anew if one has been
// edited, or its media has expired.
type transcript struct {
	conversation
	// The messages, with commas between them, are in full and then in open.
	full  body
	open  bytes.Buffer
	count int
	facts []fact
	holes []hole
}

// hole is the place of an opener's content, which each attempt reads for itself.
type hole struct {
	before  int // the piece of full that follows it
	message int
	media   model.Media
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

// encode appends the messages to out, as the elements of a JSON array. Those bytes never
// change, since a buffer is only added to or replaced.
func (t *transcript) encode(ctx context.Context, out body, messages []model.Message) (body, error) {
	if !t.begins(messages) {
		*t = transcript{}
	}
	for i := t.count; i < len(messages); i++ {
		if err := t.append(i, messages[i]); err != nil {
			*t = transcript{}
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
	}
	factsOf(messages[t.count:], func(f fact) { t.facts = append(t.facts, f) })
	t.count = len(messages)
	if t.open.Len() == 0 {
		return nil, errors.New("the request has no messages")
	}
	from := 0
	for _, h := range t.holes {
		var err error
		if out, err = appendBase64(ctx, append(out, t.full[from:h.before]...), h.media); err != nil {
			return nil, fmt.Errorf("message %d: %w", h.message, err)
		}
		from = h.before
	}
	return append(append(out, t.full[from:]...), t.open.Bytes()), nil
}

// begins reports whether messages begin with those that t has encoded.
func (t *transcript) begins(messages []model.Message) bool {
	if len(messages) < t.count {
		return false
	}
	same, i := true, 0
	factsOf(messages[:t.count], func(f fact) {
		same = same && i < len(t.facts) && t.facts[i].same(f)
		i++
	})
	return same && i == len(t.facts)
}

func (t *transcript) append(index int, m model.Message) error {
	t.messages, t.attached = t.messages[:0], nil
	if err := t.add(m); err != nil || len(t.messages) == 0 {
		return err
	}
	defer clear(t.messages)
	if t.open.Len() >= pieceBytes {
		t.full, t.open = append(t.full, t.open.Bytes()), bytes.Buffer{}
		t.open.Grow(pieceBytes + pieceBytes/4)
	}
	for i := range t.messages {
		if t.open.Len() > 0 || len(t.full) > 0 {
			t.open.WriteByte(',')
		}
		if err := wirejson.Write(&t.open, &t.messages[i]); err != nil {
			return fmt.Errorf("it cannot be written as JSON: %w", err)
		}
	}
	if len(t.attached) > 0 {
		t.placeMedia(index)
	}
	return nil
}

// placeMedia replaces the stand-ins in the open buffer, giving each a piece or a hole.
func (t *transcript) placeMedia(message int) {
	rest, _ := t.attached.cut(t.open.Bytes(), func(before []byte, m model.Media) error {
		if t.full = append(t.full, before); m.Source() == model.SourceOpener {
			t.holes = append(t.holes, hole{len(t.full), message, m})
		} else {
			t.full = append(t.full, base64.StdEncoding.AppendEncode(nil, m.Data))
		}
		return nil
	})
	t.open = *bytes.NewBuffer(rest)
}

// seed is random, so that nobody can choose two files with one hash.
var seed = maphash.MakeSeed()

// fact is a piece of what the encoding of messages depends on. A part is a value, and
// only what its slices hold can be edited. So bytes are hashed, and the media of a
// result are facts of their own.
type fact struct {
	part   model.Part // nil at the start of a message
	number uint64     // a role, a count of media, or a hash
}

// factsOf yields all that the encoding of messages depends on.
func factsOf(messages []model.Message, yield func(fact)) {
	for _, m := range messages {
		yield(fact{number: uint64(slices.Index(roles, m.Role))})
		partFacts(m.Parts, yield)
	}
}

var roles = []model.Role{model.RoleAssistant, model.RoleTool, model.RoleUser, model.RoleSystem, model.RoleDeveloper}

func partFacts(parts []model.Part, yield func(fact)) {
	for _, part := range parts {
		switch p := part.(type) {
		case model.Text, model.Reasoning, model.ToolCall, model.ParsedFile, model.Citation:
			yield(fact{part: part})
		case model.ToolResult:
			yield(fact{part, uint64(len(p.Media))})
			partFacts(p.Media, yield)
		case model.Image, model.File, model.Audio, model.Video:
			media, _ := model.MediaOf(part)
			yield(fact{part, maphash.Bytes(seed, media.Data)})
		default:
			yield(fact{number: math.MaxUint64}) // it cannot be encoded, and so is like nothing that was
		}
	}
}

// same takes no time for a string that is compared with itself.
func (f fact) same(other fact) bool {
	if f.number != other.number {
		return false
	}
	switch p := f.part.(type) {
	case model.ToolResult:
		q, ok := other.part.(model.ToolResult)
		return ok && p.CallID == q.CallID && p.Text == q.Text
	case model.Image, model.File, model.Audio, model.Video:
		media, _ := model.MediaOf(f.part)
		return !media.Expired() && reflect.DeepEqual(f.part, other.part)
	}
	return f.part == other.part
}
