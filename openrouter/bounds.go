package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

const (
	// ceilingFactor is the price ceiling as a multiple of the list price, as for a chat.
	ceilingFactor = 2
	// inputOverhead is for the markup and the instruction that a provider puts around an input.
	inputOverhead = 128
)

var errOptionsUnpriced = errors.New("what ProviderOptions do to the bill is unknown")

// limits is how a request is bounded: by the catalog where that can, and else by what
// its caller declares.
type limits struct {
	declared model.Bound
	tokens   func(context.Context) (int, error)
	cost     func(context.Context) (decimal.Decimal, error)
}

func (l limits) bound(ctx context.Context, capped model.Caps) (model.Bound, error) {
	most := l.declared
	if capped.Cost {
		exact, err := l.cost(ctx)
		if err == nil {
			if most.Cost, err = money.Ceil(exact); err != nil {
				return most, err
			}
		} else if !most.Cost.IsSet() {
			return most, fmt.Errorf("%w; set MaxCost on the request to the most that it can cost", err)
		}
	}
	if capped.Tokens {
		if tokens, err := l.tokens(ctx); err == nil {
			most.Tokens = tokens
		} else if most.Tokens == 0 {
			return most, fmt.Errorf("%w; set MaxTokens on the request to the most that it can take", err)
		}
	}
	return most, nil
}

// mostTokensIn is a token for each byte. JSON makes three of a byte that is not UTF-8.
func mostTokensIn(text string) int {
	if utf8.ValidString(text) {
		return len(text)
	}
	return len(string([]rune(text)))
}

// pricedListing returns a model whose listing tells what it costs.
func (c *Client) pricedListing(ctx context.Context, id string) (catalog.Model, error) {
	m, err := c.prices.Get(ctx, id)
	switch {
	case err != nil:
		return m, fmt.Errorf("the price of %q is not to be had: %w", id, err)
	case !m.Priced():
		return m, fmt.Errorf("the catalog has no fixed price for %q", id)
	}
	return m, nil
}

// dearest returns the highest of prices, of which one that is not listed is no charge.
func dearest(prices ...catalog.Price) (most decimal.Decimal, err error) {
	for _, p := range prices {
		if p.Variable() {
			return most, errors.New("one of the model's prices is variable")
		}
		if p.Known() {
			most = decimal.Max(most, decimal.RequireFromString(p.String()))
		}
	}
	return most, nil
}

func costOf(price decimal.Decimal, units int) decimal.Decimal {
	return price.Mul(decimal.NewFromInt(int64(units)))
}

// intake is the input of an operation that is billed for what it reads, at an endpoint
// that takes a price ceiling.
type intake struct {
	text int // the most tokens of the inputs that are all text
	// mixed counts the other inputs, each of which may fill the context.
	mixed, images int
	// unlisted names a kind of input for which the catalog has no price.
	unlisted string
}

func (in intake) tokens(ctx context.Context, c *Client, id string) (int, error) {
	if in.mixed == 0 {
		return in.text, nil
	}
	m, err := c.prices.Get(ctx, id)
	if err == nil && m.ContextLength == 0 {
		err = fmt.Errorf("the request has media, and the context length of %q is unknown", id)
	}
	return in.text + in.mixed*m.ContextLength, err
}

// limits puts the ceiling that the cost depends on into route.
func (in intake) limits(c *Client, id string, route *routing.Preferences, declared model.Bound) limits {
	own := *route
	l := limits{declared: declared, tokens: func(ctx context.Context) (int, error) { return in.tokens(ctx, c, id) }}
	l.cost = func(ctx context.Context) (cost decimal.Decimal, err error) {
		m, err := c.pricedListing(ctx, id)
		if err != nil {
			return cost, err
		}
		tokens, err := l.tokens(ctx)
		if err != nil {
			return cost, err
		}
		cost, ceiling, err := in.price(m, tokens, own.MaxPrice())
		if err == nil {
			*route = own.WithMaxPrice(ceiling)
		}
		return cost, err
	}
	return l
}

func (in intake) price(m catalog.Model, tokens int, own routing.Price) (cost decimal.Decimal, ceiling routing.Price, err error) {
	list, worst := m.Pricing, m.Pricing.Worst()
	switch {
	case m.Free():
		own = routing.Price{} // meant for other models, it must not make this call a paid one
	case in.unlisted != "":
		return cost, ceiling, fmt.Errorf("the catalog has no price for %s as input", in.unlisted)
	case list.Prompt == catalog.MustPrice("0"):
		return cost, ceiling, fmt.Errorf("%q is not billed by the token", m.ID)
	}
	// charge adds what units can cost under a ceiling, which is for 10^scale of them. The
	// service holds the list price to it, and a tier or a kind of token multiplies that.
	charge := func(units int, own model.USD, scale int32, listed catalog.Price, others ...catalog.Price) model.USD {
		base, _ := dearest(listed)
		top, variable := dearest(append(others, listed)...)
		var overflow error
		if !own.IsSet() {
			own, overflow = money.Ceil(costOf(base, ceilingFactor).Shift(scale))
		}
		each := money.Decimal(own).Shift(-scale)
		if base.IsZero() {
			each = decimal.Max(each, costOf(top, ceilingFactor))
		} else if top.GreaterThan(base) {
			each = each.Mul(top.Div(base).RoundUp(9))
		}
		cost, err = cost.Add(costOf(each, units)), cmp.Or(err, variable, overflow)
		return own
	}
	const million = 6
	byToken := []catalog.Price{worst.Prompt}
	if in.mixed > 0 {
		byToken = append(byToken, worst.Audio, worst.ImageToken)
	}
	ceiling.Prompt = charge(tokens, own.Prompt, million, list.Prompt, byToken...)
	ceiling.Request = charge(1, own.Request, 0, list.Request, worst.Request)
	if in.images > 0 {
		ceiling.Image = charge(in.images, own.Image, 0, list.Image, worst.Image)
	}
	return cost, ceiling, err
}
