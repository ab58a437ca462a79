package openrouter

import (
	"cmp"
	"context"
	"net/url"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// generationLookups waits about 15 seconds for a record, at the default delays.
const generationLookups = 6

// Generation is the service's record of one call.
type Generation struct {
	ID, Model, Provider string
	// Usage is what was billed, the provider's own bill under BYOK included.
	Usage model.Usage
	// Cancelled reports whether the caller hung up before the end.
	Cancelled bool
}

// Generation looks up what a call cost, by [model.Outcome.ID] or
// [model.Error.GenerationID]. It is the way to learn the cost of a stream that
// was cut or cancelled. The record lags behind the call, so Generation asks
// several times before it returns [model.ErrNotFound].
func (c *Client) Generation(ctx context.Context, id string) (Generation, error) {
	if id == "" {
		return Generation{}, failure(model.ErrInvalidRequest, "the generation id is empty")
	}
	policy := c.cfg.Retry.start()
	policy.lookups = generationLookups - 1
	doc, err := getUntil[struct {
		Data *struct {
			Model      string `json:"model"`
			Provider   string `json:"provider_name"`
			Cancelled  bool   `json:"cancelled"`
			Cost       loose  `json:"total_cost"`
			Upstream   loose  `json:"upstream_inference_cost"`
			BYOK       bool   `json:"is_byok"`
			Prompt     int    `json:"native_tokens_prompt"`
			Completion int    `json:"native_tokens_completion"`
			Cached     int    `json:"native_tokens_cached"`
			Reasoning  int    `json:"native_tokens_reasoning"`
		} `json:"data"`
	}](ctx, c, "generation?id="+url.QueryEscape(id), policy)
	if err != nil {
		return Generation{}, err
	}
	g := doc.Data
	if g == nil {
		return Generation{}, failure(model.ErrBadResponse, "the response holds no generation")
	}
	u := wireUsage{PromptTokens: g.Prompt, CompletionTokens: g.Completion, Cost: g.Cost, BYOK: g.BYOK}
	u.PromptDetails.Cached, u.CompletionDetails.Reasoning, u.CostDetails.Upstream = g.Cached, g.Reasoning, g.Upstream
	return Generation{ID: id, Model: g.Model, Provider: g.Provider, Usage: u.typed(), Cancelled: g.Cancelled}, nil
}

// priceList tells a budget what a call may cost, and later what it did cost.
type priceList struct {
	catalog.Catalog
	client *Client
}

func (p priceList) Billed(ctx context.Context, generationID string) (model.Usage, error) {
	g, err := p.client.Generation(ctx, generationID)
	return g.Usage, err
}

// Key is the state of the API key. It says nothing of the account's balance.
type Key struct {
	// Limit and Remaining are not set if the key has no limit.
	Limit, Remaining model.USD
	// Reset is how often the limit starts anew, such as "monthly".
	Reset string
	// Used is what the key has taken from OpenRouter credit in all, and
	// UsedBYOK what it has spent through your own provider keys.
	Used, UsedBYOK model.USD
	FreeTier       bool
}

// Key looks up the key's limit and what is left of it.
func (c *Client) Key(ctx context.Context) (Key, error) {
	doc, err := get[struct {
		Data *struct {
			Limit     loose  `json:"limit"`
			Remaining loose  `json:"limit_remaining"`
			Reset     string `json:"limit_reset"`
			Used      loose  `json:"usage"`
			UsedBYOK  loose  `json:"byok_usage"`
			FreeTier  bool   `json:"is_free_tier"`
		} `json:"data"`
	}](ctx, c, "key")
	if err != nil {
		return Key{}, err
	}
	k := doc.Data
	if k == nil {
		return Key{}, failure(model.ErrBadResponse, "the response holds no key")
	}
	amount := func(text loose) model.USD {
		if text == "" {
			return model.USD{}
		}
		usd, bad := model.ParseUSD(string(text))
		err = cmp.Or(err, bad)
		return usd
	}
	key := Key{amount(k.Limit), amount(k.Remaining), k.Reset, amount(k.Used), amount(k.UsedBYOK), k.FreeTier}
	if err != nil {
		return Key{}, c.redact(failure(model.ErrBadResponse, "the key's record: %v", err))
	}
	return key, nil
}
