package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Modality is a kind of input or output. A service may add kinds.
type Modality string

// The known modalities. A file is only read, and the last four are only written.
const (
	ModalityText          Modality = "text"
	ModalityImage         Modality = "image"
	ModalityAudio         Modality = "audio"
	ModalityVideo         Modality = "video"
	ModalityFile          Modality = "file"
	ModalityEmbeddings    Modality = "embeddings"
	ModalityRerank        Modality = "rerank"
	ModalitySpeech        Modality = "speech"
	ModalityTranscription Modality = "transcription"
)

// Capabilities is what a model can do through a client.
type Capabilities struct {
	// Inputs has each kind that it reads, with the sources that such media may have.
	Inputs  map[Modality][]Source
	Outputs []Modality
	// Parameters has each setting that it honours, such as "seed" or "aspect_ratio", with
	// its values if those are limited. Nil says that they are not known.
	Parameters map[string][]string
}

// Capable is a client's optional ability to say what a model can do through it.
type Capable interface {
	// Capabilities takes an empty id for the client's default model.
	Capabilities(ctx context.Context, modelID string) (Capabilities, error)
}

// Needs is what a request asks of a model: its inputs with their sources, its outputs,
// and the hard requirements among its settings with their values.
type Needs struct {
	Model string
	Capabilities
	// Fallbacks may answer in the model's place, and so must be able to do the same.
	Fallbacks []string
}

// Needs returns n, so that needs which no request states can go to [Preflight].
func (n Needs) Needs() Needs { return n }

// Preflight asks client whether it can honour a request, which costs nothing. If it
// cannot, the error matches [ErrUnsupported] and lists all that it lacks.
func Preflight(ctx context.Context, client Capable, req interface{ Needs() Needs }) error {
	needs := req.Needs()
	var faults []error
	for _, needs.Model = range slices.Concat([]string{needs.Model}, needs.Fallbacks) {
		can, err := client.Capabilities(ctx, needs.Model)
		if err != nil {
			return errors.Join(append(faults, err)...)
		}
		faults = append(faults, can.Meet(needs))
	}
	return errors.Join(faults...)
}

// Meet is [Preflight] for one model, whose capabilities are at hand.
func (c Capabilities) Meet(needs Needs) error {
	var lacks []string
	for _, kind := range slices.Sorted(maps.Keys(needs.Inputs)) {
		sources, reads := c.Inputs[kind]
		if !reads {
			lacks = append(lacks, fmt.Sprintf("read %s", kind))
		}
		for _, source := range needs.Inputs[kind] {
			if reads && !slices.Contains(sources, source) {
				lacks = append(lacks, fmt.Sprintf("take %s as %s", kind, source))
			}
		}
	}
	for _, kind := range needs.Outputs {
		if !slices.Contains(c.Outputs, kind) {
			lacks = append(lacks, fmt.Sprintf("make %s", kind))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(needs.Parameters)) {
		values, honours := c.Parameters[name]
		if !honours && c.Parameters != nil {
			lacks = append(lacks, "honour "+name)
		}
		for _, value := range needs.Parameters[name] {
			if values != nil && !slices.Contains(values, value) {
				lacks = append(lacks, fmt.Sprintf("take %s %s (only %s)", name, value, strings.Join(values, ", ")))
			}
		}
	}
	if lacks == nil {
		return nil
	}
	who := "the default model"
	if needs.Model != "" {
		who = fmt.Sprintf("the model %q", needs.Model)
	}
	return &Error{Kind: ErrUnsupported, Message: who + " cannot " + strings.Join(lacks, ", nor ")}
}

func newNeeds(modelID string, output Modality) Needs {
	return Needs{Model: modelID, Inputs: map[Modality][]Source{}, Outputs: []Modality{output}, Parameters: map[string][]string{}}
}

// read adds the kinds and sources of parts.
func (n Needs) read(parts ...Part) {
	media := func(kind Modality, m Media) {
		if !slices.Contains(n.Inputs[kind], m.Source()) {
			n.Inputs[kind] = append(n.Inputs[kind], m.Source())
		}
	}
	for _, part := range parts {
		switch p := part.(type) {
		case Text:
			n.readText(p.Text)
		case Image:
			media(ModalityImage, p.Media)
		case Audio:
			media(ModalityAudio, p.Media)
		case Video:
			media(ModalityVideo, p.Media)
		case File:
			if p.ID == "" {
				media(ModalityFile, p.Media)
			} else if _, known := n.Inputs[ModalityFile]; !known {
				n.Inputs[ModalityFile] = nil // an upload has no source
			}
		case ToolResult:
			n.readText(p.Text)
			n.read(p.Media...)
		}
	}
}

func (n Needs) readText(text string) {
	if text != "" {
		n.Inputs[ModalityText] = nil
	}
}

// require adds a setting, unless its value is zero.
func require[T comparable](n Needs, name string, value T) {
	if value != *new(T) {
		n.Parameters[name] = append(n.Parameters[name], fmt.Sprint(value))
	}
}
