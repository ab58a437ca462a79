package model

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Delta is a piece of a streamed answer.
type Delta struct {
	// Text and Reasoning continue the answer and the readable reasoning.
	Text      string
	Reasoning string
	// Audio continues the sound and its transcript. The caller may keep it.
	Audio *Audio
	// Parts arrive whole, pictures as they are made. Tool calls come last, since one
	// is only known to be complete when the stream ends.
	Parts []Part
	// End is set on the last delta, also beside an error.
	End *Receipt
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
	sound           *sound
	parts           []Part
	end             Receipt
}

// Add takes the next delta.
func (c *Collector) Add(d Delta) {
	c.text.add(d.Text)
	c.reasoning.add(d.Reasoning)
	if d.Audio != nil {
		if c.sound == nil {
			c.sound = new(sound)
		}
		c.sound.add(d.Audio)
	}
	for _, part := range d.Parts {
		if r, ok := part.(Reasoning); ok && c.details == "" {
			c.reasoning.add(r.Text)
			c.details = r.Details
		} else {
			c.parts = append(c.parts, part)
		}
	}
	if d.End != nil {
		c.end = Receipt{c.end.Usage.Add(d.End.Usage), cmp.Or(d.End.Outcome, c.end.Outcome)}
	}
}

// Response returns the answer so far: its reasoning, its text, its sound as one
// [Audio], and then the other parts in order of arrival.
func (c *Collector) Response() Response {
	var parts []Part
	if r := (Reasoning{c.reasoning.String(), c.details}); r != (Reasoning{}) {
		parts = append(parts, r)
	}
	if text := c.text.String(); text != "" {
		parts = append(parts, Text{Text: text})
	}
	if s := c.sound; s != nil {
		parts = append(parts, Audio{Media{MIME: s.mime, Data: slices.Clip(s.data)}, s.transcript.String()})
	}
	return Response{Message{RoleAssistant, append(parts, c.parts...)}, c.end.Usage, c.end.Outcome}
}

// sound joins the pieces of an [Audio].
type sound struct {
	mime       string
	data       []byte
	transcript pieces
}

func (s *sound) add(piece *Audio) {
	s.mime, s.data = cmp.Or(s.mime, piece.MIME), append(s.data, piece.Data...)
	s.transcript.add(piece.Transcript)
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
