package openroutertest

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

// account is what the key has been charged for.
type account struct {
	serial atomic.Int64

	mu sync.Mutex
	// credits is paid to the service, and byok to the providers.
	credits, byok model.Usage
	generations   map[string]*generation
}

func (a *account) bill(g *generation) {
	a.add(model.Usage{
		PromptTokens: g.PromptTokens, CompletionTokens: g.CompletionTokens,
		TotalTokens: g.PromptTokens + g.CompletionTokens, ReasoningTokens: g.reasoningTokens, Cost: g.Cost,
	}, g.BYOK)
	a.mu.Lock()
	defer a.mu.Unlock()
	put(&a.generations, g.id, g)
}

func (a *account) add(u model.Usage, byok bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if byok {
		a.byok = a.byok.Add(u)
	} else {
		a.credits = a.credits.Add(u)
	}
}

func (a *account) spent() (credits, byok model.Usage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.credits, a.byok
}

func (a *account) total() model.Usage {
	credits, byok := a.spent()
	return credits.Add(byok)
}

func (a *account) generation(id string) *generation {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.generations[id]
}

func authenticate(r *http.Request) *apiError {
	if r.Header.Get("Authorization") != "Bearer "+apiKey {
		return refuse(http.StatusUnauthorized, "Missing or wrong API key: openroutertest takes only the one in its Config")
	}
	return nil
}

// remaining is what is left of the key's limit, to which BYOK does not count.
func (s *Server) remaining() model.USD {
	credits, _ := s.account.spent()
	left, err := s.keyLimit.Sub(credits.Cost)
	if err != nil || left.Sign() < 0 {
		return money.Zero()
	}
	return left
}

func (s *Server) describeKey(r *http.Request) (object, *apiError) {
	if err := authenticate(r); err != nil {
		return nil, err
	}
	key := withNulls(object{
		"label": "openroutertest", "creator_user_id": accountID, "include_byok_in_limit": false,
		"is_free_tier": false, "is_management_key": false, "is_provisioning_key": false,
		"rate_limit": object{"requests": -1, "interval": "10s", "note": "This field is deprecated."},
	}, "limit", "limit_remaining", "limit_reset", "expires_at")
	if s.keyLimit.IsSet() {
		key["limit"], key["limit_remaining"] = number(s.keyLimit), number(s.remaining())
	}
	credits, byok := s.account.spent()
	for _, period := range []string{"", "_daily", "_weekly", "_monthly"} {
		key["usage"+period], key["byok_usage"+period] = number(credits.Cost), number(byok.Cost)
	}
	return object{"data": key}, nil
}

func (s *Server) describeGeneration(r *http.Request) (object, *apiError) {
	if err := authenticate(r); err != nil {
		return nil, err
	}
	id := r.URL.Query().Get("id")
	g := s.account.generation(id)
	if g == nil || g.lookups.Add(1) <= int64(s.generationLag) {
		return nil, refuse(http.StatusNotFound, "Generation %s not found", id)
	}
	record := withNulls(object{
		"id": g.id, "model": g.Model, "provider_name": g.Provider, "created_at": g.created.UTC().Format(time.RFC3339),
		"api_type": "completions", "data_region": "global", "origin": "",
		"streamed": g.streamed, "cancelled": g.cancelled.Load(),
		"finish_reason": g.FinishReason, "native_finish_reason": g.FinishReason,
		"total_cost": number(g.fee()), "usage": number(g.fee()), "is_byok": g.BYOK,
		"tokens_prompt": g.PromptTokens, "tokens_completion": g.CompletionTokens,
		"native_tokens_prompt": g.PromptTokens, "native_tokens_completion": g.CompletionTokens,
		"native_tokens_reasoning": g.reasoningTokens, "native_tokens_cached": 0,
		"latency": g.Delay.Milliseconds(), "generation_time": 0,
	},
		"app_id", "cache_discount", "external_user", "http_referer", "moderation_latency",
		"native_tokens_completion_images", "num_fetches", "num_input_audio_prompt", "num_media_completion",
		"num_media_prompt", "num_search_results", "preset_id", "provider_responses", "router", "service_tier",
		"session_id", "upstream_id", "upstream_inference_cost", "user_agent", "web_search_engine", "workspace_id")
	if g.BYOK {
		record["upstream_inference_cost"] = number(g.Cost)
	}
	if g.session != "" {
		record["session_id"] = g.session
	}
	return object{"data": record}, nil
}
