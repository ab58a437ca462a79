package openrouter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

// Embedder returns the client for embeddings, which is also [model.Capable]. It checks
// that each input has one vector, and that all are of the length that was asked for.
func (c *Client) Embedder() model.Embedder {
	return immediate[model.EmbedRequest, model.Embeddings]{
		endpoint[model.EmbedRequest, model.Embeddings]{
			Client: c, name: "embeddings", prepare: c.prepareEmbeddings,
			receipt: func(r *model.Embeddings) *model.Receipt { return &r.Receipt },
		},
		c.listed(model.ModalityEmbeddings, func(_ catalog.Model, can *model.Capabilities) {
			can.Parameters = nil // the listing has those of a chat
			for _, kind := range [...]model.Modality{model.ModalityAudio, model.ModalityVideo, model.ModalityFile} {
				refuseURLs(can, kind)
			}
		}),
	}
}

type embedRequest struct {
	Model      string              `json:"model"`
	Input      any                 `json:"input"` // strings or embedInputs
	Dimensions int                 `json:"dimensions,omitempty"`
	Encoding   string              `json:"encoding_format"`
	InputType  string              `json:"input_type,omitempty"`
	Provider   routing.Preferences `json:"provider,omitzero"`
	User       string              `json:"user,omitempty"`
}

type embedInput struct {
	Content []embedPart `json:"content"`
}

type embedPart struct {
	Type  string      `json:"type"`
	Text  string      `json:"text,omitempty"`
	Image *wireURL    `json:"image_url,omitempty"`
	Audio *embedMedia `json:"input_audio,omitempty"`
	Video *embedMedia `json:"input_video,omitempty"`
	File  *embedMedia `json:"input_file,omitempty"`
}

type embedMedia struct {
	Data   string `json:"data"`
	Format string `json:"format"`
}

// embedding is a request for vectors on its way to the wire.
type embedding struct {
	wire  embedRequest
	media attachments
	size  intake
	count int
}

func (c *Client) prepareEmbeddings(_ context.Context, req model.EmbedRequest) (*order[model.Embeddings], error) {
	e, err := newEmbedding(req, c.cfg.Routing.Merge(req.Routing))
	if err != nil {
		return nil, invalid(err)
	}
	return &order[model.Embeddings]{
		model: req.Model,
		bound: e.size.limits(c, req.Model, &e.wire.Provider, model.Bound{Cost: req.MaxCost, Tokens: req.MaxTokens}).bound,
		exchange: func(ctx context.Context, t *trip[model.Embeddings]) error {
			r, err := submit(ctx, c, t, "embeddings", &e.wire, e.media, false)
			if err != nil {
				return err
			}
			defer r.close()
			var answer embedAnswer
			if err := readAnswer(r, r, &answer); err != nil {
				return err
			}
			if err := answer.sign(&t.result.Receipt); err != nil {
				return err
			}
			t.result.Vectors, err = answer.vectors(e.count, req.Dimensions)
			return err
		},
	}, nil
}

func newEmbedding(req model.EmbedRequest, route routing.Preferences) (*embedding, error) {
	switch {
	case req.Model == "":
		return nil, unnamedModel()
	case (len(req.Texts) == 0) == (len(req.Inputs) == 0):
		return nil, errors.New("set either Texts or Inputs")
	case req.Dimensions < 0:
		return nil, errors.New("a vector cannot have negative Dimensions")
	}
	e := &embedding{count: len(req.Texts) + len(req.Inputs), wire: embedRequest{
		Model: req.Model, Input: req.Texts, Dimensions: req.Dimensions, Encoding: "base64",
		InputType: req.InputType, Provider: route, User: req.User,
	}}
	for i, text := range req.Texts {
		if text == "" {
			return nil, fmt.Errorf("the text at index %d is empty", i)
		}
		e.size.text += inputOverhead + mostTokensIn(text)
	}
	inputs := make([]embedInput, len(req.Inputs))
	for i, parts := range req.Inputs {
		var err error
		if inputs[i], err = e.input(parts); err != nil {
			return nil, fmt.Errorf("the input at index %d: %w", i, err)
		}
	}
	if len(inputs) > 0 {
		e.wire.Input = inputs
	}
	return e, route.Validate()
}

