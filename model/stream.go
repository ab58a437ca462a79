package model

import (
	"cmp"
	"iter"
	"strings"
)

// Delta is a piece of a streamed answer.
type Delta struct {
	// Text and Reasoning continue the answer and the readable reasoning.
	Text      string
	Reasoning string
	// Parts arrive whole. Tool calls come last, since one is only known to be
	// complete when the stream ends.
	Parts []Part
	// End is set on the last delta, also beside an error.
	End *End
}

// End closes a stream.
type End struct {
	Outcome
	Usage Usage
}

// Collect reads a stream to its end and returns the whole answer. Beside an
// error, the response holds what had arrived.
func Collect(stream iter.Seq2[Delta, error]) (Response, error) {
	var c Collector
	for delta, err := range stream {
		c.Add(delta)
		if err != nil {
			return c.Response(), err
		}
	}
	return c.Response(), nil
}

// Collector builds a response from deltas, for callers that also show them as
// they come. The zero value is ready to use.
type Collector struct {
	text, reasoning pieces
	details         string
	parts           []Part
	end             End
}

// Add takes the next delta.
func (c *Collector) Add(d Delta) {
	c.text.add(d.Text)
	c.reasoning.add(d.Reasoning)
	for _, part := range d.Parts {
		if r, ok := part.(Reasoning); ok && c.details == "" {
			c.reasoning.add(r.Text)
			c.details = r.Details
		} else {
			c.parts = append(c.parts, part)
		}
	}
	if d.End != nil {
		c.end = End{cmp.Or(d.End.Outcome, c.end.Outcome), c.end.Usage.Add(d.End.Usage)}
	}
}

// Response returns the answer so far: its reasoning, then its text, then the
// other parts in order of arrival.
func (c *Collector) Response() Response {
	var parts []Part
	if r := (Reasoning{c.reasoning.String(), c.details}); r != (Reasoning{}) {
		parts = append(parts, r)
	}
	if text := c.text.String(); text != "" {
		parts = append(parts, Text{Text: text})
	}
	return Response{Message{RoleAssistant, append(parts, c.parts...)}, c.end.Usage, c.end.Outcome}
}

// pieces joins strings, and does not copy one that arrives alone.
type pieces struct {
	first string
	all   strings.Builder
}

func (p *pieces) add(s string) {
	switch {
	case s == "":
	case p.first == "":
		p.first = s
	case p.all.Len() == 0:
		p.all.WriteString(p.first)
		fallthrough
	default:
		p.all.WriteString(s)
	}
}

func (p *pieces) String() string { return cmp.Or(p.all.String(), p.first) }
