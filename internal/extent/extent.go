// Package extent measures the input of a request without a tokenizer.
package extent

import (
	"unicode/utf8"

	"github.com/agentmesh/agentmesh/model"
)

const (
	// No token is shorter than a byte, but providers add a system prompt of
	// their own, and markup around each message and tool.
	requestOverhead = 1024
	itemOverhead    = 64
)

// Input is the size of a request.
type Input struct {
	// Tokens is an upper bound for all but the media.
	Tokens                      int
	Images, Audio, Video, Files int
	// CachesLong says that some of it is to be cached for an hour.
	CachesLong bool
}

// HasMedia reports whether there is anything but text.
func (in *Input) HasMedia() bool { return in.Images+in.Audio+in.Video+in.Files > 0 }

// Of measures req.
func Of(req *model.Request) *Input { return measure(req, nil) }

func measure(req *model.Request, known *memo) *Input {
	in := &Input{Tokens: requestOverhead, CachesLong: req.Cache == model.Cache1h}
	for _, t := range req.Tools {
		in.Tokens += 2*itemOverhead + known.size(t.Name) + known.size(t.Description) + len(t.Parameters)
		in.CachesLong = in.CachesLong || t.Cache == model.Cache1h
	}
	if f := req.Format; f != nil {
		in.Tokens += known.size(f.Name) + known.size(f.Description) + len(f.Schema)
	}
	for i := range req.Messages {
		in.add(req.Messages[i].Parts, known)
	}
	return in
}

func (in *Input) add(parts []model.Part, known *memo) {
	for _, part := range parts {
		in.Tokens += itemOverhead
		switch p := part.(type) {
		case model.Text:
			in.Tokens += known.size(p.Text)
			in.CachesLong = in.CachesLong || p.Cache == model.Cache1h
		case model.Reasoning:
			in.Tokens += known.size(p.Details)
		case model.ToolCall:
			in.Tokens += itemOverhead + known.size(p.ID) + known.size(p.Name) + known.size(p.Arguments)
		case model.ToolResult:
			in.Tokens += known.size(p.CallID) + known.size(p.Text)
			in.add(p.Media, known)
		case model.ParsedFile:
			in.Tokens += known.size(p.Content)
		case model.Image:
			in.Images++
		case model.Audio:
			in.Audio++
			in.Tokens += known.size(p.Transcript)
		case model.Video:
			in.Video++
		case model.File:
			in.Files++
		}
	}
}

// size is the most bytes that a model gets of s. JSON replaces each byte that is
// not UTF-8 with a character of three.
func size(s string) int {
	if utf8.ValidString(s) {
		return len(s)
	}
	return len(string([]rune(s)))
}
