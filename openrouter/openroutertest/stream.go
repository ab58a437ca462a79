package openroutertest

import (
	"iter"

	"github.com/agentmesh/agentmesh/model"
)

// fragmentBytes is small enough to split even a short answer.
const fragmentBytes = 8

// streamContent sends all that the reply says, but not its end.
func (w *responder) streamContent(g *generation) {
	send := func(delta answer) {
		if w.ctx.Err() != nil {
			g.cancelled.Store(true)
			return
		}
		w.event(g.chunk(delta))
	}
	for _, d := range g.details {
		for _, fragment := range d.fragments() {
			send(answer{Reasoning: fragment.readable(), Details: []detail{fragment}})
		}
	}
	for text := range fragments(g.Text) {
		send(answer{Content: &text})
	}
	g.streamMedia(send)
	for _, citation := range g.Citations {
		send(answer{Annotations: []object{annotation(citation)}})
	}
	w.keepAlive(g)
	for i, tc := range g.ToolCalls {
		send(answer{ToolCalls: []toolCall{{i, tc.ID, typeFunction, function{Name: tc.Name}}}})
		for arguments := range fragments(tc.Arguments) {
			send(answer{ToolCalls: []toolCall{{Index: i, Function: function{Arguments: arguments}}}})
		}
	}
}

func (g *generation) chunk(delta answer) completion {
	delta.Role = model.RoleAssistant
	c := g.envelope()
	c.Choices = []choice{{Delta: &delta}}
	return c
}

// lastChunk has the finish reason and the usage.
func (g *generation) lastChunk() completion {
	c := g.chunk(answer{Content: new("")})
	c.Choices[0].FinishReason, c.Choices[0].NativeFinishReason = &g.FinishReason, &g.FinishReason
	c.Usage = g.usage()
	return c
}

// fragments splits an entry as providers do: encrypted data comes whole, and a
// signature last, without text.
func (d detail) fragments() []detail {
	var all []detail
	for text := range fragments(d.Text) {
		all = append(all, detail{Type: d.Type, Text: text, Format: d.Format, Index: d.Index})
	}
	for text := range fragments(d.Summary) {
		all = append(all, detail{Type: d.Type, Summary: text, Format: d.Format, Index: d.Index})
	}
	if d.Signature != "" || d.Data != "" {
		d.Text = ""
		all = append(all, d)
	}
	return all
}

func fragments(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := s; rest != ""; {
			fragment := prefix(rest, fragmentBytes)
			if !yield(fragment) {
				return
			}
			rest = rest[len(fragment):]
		}
	}
}
