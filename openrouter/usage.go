package openrouter

import (
	"cmp"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

var free = money.Zero()

type wireUsage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
	PromptDetails    struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`

	Cost        loose `json:"cost"`
	BYOK        bool  `json:"is_byok"`
	CostDetails struct {
		Upstream loose `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

// typed returns the usage of one call. A nil u is a call that reported none.
func (u *wireUsage) typed() model.Usage {
	if u == nil {
		return model.Usage{ModelCalls: 1, UnpricedCalls: 1}
	}
	usage := model.Usage{
		ModelCalls:       1,
		PromptTokens:     u.PromptTokens,
		CompletionTokens: u.CompletionTokens,
		TotalTokens:      cmp.Or(u.TotalTokens, u.PromptTokens+u.CompletionTokens),
		CachedTokens:     u.PromptDetails.Cached,
		CacheWriteTokens: u.PromptDetails.CacheWrite,
		ReasoningTokens:  u.CompletionDetails.Reasoning,
	}
	// With the user's own provider key, cost is only OpenRouter's fee and the
	// provider bills the rest. Without one, the upstream figure is part of cost.
	amounts := []loose{u.Cost}
	if u.BYOK {
		amounts = append(amounts, u.CostDetails.Upstream)
	}
	var known bool
	if usage.Cost, known = sum(amounts); !known {
		usage.UnpricedCalls = 1
	}
	return usage
}

// sum adds the amounts that are there, and reports whether all were.
func sum(amounts []loose) (total model.USD, known bool) {
	var exact decimal.Decimal
	found := 0
	for _, amount := range amounts {
		d, err := money.ParseDecimal(string(amount))
		if err != nil || d.Sign() < 0 {
			continue
		}
		if found++; found > 1 {
			d = d.Add(exact)
		}
		exact = d
	}
	if found == 0 {
		return total, false
	}
	total, err := money.Nearest(exact)
	return total, err == nil && found == len(amounts)
}
