package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// Find returns the models of c that meet q, cheapest first. Models of equal
// cost are in the order of their ids, whatever order c has them in. If none
// meets q, the list is empty and there is no error.
func Find(ctx context.Context, c Catalog, q Query) ([]Model, error) {
	found, err := search(ctx, c, &q)
	if err != nil {
		return nil, err
	}
	// With one exponent, the sort's many comparisons need no rescaling.
	var places int32
	for _, o := range found.offers {
		places = max(places, -o.cost.Exponent())
	}
	for i, o := range found.offers {
		found.offers[i].cost = o.cost.Round(places)
	}
	slices.SortFunc(found.offers, offer.compare)

	models := make([]Model, 0, len(found.offers))
	for _, o := range found.offers {
		models = append(models, o.model.clone())
	}
	if q.IncludeUnpriced {
		slices.SortFunc(found.unpriced, func(a, b *Model) int { return cmp.Compare(a.ID, b.ID) })
		for _, m := range found.unpriced {
			models = append(models, m.clone())
		}
	}
	return models, nil
}

// Cheapest returns the model of c that meets q at the least known cost, or an
// error that wraps [ErrNotFound].
func Cheapest(ctx context.Context, c Catalog, q Query) (Model, error) {
	found, err := search(ctx, c, &q)
	switch {
	case err != nil:
		return Model{}, err
	case len(found.offers) > 0:
		return slices.MinFunc(found.offers, offer.compare).model.clone(), nil
	case found.freeLeftOut:
		return Model{}, fmt.Errorf("%w: no paid model meets the query; set Query.IncludeFree to admit free ones", ErrNotFound)
	case len(found.unpriced) > 0:
		return Model{}, fmt.Errorf("%w: no model that meets the query has a known price; Find lists them with Query.IncludeUnpriced", ErrNotFound)
	}
	return Model{}, fmt.Errorf("%w: none meets the query", ErrNotFound)
}

// offer is a model and the exact cost of the query's call.
type offer struct {
	model *Model
	cost  decimal.Decimal
}

func (o offer) compare(other offer) int {
	return cmp.Or(o.cost.Cmp(other.cost), cmp.Compare(o.model.ID, other.model.ID))
}

// findings point into the catalog's own memory: clone what is handed out.
type findings struct {
	offers      []offer
	unpriced    []*Model
	freeLeftOut bool
}

func search(ctx context.Context, c Catalog, q *Query) (findings, error) {
	promptTokens, completionTokens := q.call()
	if promptTokens < 0 || completionTokens < 0 {
		return findings{}, fmt.Errorf("query has %d PromptTokens and %d CompletionTokens: neither may be negative",
			promptTokens, completionTokens)
	}
	models, err := view(ctx, c)
	if err != nil {
		return findings{}, err
	}
	var found findings
	now := time.Now()
	for i := range models {
		switch m := &models[i]; {
		case !q.matches(m, now):
		case !m.Priced():
			found.unpriced = append(found.unpriced, m)
		case !q.IncludeFree && m.Free():
			found.freeLeftOut = true
		default:
			found.offers = append(found.offers, offer{m, m.Pricing.at(promptTokens).cost(promptTokens, completionTokens)})
		}
	}
	return found, nil
}

// view lists c for reading only, which spares this package's catalogs a copy.
// It asks for concrete types because a method would be inherited by a wrapper
// that embeds one, and would go round the wrapper's own List.
func view(ctx context.Context, c Catalog) ([]Model, error) {
	switch c := c.(type) {
	case static:
		return c.index.models, nil
	case *Cache:
		x, err := c.models.get(ctx)
		if err != nil {
			return nil, err
		}
		return x.models, nil
	}
	return c.List(ctx)
}
