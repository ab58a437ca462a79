package openrouter

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/model"
)

const videoListingsTTL = 5 * time.Minute

// videoListing is a row of the list of video models.
type videoListing struct {
	ID           string           `json:"id"`
	Slug         string           `json:"canonical_slug"`
	Resolutions  []string         `json:"supported_resolutions"`
	AspectRatios []string         `json:"supported_aspect_ratios"`
	Sizes        []string         `json:"supported_sizes"`
	Durations    []int            `json:"supported_durations"`
	Frames       []string         `json:"supported_frame_images"`
	Audio        bool             `json:"generate_audio"`
	Seed         bool             `json:"seed"`
	Prices       map[string]loose `json:"pricing_skus"`
}

type videoListings struct {
	begun sync.Once
	turn  chan struct{} // guards the rest, so that concurrent calls share a fetch
	rows  []videoListing
	due   time.Time
}

func (c *Client) videoListing(ctx context.Context, id string) (*videoListing, error) {
	if id == "" {
		return nil, unnamedModel()
	}
	known := &c.videoCache
	known.begun.Do(func() { known.turn = make(chan struct{}, 1) })
	select {
	case known.turn <- struct{}{}:
		defer func() { <-known.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%s: %w", service, ctxerr.Of(ctx))
	}
	if !time.Now().Before(known.due) {
		doc, err := get[struct {
			Data []videoListing `json:"data"`
		}](ctx, c, "videos/models")
		if err == nil && len(doc.Data) == 0 {
			err = failure(model.ErrBadResponse, "it is empty")
		}
		if err != nil {
			return nil, fmt.Errorf("the list of video models: %w", err)
		}
		known.rows, known.due = doc.Data, time.Now().Add(videoListingsTTL)
	}
	var ids []string
	for i, row := range known.rows {
		if ids = append(ids, row.ID); row.ID == id || row.Slug == id {
			return &known.rows[i], nil
		}
	}
	return nil, failure(model.ErrNotFound, "%q is not a video model%s", id, suggest.Hint(id, slices.Values(ids)))
}

// followsAnyMedia matches the models that the specification says honour references to
// sound and film. The list does not tell, and the others ignore them.
var followsAnyMedia = regexp.MustCompile(`^bytedance/seedance-[2-9]`)

// capabilities takes a setting with no listed values for one that the model lacks.
func (m *videoListing) capabilities() model.Capabilities {
	sources := func() []model.Source { return []model.Source{model.SourceData, model.SourceURL, model.SourceOpener} }
	can := model.Capabilities{
		Inputs:  map[model.Modality][]model.Source{model.ModalityText: nil, model.ModalityImage: sources()},
		Outputs: []model.Modality{model.ModalityVideo}, Parameters: map[string][]string{},
	}
	if followsAnyMedia.MatchString(m.ID) {
		can.Inputs[model.ModalityAudio], can.Inputs[model.ModalityVideo] = sources(), sources()
	}
	var durations []string
	for _, seconds := range m.Durations {
		durations = append(durations, strconv.Itoa(seconds))
	}
	for name, values := range map[string][]string{
		"resolution": m.Resolutions, "aspect_ratio": m.AspectRatios, "size": m.Sizes, "duration": durations, "frame_images": m.Frames,
	} {
		if len(values) > 0 {
			can.Parameters[name] = slices.Clone(values)
		}
	}
	for name, has := range map[string]bool{"generate_audio": m.Audio, "seed": m.Seed} {
		if has {
			can.Parameters[name] = nil
		}
	}
	return can
}

func (c *Client) videoLimits(req model.VideoRequest) limits {
	return limits{
		declared: model.Bound{Cost: req.MaxCost},
		tokens:   func(context.Context) (int, error) { return 0, nil },
		cost: func(ctx context.Context) (decimal.Decimal, error) {
			m, err := c.videoListing(ctx, req.Model)
			if err != nil {
				return decimal.Zero, err
			}
			return m.most(req)
		},
	}
}

// bySecond matches the names of prices for a second of output, with their resolution.
var bySecond = regexp.MustCompile(`^(?:(?:(?:text|image)_to_video_)?duration_seconds|per-video-second|cents_per_video_output_second|cents_per_second_output)` +
	`(?:_with(?:out)?_audio)?(?:[_-](\d+[pk]))?$`)

// most returns the dearest price that can apply. The names of prices are not specified, so
// one that is not known leaves the whole without a bound.
func (m *videoListing) most(req model.VideoRequest) (cost decimal.Decimal, err error) {
	needs := req.Needs()
	switch {
	case len(req.ProviderOptions) > 0:
		return cost, errOptionsUnpriced
	case needs.Inputs[model.ModalityAudio] != nil || needs.Inputs[model.ModalityVideo] != nil:
		return cost, errors.New("the list of video models has no price for sound or film as a reference")
	}
	seconds := int(req.Duration / time.Second)
	if seconds == 0 {
		seconds = slices.Max(append([]int{0}, m.Durations...))
	}
	output := map[string]decimal.Decimal{} // by resolution
	for name, text := range m.Prices {
		price, err := money.ParseDecimal(string(text))
		if err != nil || price.Sign() < 0 {
			return cost, fmt.Errorf("the price %.80q of %q is not an amount", name, req.Model)
		}
		if strings.HasPrefix(name, "cents_") {
			price = price.Shift(-2)
		}
		switch variant := bySecond.FindStringSubmatch(strings.ToLower(name)); {
		case variant != nil && seconds == 0:
			return cost, fmt.Errorf("%q is billed by the second, and the request has no Duration", req.Model)
		case variant != nil:
			output[variant[1]] = decimal.Max(output[variant[1]], costOf(price, seconds))
		case name == "cents_per_image_input":
			cost = cost.Add(costOf(price, len(req.References)+len(needs.Parameters["frame_images"])))
		default:
			return cost, fmt.Errorf("%q has the price %.80q, whose unit is not known before the job ends", req.Model, name)
		}
	}
	if len(output) == 0 {
		return cost, fmt.Errorf("the list of video models has no price for %q", req.Model)
	}
	most, listed := output[strings.ToLower(req.Resolution)]
	for resolution, price := range output {
		if resolution == "" || req.Resolution == "" || !listed {
			most = decimal.Max(most, price)
		}
	}
	return cost.Add(most), nil
}
