package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

const (
	imageOffersTTL = 5 * time.Minute
	// widestListed is the widest range of numbers whose values are spelled out.
	widestListed = 100
)

// imageOffer is one provider's offer of an image model.
type imageOffer struct {
	Slug       string `json:"provider_slug"`
	Tag        string `json:"provider_tag"`
	Parameters map[string]struct {
		Type   string       `json:"type"`
		Values []string     `json:"values"`
		Min    catalogCount `json:"min"`
		Max    catalogCount `json:"max"`
	} `json:"supported_parameters"`
	Passthrough []string `json:"allowed_passthrough_parameters"`
	Pricing     []struct {
		Billable string `json:"billable"`
		Unit     string `json:"unit"`
		Cost     loose  `json:"cost_usd"`
	} `json:"pricing"`
}

// imageOfferCache has the offers of each model that has some.
type imageOfferCache struct{ byModel sync.Map }

type cachedImageOffers struct {
	turn   chan struct{} // guards the rest, so that concurrent calls share a fetch
	offers []imageOffer
	due    time.Time
}

func (c *Client) imageOffers(ctx context.Context, id string) ([]imageOffer, error) {
	if id == "" {
		return nil, unnamedModel()
	}
	author, slug, _ := strings.Cut(id, "/")
	if strings.Trim(author, ".") == "" || strings.Trim(slug, ".") == "" {
		return nil, failure(model.ErrInvalidRequest, `the model %q is not named as "author/slug"`, id)
	}
	entry, _ := c.imageCache.byModel.LoadOrStore(id, &cachedImageOffers{turn: make(chan struct{}, 1)})
	known := entry.(*cachedImageOffers)
	select {
	case known.turn <- struct{}{}:
		defer func() { <-known.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%s: %w", service, ctxerr.Of(ctx))
	}
	if time.Now().Before(known.due) {
		return known.offers, nil
	}
	doc, err := get[struct {
		Endpoints []imageOffer `json:"endpoints"`
	}](ctx, c, "images/models/"+url.PathEscape(author)+"/"+url.PathEscape(slug)+"/endpoints")
	if err == nil && len(doc.Endpoints) == 0 {
		err = failure(model.ErrNotFound, "no provider offers it")
	}
	switch {
	case err == nil:
		known.offers, known.due = doc.Endpoints, time.Now().Add(imageOffersTTL)
	case known.offers == nil || ctx.Err() != nil:
		c.imageCache.byModel.CompareAndDelete(id, known)
		return nil, fmt.Errorf("looking up the image model %q: %w", id, err)
	default: // as the catalog does, go on with what is stale
		known.due = time.Now().Add(time.Minute)
	}
	return known.offers, nil
}

func (o *imageOffer) name() string { return cmp.Or(o.Tag, o.Slug) }

func (o *imageOffer) capabilities(readsImages bool) model.Capabilities {
	can := model.Capabilities{
		Inputs:  map[model.Modality][]model.Source{model.ModalityText: nil},
		Outputs: []model.Modality{model.ModalityImage},
		// The service fits a size in pixels to the provider itself.
		Parameters: map[string][]string{"size": nil},
	}
	for name, p := range o.Parameters {
		can.Parameters[name] = slices.Clone(p.Values)
		if p.Type == "range" && p.Max.int()-p.Min.int() <= widestListed {
			for value := p.Min.int(); value <= p.Max.int(); value++ {
				can.Parameters[name] = append(can.Parameters[name], strconv.Itoa(value))
			}
		}
	}
	if p, listed := o.Parameters["input_references"]; listed {
		readsImages = p.Type != "range" || p.Max > 0
	}
	if readsImages {
		can.Inputs[model.ModalityImage] = []model.Source{model.SourceData, model.SourceURL, model.SourceOpener}
	}
	return can
}

// readsImages asks the catalog, if some offer does not say.
func (c *Client) readsImages(ctx context.Context, id string, offers []imageOffer) (bool, error) {
	if !slices.ContainsFunc(offers, func(o imageOffer) bool { _, says := o.Parameters["input_references"]; return !says }) {
		return false, nil
	}
	m, err := c.prices.Get(ctx, id)
	if errors.Is(err, catalog.ErrNotFound) {
		return false, nil
	}
	return m.Accepts(model.ModalityImage), err
}

// imageCapabilities returns all that any provider can do.
func (c *Client) imageCapabilities(ctx context.Context, id string) (all model.Capabilities, err error) {
	offers, err := c.imageOffers(ctx, id)
	if err != nil {
		return all, err
	}
	reads, err := c.readsImages(ctx, id, offers)
	all = offers[0].capabilities(reads)
	for _, o := range offers[1:] {
		can := o.capabilities(reads)
		maps.Copy(all.Inputs, can.Inputs)
		for name, values := range can.Parameters {
			known, listed := all.Parameters[name]
			if values == nil || listed && known == nil {
				all.Parameters[name] = nil
				continue
			}
			all.Parameters[name] = append(known, slices.DeleteFunc(values, func(v string) bool { return slices.Contains(known, v) })...)
		}
	}
	return all, err
}

// admittedOffers returns those of a model that the routing of req allows, or at least all of those.
func (c *Client) admittedOffers(ctx context.Context, req *model.ImageRequest) ([]imageOffer, error) {
	offers, err := c.imageOffers(ctx, req.Model)
	route := c.cfg.Routing.Merge(req.Routing)
	offers = slices.DeleteFunc(slices.Clone(offers), func(o imageOffer) bool { return route.Only(o.name()).Validate() != nil })
	if err == nil && len(offers) == 0 {
		err = failure(model.ErrNotFound, "no provider of %q is among those that Only allows", req.Model)
	}
	return offers, err
}

// routeImages returns the routing of req, narrowed to the providers that can honour it.
func (c *Client) routeImages(ctx context.Context, req *model.ImageRequest) (route routing.Preferences, err error) {
	needs := req.Needs()
	if len(needs.Parameters)+len(req.References)+len(req.ProviderOptions) == 0 {
		return req.Routing, nil
	}
	offers, err := c.admittedOffers(ctx, req)
	var reads bool
	if err == nil && len(req.References) > 0 {
		reads, err = c.readsImages(ctx, req.Model, offers)
	}
	if err != nil {
		return route, err
	}
	var able []string
	for _, o := range offers {
		if lack := cmp.Or(o.capabilities(reads).Meet(needs), o.takes(req)); lack == nil {
			able = append(able, o.name())
		} else if err == nil {
			err = lack
		}
	}
	switch len(able) {
	case 0:
		return route, err
	case len(offers):
		return req.Routing, nil
	}
	return req.Routing.Only(able...), nil
}

// takes checks what model.Needs cannot express.
func (o *imageOffer) takes(req *model.ImageRequest) error {
	if p := o.Parameters["input_references"]; p.Type == "range" && len(req.References) > p.Max.int() {
		return failure(model.ErrUnsupported, "the model %q takes at most %d References", req.Model, p.Max.int())
	}
	for _, key := range slices.Sorted(maps.Keys(req.ProviderOptions[o.Slug])) {
		if !slices.Contains(o.Passthrough, key) {
			return failure(model.ErrUnsupported, "the provider %q takes no option %q for the model %q, only %q", o.Slug, key, req.Model, o.Passthrough)
		}
	}
	return nil
}
