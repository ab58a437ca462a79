package model

import (
	"context"
	"io"
	"time"

	"github.com/agentmesh/agentmesh/routing"
)

// VideoMaker makes film clips, which a [Downloader] then fetches.
type VideoMaker = Remote[VideoRequest, Clips]

// VideoRequest needs a Prompt or a frame. Each setting is a hard requirement: a client
// refuses one that the model cannot honour.
type VideoRequest struct {
	Model      string `json:"model,omitempty"`
	Prompt     string `json:"prompt,omitempty"`
	FirstFrame *Media `json:"first_frame,omitempty"`
	LastFrame  *Media `json:"last_frame,omitempty"`
	// References are the [Image], [Audio] and [Video] parts to follow.
	References Parts `json:"references,omitempty"`

	// Duration is in whole seconds.
	Duration time.Duration `json:"duration,omitempty"`
	// AspectRatio is such as "16:9", Resolution such as "720p", and Size such as "1280x720".
	AspectRatio string `json:"aspect_ratio,omitempty"`
	Resolution  string `json:"resolution,omitempty"`
	Size        string `json:"size,omitempty"`
	// Audio says whether the clip has sound. The default is the model's.
	Audio *bool `json:"audio,omitempty"`
	Seed  *int  `json:"seed,omitempty"`

	Routing         routing.Preferences `json:"routing,omitzero"`
	ProviderOptions ProviderOptions     `json:"provider_options,omitempty"`
	// MaxCost is as in [ImageRequest].
	MaxCost USD `json:"max_cost,omitzero"`
}

// Clips is what a video job has made. The service keeps them only for a while.
type Clips struct {
	Clips []Clip `json:"clips"`
	Receipt
}

// Clip names one output of a job. It can be stored.
type Clip struct {
	Ticket Ticket `json:"ticket"`
	Index  int    `json:"index"`
}

// Downloader fetches what a job has made.
type Downloader interface {
	// Download streams the clip to w, and returns its MIME type.
	Download(ctx context.Context, clip Clip, w io.Writer) (mime string, err error)
}

// Needs is for [Preflight].
func (r VideoRequest) Needs() Needs {
	n := newNeeds(r.Model, ModalityVideo)
	n.readText(r.Prompt)
	n.read(r.References...)
	frame := func(which string, m *Media) {
		if m != nil {
			n.read(Image{Media: *m})
			require(n, "frame_images", which)
		}
	}
	frame("first_frame", r.FirstFrame)
	frame("last_frame", r.LastFrame)
	require(n, "duration", r.Duration.Seconds())
	require(n, "aspect_ratio", r.AspectRatio)
	require(n, "resolution", r.Resolution)
	require(n, "size", r.Size)
	require(n, "generate_audio", r.Audio != nil && *r.Audio)
	require(n, "seed", r.Seed != nil)
	return n
}
