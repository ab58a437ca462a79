package journal

import (
	"context"

	"github.com/agentmesh/agentmesh/internal/money"
)

type costCapKey struct{}

// WithCostCap narrows the stored budget of a run that is resumed with ctx. Unlike a budget
// of the resumer's own, it counts what the run has spent before.
func WithCostCap(ctx context.Context, most money.USD) context.Context {
	return context.WithValue(ctx, costCapKey{}, most)
}

// CostCap returns that of [WithCostCap], or an amount that is not set.
func CostCap(ctx context.Context) money.USD {
	most, _ := ctx.Value(costCapKey{}).(money.USD)
	return most
}
