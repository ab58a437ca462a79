package model

import (
	"strconv"
	"strings"

	"github.com/agentmesh/agentmesh/routing"
)

// ImageMaker draws and edits pictures. It may be [Streaming], with previews.
type ImageMaker = Operation[ImageRequest, Images]

// ImageRequest needs a Prompt. Each setting is a hard requirement: a client refuses
// one that the model cannot honour. The value "auto" requires nothing.
type ImageRequest struct {
	Model  string `json:"model,omitempty"`
	Prompt string `json:"prompt"`
	// References are pictures to edit or to follow, as the prompt says.
	References []Media `json:"references,omitempty"`
	// Mask marks the part of the first reference that may change.
	Mask *Media `json:"mask,omitempty"`

	// Count is the most pictures to make. The default is 1.
	Count int `json:"count,omitempty"`
	// AspectRatio is such as "16:9", Resolution such as "2K", and Size such as "1024x768".
	AspectRatio string `json:"aspect_ratio,omitempty"`
	Resolution  string `json:"resolution,omitempty"`
	Size        string `json:"size,omitempty"`
	// Quality is "low", "medium" or "high", Format such as "png", and Background
	// "transparent" or "opaque". Compression is from 0 to 100.
	Quality     string `json:"quality,omitempty"`
	Format      string `json:"format,omitempty"`
	Background  string `json:"background,omitempty"`
	Compression *int   `json:"compression,omitempty"`
	Seed        *int   `json:"seed,omitempty"`

	Routing         routing.Preferences `json:"routing,omitzero"`
	ProviderOptions ProviderOptions     `json:"provider_options,omitempty"`
	// MaxCost is the most that you know the call to cost. A dollar cap reserves it where
	// the catalog gives no bound, and would otherwise refuse the call.
	MaxCost USD `json:"max_cost,omitzero"`
	// MaxTokens is the same for a cap on tokens. Neither is sent, or limits the model.
	MaxTokens int `json:"max_tokens,omitempty"`
}

// Images has at least one picture.
type Images struct {
	Images []Media `json:"images"`
	Receipt
}

// Needs is for [Preflight].
func (r ImageRequest) Needs() Needs {
	n := newNeeds(r.Model, ModalityImage)
	n.readText(r.Prompt)
	for _, m := range r.References {
		n.read(Image{Media: m})
	}
	if r.Count > 1 {
		require(n, "n", r.Count)
	}
	require(n, "mask", r.Mask != nil)
	size := "size"
	if !strings.Contains(r.Size, "x") {
		size = "resolution" // a tier
	}
	for _, setting := range [...][2]string{
		{"aspect_ratio", r.AspectRatio}, {"resolution", r.Resolution}, {size, r.Size},
		{"quality", r.Quality}, {"output_format", r.Format}, {"background", r.Background},
	} {
		if name, value := setting[0], setting[1]; value != "auto" {
			require(n, name, value)
		}
	}
	if r.Compression != nil {
		require(n, "output_compression", strconv.Itoa(*r.Compression))
	}
	if r.Seed != nil {
		require(n, "seed", strconv.Itoa(*r.Seed))
	}
	return n
}
