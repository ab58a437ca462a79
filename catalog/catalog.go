// Package catalog knows what models cost and what they can do.
//
// A [Catalog] lists [Model] values and looks one up by any name that a request
// may use. The openrouter client's Catalog method returns the real one, which
// is a [Cache]. [Static] is a fixed one, for tests and private servers.
//
// [Find] and [Cheapest] answer a [Query] over any catalog:
//
//	m, err := catalog.Cheapest(ctx, c, catalog.Query{Tools: true, MinContext: 128_000})
//
// A [Price] is exact, and one that is not known is never taken for zero. It
// becomes a model.USD only when it is multiplied, and is then rounded up.
// Prices here are list prices, for choosing a model and for bounding a cost
// beforehand; what a call did cost is in its model.Usage.
package catalog

import (
	"context"
	"errors"
)

// ErrNotFound reports that no model has an id, or that none meets a query.
var ErrNotFound = errors.New("model not found")

// Catalog is a set of models. It must be safe for concurrent use, and what it
// returns is the caller's to change.
type Catalog interface {
	// List returns every model, expired and unpriced ones too.
	List(ctx context.Context) ([]Model, error)
	// Get returns the model that id names, or an error that wraps
	// [ErrNotFound].
	//
	// The catalogs of this package also take a canonical slug, and ignore a
	// routing suffix (:floor, :nitro, :exacto, :online) and a trailing
	// @preset/name. Any other suffix, such as :free, names a listing with its
	// own price, which never stands in for another.
	Get(ctx context.Context, id string) (Model, error)
}

// Static returns a catalog of copies of the given models. Of two with one id,
// the first is kept.
func Static(models ...Model) Catalog { return static{newIndex(models)} }

type static struct{ index *index }

func (s static) List(context.Context) ([]Model, error) {
	return cloneAll(s.index.models, Model.clone), nil
}

func (s static) Get(_ context.Context, id string) (Model, error) { return s.index.get(id) }
