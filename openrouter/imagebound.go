package openrouter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

// imageLimits takes the dearest offer, since the endpoint takes no price ceiling.
func (c *Client) imageLimits(req *model.ImageRequest) limits {
	count := cmp.Or(req.Count, 1)
	// Each picture may be a call of its own, which fills the context and the output limit.
	tokens := func(ctx context.Context) (in, out int, err error) {
		m, err := c.prices.Get(ctx, req.Model)
		if err == nil && (m.ContextLength == 0 || m.MaxOutputTokens == 0) {
			err = fmt.Errorf("the catalog does not limit the tokens of %q", req.Model)
		}
		return count * m.ContextLength, count * m.MaxOutputTokens, err
	}
	units := func(ctx context.Context, billable, unit string) (int, error) {
		switch {
		case unit == "image" && billable == "output_image":
			return count, nil
		case unit == "image" && (billable == "input_image" || billable == "input_reference"):
			return count * len(req.References), nil
		case unit == "token" && !req.MaxCost.IsSet(): // far more than a picture takes, so MaxCost goes first
			in, out, err := tokens(ctx)
			if strings.HasPrefix(billable, "output") {
				return out, err
			}
			return in, err
		}
		return 0, fmt.Errorf("%q is billed for %s by the %s", req.Model, billable, unit)
	}
	return limits{
		declared: model.Bound{Cost: req.MaxCost, Tokens: req.MaxTokens},
		tokens: func(ctx context.Context) (int, error) {
			in, out, err := tokens(ctx)
			return in + out, err
		},
		cost: func(ctx context.Context) (most decimal.Decimal, err error) {
			if len(req.ProviderOptions) > 0 && !req.MaxCost.IsSet() {
				return most, errOptionsUnpriced
			}
			offers, err := c.admittedOffers(ctx, req)
			byToken := false
			for _, o := range offers {
				cost, unknown := o.cost(req, func(billable, unit string) (int, error) {
					byToken = byToken || unit == "token"
					return units(ctx, billable, unit)
				})
				most, err = decimal.Max(most, cost), cmp.Or(err, unknown)
			}
			if byToken && err == nil {
				// Such a model is billed for its prompt too, which its offers need not list.
				m, unlisted := c.prices.Get(ctx, req.Model)
				prompt, variable := dearest(m.Pricing.Worst().Prompt)
				most, err = most.Add(costOf(prompt, count*m.ContextLength)), cmp.Or(unlisted, variable)
			}
			if len(req.ProviderOptions) > 0 {
				most = decimal.Max(most, money.Decimal(req.MaxCost))
			}
			return most, err
		},
	}
}

// cost adds up the dearest variant of each thing that is billed.
func (o *imageOffer) cost(req *model.ImageRequest, units func(billable, unit string) (int, error)) (sum decimal.Decimal, err error) {
	lines := map[[2]string]decimal.Decimal{}
	priced := false
	for _, p := range o.Pricing {
		price, err := money.ParseDecimal(string(p.Cost))
		if err != nil || price.IsNegative() {
			return sum, fmt.Errorf("a price of %q is unknown", req.Model)
		}
		priced = priced || p.Billable == "output_image"
		unused := len(req.References) == 0 && (p.Billable == "input_image" || p.Billable == "input_reference") ||
			len(req.ProviderOptions) == 0 && p.Billable == "input_font"
		if unused || price.IsZero() {
			continue
		}
		n, err := units(p.Billable, p.Unit)
		if err != nil {
			return sum, err
		}
		key := [2]string{p.Billable, p.Unit}
		lines[key] = decimal.Max(lines[key], costOf(price, n))
	}
	if !priced {
		return sum, fmt.Errorf("the provider %q lists no price for a picture of %q", o.name(), req.Model)
	}
	return decimal.Sum(sum, slices.Collect(maps.Values(lines))...), nil
}
