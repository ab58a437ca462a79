package model

import (
	"time"

	"github.com/agentmesh/agentmesh/routing"
)

// Speaker reads text aloud. It may be [Streaming], with chunks.
type Speaker = Operation[SpeechRequest, Speech]

// SpeechRequest needs a Text.
type SpeechRequest struct {
	Model string `json:"model,omitempty"`
	Text  string `json:"text"`
	// Voice is one of the model's own. Sample is a voice to imitate, and SampleText what it says.
	Voice      string `json:"voice,omitempty"`
	Sample     *Media `json:"sample,omitempty"`
	SampleText string `json:"sample_text,omitempty"`
	// Format is "mp3", the default, or "pcm" for 16-bit little-endian samples.
	Format string `json:"format,omitempty"`
	// Speed multiplies the pace. It is a hint, which not every provider takes.
	Speed float64 `json:"speed,omitempty"`

	Routing         routing.Preferences `json:"routing,omitzero"`
	ProviderOptions ProviderOptions     `json:"provider_options,omitempty"`
	// MaxCost and MaxTokens are as in [ImageRequest].
	MaxCost   USD `json:"max_cost,omitzero"`
	MaxTokens int `json:"max_tokens,omitempty"`
}

// Speech is the whole sound.
type Speech struct {
	Audio Media `json:"audio"`
	Receipt
}

// Needs is for [Preflight].
func (r SpeechRequest) Needs() Needs {
	n := newNeeds(r.Model, ModalitySpeech)
	n.readText(r.Text)
	require(n, "voice", r.Voice)
	return n
}

// Transcriber writes down what is said.
type Transcriber = Operation[TranscriptionRequest, Transcript]

// TranscriptionRequest needs Audio.
type TranscriptionRequest struct {
	Model string `json:"model,omitempty"`
	Audio Media  `json:"audio"`
	// Language is a code such as "en". By default the model finds it out.
	Language    string   `json:"language,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
	// Segments and Words ask for those, with their times.
	Segments bool `json:"segments,omitempty"`
	Words    bool `json:"words,omitempty"`

	Routing         routing.Preferences `json:"routing,omitzero"`
	ProviderOptions ProviderOptions     `json:"provider_options,omitempty"`
	// MaxCost and MaxTokens are as in [ImageRequest].
	MaxCost   USD `json:"max_cost,omitzero"`
	MaxTokens int `json:"max_tokens,omitempty"`
}

// Transcript is what was said. Its Text is empty if that was nothing.
type Transcript struct {
	Text     string        `json:"text"`
	Language string        `json:"language,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Segments []Span        `json:"segments,omitempty"`
	Words    []Span        `json:"words,omitempty"`
	Receipt
}

// Span is some text, and when in the sound it is said.
type Span struct {
	Text  string        `json:"text"`
	Start time.Duration `json:"start"`
	End   time.Duration `json:"end"`
}

// Needs is for [Preflight].
func (r TranscriptionRequest) Needs() Needs {
	n := newNeeds(r.Model, ModalityTranscription)
	n.read(Audio{Media: r.Audio})
	return n
}
