package openroutertest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/model"
)

// Model is an entry of the server's catalog. Only ID is required.
type Model struct {
	// ID is "author/slug".
	ID string
	// CanonicalSlug is the model's dated name. It defaults to ID.
	CanonicalSlug string
	// PromptPrice and CompletionPrice are for a million tokens.
	PromptPrice, CompletionPrice model.USD
	// ContextLength defaults to 128,000 tokens, and MaxOutputTokens to ContextLength.
	ContextLength, MaxOutputTokens int
	// Inputs are what the model takes beside text, such as "image" and "file".
	Inputs []model.Modality
	// Outputs are what it makes, such as "embeddings" or "image". The default is text.
	Outputs []model.Modality
	// Providers are display names, such as "Amazon Bedrock". The first that a
	// request admits serves it. They default to "Alpha" and "Beta".
	Providers []string
	// NoTools makes the model refuse a request that has tools.
	NoTools bool
	// Router lists the price as "-1", and hands each request to the first
	// model of the catalog that can serve it.
	Router bool
	// Expires is when the model stops answering. It stays in the list.
	Expires time.Time
}

// Models returns the built-in catalog. Its prices and limits are illustrative,
// and the models by "example" do not exist.
func Models() []Model {
	usd := model.MustUSD
	return slices.Concat([]Model{{
		ID: "openai/gpt-5-mini", CanonicalSlug: "openai/gpt-5-mini-2025-08-07",
		PromptPrice: usd("0.25"), CompletionPrice: usd("2"), ContextLength: 400_000, MaxOutputTokens: 128_000,
		Inputs: []model.Modality{"image", "file"}, Providers: []string{"OpenAI", "Azure"},
	}, {
		ID: "anthropic/claude-sonnet-4.6", CanonicalSlug: "anthropic/claude-4.6-sonnet-20260217",
		PromptPrice: usd("3"), CompletionPrice: usd("15"), ContextLength: 1_000_000, MaxOutputTokens: 128_000,
		Inputs: []model.Modality{"image", "file"}, Providers: []string{"Anthropic", "Amazon Bedrock", "Google"},
	}, {
		ID: "example/small", PromptPrice: usd("0.05"), CompletionPrice: usd("0.1"), ContextLength: 16_384, MaxOutputTokens: 4096,
	}, {
		ID: "example/no-tools", PromptPrice: usd("0.02"), CompletionPrice: usd("0.04"), NoTools: true,
	}, {
		ID: "example/expired", PromptPrice: usd("0.01"), CompletionPrice: usd("0.02"),
		Expires: time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC),
	}, {
		ID: "openrouter/auto", Router: true, ContextLength: 2_000_000, Inputs: []model.Modality{"image", "audio", "video", "file"},
	}, {
		ID: "example/omni", PromptPrice: usd("5"), CompletionPrice: usd("30"), ContextLength: 64_000,
		Inputs: []model.Modality{"image", "audio", "video", "file"}, Outputs: []model.Modality{"text", "image", "audio"},
	}}, operationModels(), jobModels())
}

func checkModels(models []Model) error {
	if len(models) == 0 {
		return errors.New("WithModels needs at least one model")
	}
	seen := map[string]bool{}
	for _, m := range models {
		switch {
		case strings.Count(m.ID, "/") != 1:
			return fmt.Errorf(`the model id %q is not of the form "author/slug"`, m.ID)
		case seen[m.ID]:
			return fmt.Errorf("the model %q is in the catalog twice", m.ID)
		case m.PromptPrice.Sign() < 0 || m.CompletionPrice.Sign() < 0:
			return fmt.Errorf("the model %q has a negative price; for a variable one, set Router", m.ID)
		}
		seen[m.ID] = true
	}
	return nil
}

func (m Model) contextLength() int { return cmp.Or(m.ContextLength, 128_000) }
func (m Model) maxOutput() int     { return cmp.Or(m.MaxOutputTokens, m.contextLength()) }

func (m Model) outputs() []model.Modality {
	if len(m.Outputs) == 0 {
		return []model.Modality{"text"}
	}
	return m.Outputs
}

func (m Model) providers() []string {
	if len(m.Providers) == 0 {
		return []string{"Alpha", "Beta"}
	}
	return m.Providers
}

func perToken(perMillion model.USD) decimal.Decimal { return money.Decimal(perMillion).Shift(-6) }

