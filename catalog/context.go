package catalog

import "context"

type contextKey struct{}

// NewContext names the catalog in which budgets and routers find the models of
// a model.Chat that has none of its own.
func NewContext(ctx context.Context, c Catalog) context.Context {
	return context.WithValue(ctx, contextKey{}, c)
}

// FromContext returns the catalog of [NewContext], or nil.
func FromContext(ctx context.Context) Catalog {
	c, _ := ctx.Value(contextKey{}).(Catalog)
	return c
}
