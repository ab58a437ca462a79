package serve

import (
	"context"
	"math"
	"net/http"
	"slices"

	"github.com/agentmesh/agentmesh/model"
)

// Message is a model.Message for people to read.
type Message struct {
	Role  model.Role `json:"role"`
	Parts []Part     `json:"parts"`
}

// Part is a piece of a message. Of media it has only the type and the size.
type Part struct {
	// Type is "text", "reasoning", "tool_call", "tool_result", "citation", "image", "audio",
	// "video" or "file".
	Type string `json:"type"`
	// Text holds the arguments of a call too, and the URL of a citation.
	Text  string `json:"text,omitempty"`
	Name  string `json:"name,omitempty"`
	ID    string `json:"id,omitempty"`
	MIME  string `json:"mime,omitempty"`
	Bytes int    `json:"bytes,omitempty"`
}

func partOf(part model.Part) Part {
	media := func(kind string, m model.Media) Part { return Part{Type: kind, MIME: m.MIME, Bytes: len(m.Data)} }
	switch p := part.(type) {
	case model.Text:
		return Part{Type: "text", Text: p.Text}
	case model.Reasoning:
		return Part{Type: "reasoning", Text: p.Text}
	case model.ToolCall:
		return Part{Type: "tool_call", Text: p.Arguments, Name: p.Name, ID: p.ID}
	case model.ToolResult:
		return Part{Type: "tool_result", Text: p.Text, Name: p.Name, ID: p.CallID}
	case model.Citation:
		return Part{Type: "citation", Text: p.URL, Name: p.Title}
	case model.Image:
		return media("image", p.Media)
	case model.Audio:
		return media("audio", p.Media)
	case model.Video:
		return media("video", p.Media)
	case model.File:
		return media("file", p.Media)
	}
	return Part{Type: "file"}
}

func messageOf(m model.Message) Message {
	out := Message{Role: m.Role, Parts: []Part{}}
	for _, part := range m.Parts {
		out.Parts = append(out.Parts, partOf(part))
		if result, ok := part.(model.ToolResult); ok {
			for _, media := range result.Media {
				out.Parts = append(out.Parts, partOf(media))
			}
		}
	}
	return out
}

// Exchange is what a model was sent, and what it answered.
type Exchange struct {
	Messages []Message `json:"messages"`
	Answer   Message   `json:"answer"`
}

// Exchange returns that of the chat whose run.ModelCalled event has this id. It takes
// [Permissions.Inspect].
func (c *Client) Exchange(ctx context.Context, id string, event int64) (whole Exchange, err error) {
	if _, err := c.findIf(ctx, id, c.may.Inspect, "inspect"); err != nil {
		return whole, err
	}
	var pieces [][]Message
	for at, wanted := event, math.MaxInt; wanted > 0; {
		call, err := c.server.read[storedCall](ctx, callSpace, numbered(id, at))
		if err != nil {
			return whole, err
		} else if call == nil || call.Base >= at {
			return whole, problem(http.StatusNotFound, "event %d of the run is no call of a chat", event)
		}
		if at == event {
			whole.Answer = call.Answer
		}
		pieces = append(pieces, call.Messages[:min(max(wanted-call.Kept, 0), len(call.Messages))])
		at, wanted = call.Base, min(wanted, call.Kept)
	}
	slices.Reverse(pieces)
	whole.Messages = slices.Concat(pieces...)
	return whole, nil
}