// find resolves an id or a canonical slug, with or without routing suffixes.
// Any other suffix, such as ":free", names a listing of its own.
func (s *Server) find(id string) (Model, bool) {
	if i := slices.IndexFunc(s.models, func(m Model) bool { return id == m.ID }); i >= 0 {
		return s.models[i], true
	}
	if i := slices.IndexFunc(s.models, func(m Model) bool { return id != "" && id == m.CanonicalSlug }); i >= 0 {
		return s.models[i], true
	}
	for _, suffix := range []string{":floor", ":nitro", ":exacto", ":online"} {
		if base, ok := strings.CutSuffix(id, suffix); ok {
			return s.find(base)
		}
	}
	return Model{}, false
}

func (s *Server) hint(unknown string) string {
	ids := make([]string, len(s.models))
	for i, m := range s.models {
		ids[i] = m.ID
	}
	return cmp.Or(suggest.Hint(unknown, slices.Values(ids)), "; add it with openroutertest.WithModels")
}

func (s *Server) listModels(*http.Request) (object, *apiError) {
	rows := make([]object, len(s.models))
	for i, m := range s.models {
		var expires any
		if !m.Expires.IsZero() {
			expires = m.Expires.Format(time.DateOnly)
		}
		rows[i] = withNulls(object{
			"id": m.ID, "canonical_slug": cmp.Or(m.CanonicalSlug, m.ID), "name": m.ID,
			"description": description, "created": listedAt, "expiration_date": expires,
			"context_length": m.contextLength(), "architecture": m.architecture(),
			"pricing": m.pricing(), "supported_parameters": m.parameters(),
			"top_provider": object{
				"context_length": m.contextLength(), "max_completion_tokens": m.maxOutput(), "is_moderated": false,
			},
			"links": object{"details": basePath + "/models/" + m.ID + "/endpoints"},
		}, "default_parameters", "per_request_limits", "supported_voices")
	}
	return object{"data": rows, "total_count": len(rows), "links": object{"next": nil}}, nil
}

func (s *Server) listEndpoints(r *http.Request) (object, *apiError) {
	id := r.PathValue("author") + "/" + r.PathValue("slug")
	m, ok := s.find(id)
	if !ok {
		return nil, refuse(http.StatusNotFound, "Model %s not found%s", id, s.hint(id))
	}
	endpoints := []object{}
	for _, provider := range m.providers() {
		if m.Router {
			break
		}
		endpoints = append(endpoints, withNulls(object{
			"name": provider + " | " + m.ID, "model_id": m.ID, "model_name": m.ID,
			"provider_name": provider, "tag": slug(provider), "quantization": "unknown",
			"context_length": m.contextLength(), "max_completion_tokens": m.maxOutput(),
			"pricing": m.pricing(), "supported_parameters": m.parameters(), "supports_implicit_caching": false,
			"status": 0, "uptime_last_5m": 100, "uptime_last_30m": 100, "uptime_last_1d": 100,
			"latency_last_30m":    object{"p50": 400, "p75": 600, "p90": 900, "p99": 2000},
			"throughput_last_30m": object{"p50": 80, "p75": 100, "p90": 120, "p99": 150},
		}, "max_prompt_tokens"))
	}
	return object{"data": object{
		"id": m.ID, "name": m.ID, "description": description, "created": listedAt,
		"architecture": m.architecture(), "endpoints": endpoints,
	}}, nil
}

const (
	description = "An entry of the openroutertest catalog. Its prices and limits are illustrative."
	listedAt    = 1_700_000_000
)

func (m Model) pricing() object {
	if m.Router {
		return object{"prompt": "-1", "completion": "-1"}
	}
	return object{"prompt": perToken(m.PromptPrice).String(), "completion": perToken(m.CompletionPrice).String()}
}

func (m Model) architecture() object {
	inputs := append([]model.Modality{"text"}, m.Inputs...)
	tokenizer := "Other"
	if m.Router {
		tokenizer = "Router"
	}
	return object{
		"input_modalities": inputs, "output_modalities": m.outputs(),
		"modality": joinKinds(inputs) + "->" + joinKinds(m.outputs()), "tokenizer": tokenizer, "instruct_type": nil,
	}
}

func joinKinds(kinds []model.Modality) string {
	var names []string
	for _, kind := range kinds {
		names = append(names, string(kind))
	}
	return strings.Join(names, "+")
}

func (m Model) parameters() []string {
	all := []string{"max_tokens", "temperature", "top_p", "seed", "stop", "reasoning", "response_format", "structured_outputs"}
	if m.NoTools {
		return all
	}
	return append(all, "tools", "tool_choice")
}