func (e *embedding) input(parts model.Parts) (in embedInput, err error) {
	tokens, mixed := 0, false
	for _, part := range parts {
		var w embedPart
		switch p := part.(type) {
		case model.Text:
			if p.Text == "" {
				continue
			}
			w = embedPart{Type: "text", Text: p.Text}
			tokens += inputOverhead + mostTokensIn(p.Text)
		case model.Image:
			if p.Detail != "" {
				return in, errors.New("the service takes no Detail for an image to embed")
			}
			w = embedPart{Type: "image_url", Image: new(wireURL)}
			w.Image.URL, err = e.media.url(p.Media)
			e.size.images++
		case model.Audio:
			w.Type = "input_audio"
			w.Audio, err = e.inline(p.Media, audioFormat(p.MIME))
		case model.Video:
			w.Type, e.size.unlisted = "input_video", "video"
			w.Video, err = e.inline(p.Media, strings.Replace(subtypeOf(p.MIME), "quicktime", "mov", 1))
		case model.File:
			w.Type, e.size.unlisted = "input_file", "a file"
			w.File, err = e.inline(p.Media, subtypeOf(p.MIME))
		default:
			err = fmt.Errorf("a part of type %T cannot be embedded", part)
		}
		if err != nil {
			return in, err
		}
		in.Content, mixed = append(in.Content, w), mixed || w.Type != "text"
	}
	switch {
	case in.Content == nil:
		return in, errors.New("it is empty")
	case mixed:
		e.size.mixed++
	default:
		e.size.text += tokens
	}
	return in, nil
}

func (e *embedding) inline(m model.Media, format string) (*embedMedia, error) {
	data, err := e.media.base64(m)
	return &embedMedia{"data:" + bareType(m.MIME) + ";base64," + data, format}, err
}

func subtypeOf(mime string) string {
	_, subtype, _ := strings.Cut(bareType(mime), "/")
	return subtype
}

type embedAnswer struct {
	signature
	Data []struct {
		Index  *int       `json:"index"`
		Vector wireVector `json:"embedding"`
	} `json:"data"`
}

// vectors returns those of count inputs, in their order.
func (a *embedAnswer) vectors(count, dimensions int) ([][]float32, error) {
	if len(a.Data) == 0 {
		return nil, noAnswer("vectors")
	}
	if len(a.Data) != count {
		return nil, misfit("the response has %d vectors for %d inputs", len(a.Data), count)
	}
	vectors := make([][]float32, count)
	for i, item := range a.Data {
		if (item.Index == nil) != (a.Data[0].Index == nil) {
			return nil, misfit("only some of the vectors have an index")
		} else if item.Index != nil {
			i = *item.Index
		}
		switch want := cmp.Or(dimensions, len(a.Data[0].Vector)); {
		case i < 0 || i >= count || vectors[i] != nil:
			return nil, misfit("the index %d of a vector is repeated, or is none of the %d inputs", i, count)
		case len(item.Vector) == 0:
			return nil, misfit("the vector at index %d is empty, or holds something other than numbers", i)
		case len(item.Vector) != want:
			return nil, misfit("the vector at index %d has %d dimensions, not %d", i, len(item.Vector), want)
		}
		vectors[i] = item.Vector
	}
	return vectors, nil
}

// wireVector is base64 of little-endian floats, or a list from a provider that ignores the format.
type wireVector []float32

// UnmarshalJSON leaves a malformed vector empty, so that the bill behind it is still read.
func (v *wireVector) UnmarshalJSON(data []byte) error {
	*v = nil
	var values []float32
	if bytes.HasPrefix(data, []byte(`"`)) {
		values = unpack(data)
	} else if bytes.Contains(data, []byte("null")) || wirejson.Unmarshal(data, &values) != nil {
		values = nil
	}
	for _, value := range values {
		if f := float64(value); math.IsNaN(f) || math.IsInf(f, 0) {
			return nil
		}
	}
	*v = values
	return nil
}

func unpack(quoted []byte) []float32 {
	encoded := bytes.Trim(quoted, `"`)
	if bytes.IndexByte(encoded, '\\') >= 0 {
		var text string
		_ = wirejson.Unmarshal(quoted, &text) // if it fails, the vector is empty
		encoded = []byte(text)
	}
	scratch := borrowBuffer()
	defer returnBuffer(scratch)
	scratch.Grow(len(encoded))
	raw, err := base64.StdEncoding.AppendDecode(scratch.AvailableBuffer(), encoded)
	if err != nil || len(raw)%4 != 0 {
		return nil
	}
	values := make([]float32, len(raw)/4)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
	}
	return values
}
