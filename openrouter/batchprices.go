package openrouter

import (
	"context"
	"errors"
	"slices"

	"github.com/agentmesh/agentmesh/catalog"
)

// batchPrices is the catalog for the bound of one batch, which has one model. A batch takes
// no price ceiling and may go to any provider, so the offer of each stands in the listing
// as a tier, and the bound is that of the worst.
type batchPrices struct {
	priceList
	known *catalog.Model
}

func (p *batchPrices) Get(ctx context.Context, id string) (catalog.Model, error) {
	if p.known != nil {
		return *p.known, nil
	}
	m, err := p.priceList.Get(ctx, id)
	if err != nil || p.client.cfg.Prices != nil {
		return m, err
	}
	offers, err := p.client.catalog.Endpoints(ctx, id)
	if err != nil {
		return m, err
	}
	// Where the service lists a variant for batches, it need not be the cheaper one.
	variant, err := p.client.catalog.Endpoints(ctx, m.ID+":batch")
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return m, err
	}
	for _, offer := range slices.Concat(offers, variant) {
		m.Pricing.Tiers = append(m.Pricing.Tiers, catalog.Tier{Pricing: offer.Pricing.Worst()})
	}
	p.known = &m
	return m, nil
}
