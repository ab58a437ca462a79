package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// Transcriber returns the client for transcription, which is also [model.Capable]. The
// catalog does not say what unit its prices are for, so under a cap a request needs MaxCost.
func (c *Client) Transcriber() model.Transcriber {
	return immediate[model.TranscriptionRequest, model.Transcript]{
		endpoint[model.TranscriptionRequest, model.Transcript]{
			Client: c, name: "transcription", prepare: c.prepareTranscript,
			receipt: func(r *model.Transcript) *model.Receipt { return &r.Receipt },
		},
		c.listed(model.ModalityTranscription, func(_ catalog.Model, can *model.Capabilities) {
			can.Parameters = nil
			refuseURLs(can, model.ModalityAudio)
		}),
	}
}

// transcriptionRequest is JSON and no form, which has no provider options and ends at 25 MB.
type transcriptionRequest struct {
	Model         string    `json:"model"`
	Audio         wireAudio `json:"input_audio"`
	Language      string    `json:"language,omitempty"`
	Temperature   *float64  `json:"temperature,omitempty"`
	Format        string    `json:"response_format,omitempty"`
	Granularities []string  `json:"timestamp_granularities,omitempty"`
	Provider      steering  `json:"provider,omitempty"`
}

func (c *Client) prepareTranscript(_ context.Context, req model.TranscriptionRequest) (_ *order[model.Transcript], err error) {
	if req.Model == "" {
		return nil, unnamedModel()
	}
	var media attachments
	wire := &transcriptionRequest{Model: req.Model, Language: req.Language, Temperature: req.Temperature}
	wire.Audio.Format = strings.TrimPrefix(audioFormat(req.Audio.MIME), "video/")
	if wire.Audio.Data, err = media.base64(req.Audio); err != nil {
		return nil, invalid(fmt.Errorf("the Audio: %w", err))
	}
	if wire.Provider, err = c.steer("a transcription", req.Routing, req.ProviderOptions); err != nil {
		return nil, err
	}
	if req.Segments {
		wire.Format, wire.Granularities = "verbose_json", []string{"segment"}
	}
	if req.Words {
		wire.Format, wire.Granularities = "verbose_json", append(wire.Granularities, "word")
	}
	return &order[model.Transcript]{model: req.Model, bound: c.transcriptLimits(&req).bound, exchange: func(ctx context.Context, t *trip[model.Transcript]) error {
		r, err := submit(ctx, c, t, "audio/transcriptions", wire, media, false)
		if err != nil {
			return err
		}
		defer r.close()
		var answer transcriptionAnswer
		if err := readAnswer(r, r, &answer); err != nil {
			return err
		}
		return answer.fill(&t.result, &req)
	}}, nil
}

func (c *Client) transcriptLimits(req *model.TranscriptionRequest) limits {
	unknown := errors.New("a transcription is billed by the length of its sound, in a unit that the catalog does not name")
	return limits{
		declared: model.Bound{Cost: req.MaxCost, Tokens: req.MaxTokens},
		tokens:   func(context.Context) (int, error) { return 0, unknown },
		cost: func(ctx context.Context) (decimal.Decimal, error) {
			if !req.MaxCost.IsSet() {
				if m, err := c.prices.Get(ctx, req.Model); err == nil && m.Free() {
					return decimal.Zero, nil
				}
			}
			return decimal.Zero, unknown
		},
	}
}

type transcriptionAnswer struct {
	Text     *string    `json:"text"`
	Language string     `json:"language"`
	Duration float64    `json:"duration"`
	Segments []wireSpan `json:"segments"`
	Words    []wireSpan `json:"words"`
	Error    *wireError `json:"error"`
	Usage    *struct {
		wireUsage
		Seconds float64 `json:"seconds"`
		Input   int     `json:"input_tokens"`
		Output  int     `json:"output_tokens"`
	} `json:"usage"`
}

type wireSpan struct {
	Text  string  `json:"text"`
	Word  string  `json:"word"`
	Start float64 `json:"start"`
	End   float64 `json:"end"`
}

func (a *transcriptionAnswer) fill(t *model.Transcript, req *model.TranscriptionRequest) error {
	s := signature{Error: a.Error}
	if u := a.Usage; u != nil {
		u.PromptTokens, u.CompletionTokens = u.Input, u.Output
		s.Usage, a.Duration = &u.wireUsage, cmp.Or(a.Duration, u.Seconds)
	}
	if err := s.sign(&t.Receipt); err != nil {
		return err
	}
	if a.Text == nil {
		return noAnswer("transcript")
	}
	t.Text, t.Language, t.Duration = *a.Text, a.Language, fromSeconds(a.Duration)
	t.Segments, t.Words = spansOf(a.Segments), spansOf(a.Words)
	if strings.TrimSpace(t.Text) != "" && (req.Segments && t.Segments == nil || req.Words && t.Words == nil) {
		return failure(model.ErrUnsupported, "the provider of %q gave the text without the times that were asked for", req.Model)
	}
	return nil
}

func spansOf(wire []wireSpan) (spans []model.Span) {
	for _, w := range wire {
		spans = append(spans, model.Span{Text: cmp.Or(w.Text, w.Word), Start: fromSeconds(w.Start), End: fromSeconds(w.End)})
	}
	return spans
}

func fromSeconds(s float64) time.Duration {
	return time.Duration(math.Round(min(max(s, 0), math.MaxInt32) * float64(time.Second)))
}
