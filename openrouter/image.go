package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agentmesh/agentmesh/model"
)

const (
	maxImages     = 10
	maxReferences = 16
)

// ImageMaker returns the client for pictures, which is also [model.Capable] and
// [model.Streaming]. Providers change a setting that they lack without saying so. Each
// request with settings or references is therefore checked against what they list, and is
// sent only to those that can honour it. The service takes no Mask.
func (c *Client) ImageMaker() model.ImageMaker {
	return piecemeal[model.ImageRequest, model.Images]{immediate[model.ImageRequest, model.Images]{
		endpoint[model.ImageRequest, model.Images]{
			Client: c, name: "image", prepare: c.prepareImages,
			receipt: func(r *model.Images) *model.Receipt { return &r.Receipt },
		},
		c.imageCapabilities,
	}}
}

type imageRequest struct {
	Model       string     `json:"model"`
	Prompt      string     `json:"prompt"`
	Count       int        `json:"n,omitempty"`
	AspectRatio string     `json:"aspect_ratio,omitempty"`
	Resolution  string     `json:"resolution,omitempty"`
	Size        string     `json:"size,omitempty"`
	Quality     string     `json:"quality,omitempty"`
	Format      string     `json:"output_format,omitempty"`
	Background  string     `json:"background,omitempty"`
	Compression *int       `json:"output_compression,omitempty"`
	Seed        *int       `json:"seed,omitempty"`
	References  []wirePart `json:"input_references,omitempty"`
	Provider    steering   `json:"provider,omitempty"`
	Stream      bool       `json:"stream,omitempty"`
}

func checkImages(req *model.ImageRequest) error {
	switch {
	case req.Model == "":
		return unnamedModel()
	case req.Prompt == "":
		return errors.New("the Prompt is empty")
	case req.Mask != nil:
		return failure(model.ErrUnsupported, "the service takes no Mask; say in the Prompt which part of the reference is to change")
	case req.Count < 0 || req.Count > maxImages:
		return fmt.Errorf("the Count is %d; the service makes 1 to %d pictures", req.Count, maxImages)
	case len(req.References) > maxReferences:
		return fmt.Errorf("%d References are more than the %d that the service takes", len(req.References), maxReferences)
	case req.Compression != nil && (*req.Compression < 0 || *req.Compression > 100):
		return fmt.Errorf("the Compression is %d; it must be from 0 to 100", *req.Compression)
	case req.Compression != nil && req.Format != "jpeg" && req.Format != "webp":
		return errors.New(`a Compression needs the Format "jpeg" or "webp"`)
	case req.Background == "transparent" && req.Format == "jpeg":
		return errors.New(`the Format "jpeg" cannot have a transparent Background`)
	}
	return nil
}

func (c *Client) prepareImages(ctx context.Context, req model.ImageRequest) (*order[model.Images], error) {
	err := checkImages(&req)
	if err != nil {
		return nil, invalid(err)
	}
	wire := &imageRequest{
		Model: req.Model, Prompt: req.Prompt, Count: req.Count, AspectRatio: req.AspectRatio, Resolution: req.Resolution, Size: req.Size,
		Quality: req.Quality, Format: req.Format, Background: req.Background, Compression: req.Compression, Seed: req.Seed,
	}
	var media attachments
	for i, m := range req.References {
		url, err := media.url(m)
		if err != nil {
			return nil, invalid(fmt.Errorf("the reference at index %d: %w", i, err))
		}
		wire.References = append(wire.References, wirePart{Type: "image_url", Image: &wireURL{URL: url}})
	}
	if req.Routing, err = c.routeImages(ctx, &req); err != nil {
		return nil, err
	}
	wire.Provider, err = c.steer("images", req.Routing, req.ProviderOptions, "order", "only", "ignore", "sort", "allow_fallbacks", "require_parameters")
	if err != nil {
		return nil, err
	}
	delete(wire.Provider, "require_parameters") // routeImages has seen to it
	return &order[model.Images]{model: req.Model, bound: c.imageLimits(&req).bound, exchange: func(ctx context.Context, t *trip[model.Images]) error {
		wire.Stream = t.listener != nil
		// No limit on silence, since a provider that ignores the flag says nothing until it is done.
		r, err := submit(ctx, c, t, "images", wire, media, false)
		if err != nil {
			t.free = t.free || t.sent && ctx.Err() != nil
			return err
		}
		defer r.close()
		d := &drawing{trip: t, reply: r, most: cmp.Or(req.Count, 1)}
		err = d.read(ctx)
		if d.bills > 1 && !c.lookUpBill(ctx, t.generation, &t.result.Receipt) {
			t.result.Usage.UnpricedCalls = 1 // the spec does not say whether they add up
		}
		return err
	}}, nil
}
