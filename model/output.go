package model

import "slices"

// ImageOutput asks for pictures in a chat's answer. Every field is optional.
type ImageOutput struct {
	// AspectRatio is such as "16:9", Resolution such as "2K", and Quality such as "high".
	AspectRatio string `json:"aspect_ratio,omitempty"`
	Resolution  string `json:"resolution,omitempty"`
	Quality     string `json:"quality,omitempty"`
	// Extra holds further settings, which vary by model.
	Extra map[string]any `json:"extra,omitempty"`
}

// AudioOutput asks for a chat's answer to be spoken.
type AudioOutput struct {
	// Voice is one of the model's own, such as "alloy".
	Voice string `json:"voice,omitempty"`
	// Format is such as "wav" or "mp3". The default is "pcm16", for 16-bit
	// little-endian samples, which can be played as they arrive.
	Format string `json:"format,omitempty"`
}

// Modalities returns what the answer is to consist of: Outputs, or else text and what
// Image and Audio ask for. It is nil if none of the three is set.
func (o *Options) Modalities() []Modality {
	if len(o.Outputs) > 0 {
		return slices.Clone(o.Outputs)
	}
	if o.Image == nil && o.Audio == nil {
		return nil
	}
	kinds := []Modality{ModalityText}
	if o.Image != nil {
		kinds = append(kinds, ModalityImage)
	}
	if o.Audio != nil {
		kinds = append(kinds, ModalityAudio)
	}
	return kinds
}

// AsksForMedia reports whether the answer is to have more than text.
func (o *Options) AsksForMedia() bool {
	return o.Image != nil || o.Audio != nil || slices.ContainsFunc(o.Outputs, func(kind Modality) bool { return kind != ModalityText })
}
