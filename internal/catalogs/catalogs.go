// Package catalogs finds the catalog that goes with a chat.
package catalogs

import (
	"context"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// Of returns the catalog of chat's models: its own, that of the chat which
// its Unwrap method returns, or else the one in ctx, or nil.
func Of(ctx context.Context, chat model.Chat) catalog.Catalog {
	switch c := chat.(type) {
	case interface{ Catalog() *catalog.Cache }:
		return c.Catalog()
	case catalog.Catalog:
		return c
	case interface{ Unwrap() model.Chat }:
		return Of(ctx, c.Unwrap())
	}
	return catalog.FromContext(ctx)
}
