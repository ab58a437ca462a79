package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

const (
	maxSampleBytes     = 15 << 20
	maxSampleTextChars = 10_000
	speechChunkBytes   = 32 << 10
)

var speechTypes = map[string]string{"mp3": "audio/mpeg", "pcm": "audio/pcm"}

// Speaker returns the client for speech, which is also [model.Capable] and [model.Streaming].
//
// The sound comes with no bill, so that is looked up after its last byte, for at most 20
// seconds. A stream's chunks do not wait for that; its result does. If the look-up fails,
// the call succeeds with an unknown cost.
func (c *Client) Speaker() model.Speaker {
	return piecemeal[model.SpeechRequest, model.Speech]{immediate[model.SpeechRequest, model.Speech]{
		endpoint[model.SpeechRequest, model.Speech]{
			Client: c, name: "speech", prepare: c.prepareSpeech,
			receipt: func(r *model.Speech) *model.Receipt { return &r.Receipt },
		},
		c.listed(model.ModalitySpeech, func(m catalog.Model, can *model.Capabilities) {
			if can.Parameters = nil; len(m.Voices) > 0 {
				can.Parameters = map[string][]string{"voice": m.Voices}
			}
		}),
	}}
}

type speechRequest struct {
	Model      string            `json:"model"`
	Input      string            `json:"input"`
	Voice      string            `json:"voice,omitempty"`
	Format     string            `json:"response_format"`
	Speed      float64           `json:"speed,omitempty"`
	References []speechReference `json:"input_references,omitempty"`
	Provider   steering          `json:"provider,omitempty"`
}

type speechReference struct {
	Type  string     `json:"type"`
	Text  string     `json:"text,omitempty"`
	Audio *wireAudio `json:"input_audio,omitempty"`
}

func checkSpeech(req *model.SpeechRequest) error {
	switch {
	case req.Model == "":
		return unnamedModel()
	case strings.TrimSpace(req.Text) == "":
		return errors.New("the Text to speak is empty")
	case speechTypes[req.Format] == "":
		return failure(model.ErrUnsupported, `the Format is %q; the service makes "mp3" and "pcm"`, req.Format)
	case req.Speed < 0 || math.IsNaN(req.Speed) || math.IsInf(req.Speed, 0):
		return fmt.Errorf("the Speed is %v; it must be a positive number", req.Speed)
	case req.Sample == nil && req.SampleText != "":
		return errors.New("there is a SampleText, but no Sample")
	case req.Sample != nil && len(req.Sample.Data) > maxSampleBytes, utf8.RuneCountInString(req.SampleText) > maxSampleTextChars:
		return fmt.Errorf("a Sample may have %d MiB, and its SampleText %d characters", maxSampleBytes>>20, maxSampleTextChars)
	}
	return nil
}

func (c *Client) prepareSpeech(_ context.Context, req model.SpeechRequest) (*order[model.Speech], error) {
	req.Format = cmp.Or(req.Format, "mp3")
	err := checkSpeech(&req)
	if err != nil {
		return nil, invalid(err)
	}
	wire := &speechRequest{Model: req.Model, Input: req.Text, Voice: req.Voice, Format: req.Format, Speed: req.Speed}
	if wire.Provider, err = c.steer("speech", req.Routing, req.ProviderOptions); err != nil {
		return nil, err
	}
	var media attachments
	if req.Sample != nil {
		data, err := media.base64(*req.Sample)
		if err != nil {
			return nil, invalid(fmt.Errorf("the Sample: %w", err))
		}
		wire.References = []speechReference{{Type: "input_audio", Audio: &wireAudio{data, audioFormat(req.Sample.MIME)}}}
	}
	if req.SampleText != "" {
		wire.References = append(wire.References, speechReference{Type: "text", Text: req.SampleText})
	}
	return &order[model.Speech]{model: req.Model, bound: c.speechLimits(&req).bound, exchange: func(ctx context.Context, t *trip[model.Speech]) error {
		r, err := submit(ctx, c, t, "audio/speech", wire, media, t.listener != nil)
		if err != nil {
			return err
		}
		if t.result.Audio, err = readSpeech(r, t, req.Format); err == nil {
			err = t.show(model.Piece[model.Speech]{Whole: true})
		}
		if err == nil {
			c.lookUpBill(ctx, t.generation, &t.result.Receipt)
		}
		return err
	}}, nil
}

