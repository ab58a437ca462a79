package catalog

import (
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

// Pricing is a model's list prices. Every model charges for Prompt and
// Completion, so if either is unlisted its cost is unknown. Any other price is
// unlisted where there is no separate charge.
type Pricing struct {
	// Prompt, Completion and Reasoning are for one token.
	Prompt, Completion, Reasoning Price
	// CacheRead and CacheWrite are for one prompt token that is read from or
	// written to the prompt cache; CacheWrite1h if it is kept for an hour.
	CacheRead, CacheWrite, CacheWrite1h Price
	// Audio, AudioCacheRead and AudioOutput are for one token of audio.
	Audio, AudioCacheRead, AudioOutput Price
	// Image is for one image read, ImageOutput for one written, and ImageToken
	// for one token of an image.
	Image, ImageOutput, ImageToken Price
	// Request is for one call, and WebSearch for one search.
	Request, WebSearch Price

	// Discount is the fraction, from 0 to 1, that the provider takes off. No
	// method applies it, so that an estimate errs on the high side.
	Discount float64
	// Tiers replace prices under some conditions. Of those that apply, the
	// last to list a price sets it.
	Tiers []Tier
}

// Tier is a set of prices that holds when all of its conditions do.
type Tier struct {
	// AbovePromptTokens, if not zero, limits the tier to longer prompts.
	AbovePromptTokens int
	// From and Until, if they differ, limit the tier to a part of each day.
	// They count from midnight UTC; Until is exclusive, and may be the earlier.
	From, Until time.Duration
	// Pricing lists the prices that change. Its own Tiers have no effect.
	Pricing Pricing
}

func (t Tier) clone() Tier {
	t.Pricing.Tiers = cloneAll(t.Pricing.Tiers, Tier.clone)
	return t
}

// Worst returns each price at its highest over all tiers, and no tiers. A
// price that is variable in any tier is variable.
func (p Pricing) Worst() Pricing {
	tiers := p.Tiers
	p.Tiers = nil
	for i := range tiers {
		p.raise(&tiers[i].Pricing)
	}
	return p
}

// Estimate returns the list price of one call of plain text, rounded up: its
// tokens, in the tier that the prompt reaches, and the charge for a request.
// Where prices depend on the time of day, it takes the dearest. It fails with
// [ErrUnknownPrice] unless all of those are known.
//
// It is no upper bound, since caching, media and searches have their own
// prices and other providers charge more. See also [Model.Priced].
func (p Pricing) Estimate(promptTokens, completionTokens int) (model.USD, error) {
	if promptTokens < 0 || completionTokens < 0 {
		return model.USD{}, fmt.Errorf("cannot price %d prompt and %d completion tokens: a count is negative",
			promptTokens, completionTokens)
	}
	p = p.at(promptTokens)
	if !p.known() {
		return model.USD{}, fmt.Errorf("%w: prompt %s, completion %s, request %s",
			ErrUnknownPrice, p.Prompt, p.Completion, p.Request)
	}
	return money.Ceil(p.cost(promptTokens, completionTokens))
}

// at returns the prices for a prompt of the given size, and no tiers.
func (p Pricing) at(promptTokens int) Pricing {
	tiers := p.Tiers
	p.Tiers = nil
	for i := range tiers {
		switch t := &tiers[i]; {
		case t.AbovePromptTokens > 0 && promptTokens <= t.AbovePromptTokens:
		case t.From != t.Until:
			p.raise(&t.Pricing)
		default:
			p.replace(&t.Pricing)
		}
	}
	return p
}

// cost is exact, and ignores tiers. The prices must be known.
func (p Pricing) cost(promptTokens, completionTokens int) decimal.Decimal {
	sum := p.Prompt.times(promptTokens).Add(p.Completion.times(completionTokens))
	if p.Request.Known() {
		sum = sum.Add(p.Request.times(1))
	}
	return sum
}

// known reports whether a call of plain text can be priced, tiers aside.
func (p Pricing) known() bool {
	return p.Prompt.Known() && p.Completion.Known() && !p.Request.Variable()
}

// zero reports whether a call of plain text is listed at nothing, tiers aside.
func (p Pricing) zero() bool {
	return p.Prompt.text == zeroText && p.Completion.text == zeroText &&
		(!p.Request.listed() || p.Request.text == zeroText)
}

func (p *Pricing) replace(tier *Pricing) {
	own := p.prices()
	for i, price := range tier.prices() {
		if price.listed() {
			*own[i] = *price
		}
	}
}

func (p *Pricing) raise(tier *Pricing) {
	own := p.prices()
	for i, price := range tier.prices() {
		// An unlisted token price is unknown, and stays so. Others are no charge.
		noCharge := !own[i].listed() && own[i] != &p.Prompt && own[i] != &p.Completion
		if price.listed() && (noCharge || price.Cmp(*own[i]) > 0) {
			*own[i] = *price
		}
	}
}

func (p *Pricing) prices() [14]*Price {
	return [...]*Price{
		&p.Prompt, &p.Completion, &p.Reasoning, &p.CacheRead, &p.CacheWrite, &p.CacheWrite1h,
		&p.Audio, &p.AudioCacheRead, &p.AudioOutput, &p.Image, &p.ImageOutput, &p.ImageToken,
		&p.Request, &p.WebSearch,
	}
}