// readSpeech closes the reply.
func readSpeech(r *reply, t *trip[model.Speech], format string) (none model.Media, _ error) {
	defer r.close()
	mime := r.header.Get("Content-Type")
	switch bare, got := bareType(mime), strings.TrimSuffix(audioFormat(mime), "16"); {
	case bare == "" || bare == "application/octet-stream":
		mime = speechTypes[format]
	case !strings.HasPrefix(bare, "audio/"):
		var answer signature
		return none, cmp.Or(readAnswer(r, r, &answer), answer.sign(&t.result.Receipt), noAnswer("sound"))
	case got != format:
		return none, misfit("the sound is %s, and not the %s that was asked for", mime, format)
	}
	var from io.Reader = r
	if t.listener != nil {
		from = &broadcast{trip: t, reply: r, mime: mime, pcm: format == "pcm"}
	}
	switch sound, err := io.ReadAll(from); {
	case errors.Is(err, errAbandoned):
		return none, err
	case err != nil:
		return none, r.explain(err, model.ErrTruncated)
	case len(sound) == 0:
		return none, noAnswer("sound")
	default:
		return model.Media{MIME: mime, Data: sound}, nil
	}
}

// broadcast shows the caller what is read of the sound.
type broadcast struct {
	*trip[model.Speech]
	reply *reply
	mime  string
	pcm   bool
	half  []byte // of a sample, which waits for the other
}

func (b *broadcast) Read(p []byte) (int, error) {
	n, err := b.reply.Read(p[:min(len(p), speechChunkBytes)])
	b.reply.progress()
	chunk := slices.Concat(b.half, p[:n])
	if b.half = nil; b.pcm && len(chunk)%2 == 1 && !errors.Is(err, io.EOF) {
		chunk, b.half = chunk[:len(chunk)-1], []byte{chunk[len(chunk)-1]}
	}
	if len(chunk) > 0 {
		err = cmp.Or(b.show(model.Piece[model.Speech]{Chunk: chunk, MIME: b.mime}), err)
	}
	return n, err
}

// speechLimits takes the prompt's price to be for a character or a token, of which no
// text has more than bytes. The endpoint takes no price ceiling, so any provider may serve.
func (c *Client) speechLimits(req *model.SpeechRequest) limits {
	input := inputOverhead + mostTokensIn(req.Text)
	listing := func(ctx context.Context) (m catalog.Model, err error) {
		switch {
		case req.Sample != nil:
			return m, errors.New("the catalog does not say what a Sample adds to the bill")
		case len(req.ProviderOptions) > 0:
			return m, errOptionsUnpriced
		}
		return c.pricedListing(ctx, req.Model)
	}
	// output returns the price of a token of sound, which is zero for most models.
	output := func(p catalog.Pricing, limit int) (decimal.Decimal, error) {
		price, err := dearest(p.Completion, p.AudioOutput)
		if err == nil && !price.IsZero() && limit == 0 {
			err = fmt.Errorf("%q is billed for its sound, and lists no limit for that", req.Model)
		}
		return price, err
	}
	return limits{
		declared: model.Bound{Cost: req.MaxCost, Tokens: req.MaxTokens},
		tokens: func(ctx context.Context) (int, error) {
			m, err := listing(ctx)
			if err == nil {
				_, err = output(m.Pricing.Worst(), m.MaxOutputTokens)
			}
			return input + m.MaxOutputTokens, err
		},
		cost: func(ctx context.Context) (most decimal.Decimal, err error) {
			m, err := listing(ctx)
			if err != nil {
				return most, err
			}
			offers := []catalog.Endpoint{{Pricing: m.Pricing}}
			if c.cfg.Prices == nil {
				others, err := c.catalog.Endpoints(ctx, req.Model)
				if err != nil {
					return most, err
				}
				offers = append(offers, others...)
			}
			for _, offer := range offers {
				p, limit := offer.Pricing.Worst(), cmp.Or(offer.MaxOutputTokens, m.MaxOutputTokens)
				in, inErr := dearest(p.Prompt)
				fee, feeErr := dearest(p.Request)
				out, outErr := output(p, limit)
				most, err = decimal.Max(most, fee.Add(costOf(in, input)).Add(costOf(out, limit))), cmp.Or(err, inErr, feeErr, outErr)
			}
			return most, err
		},
	}
}
