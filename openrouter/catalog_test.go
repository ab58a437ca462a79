package openrouter_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

const catalogFirstPage = "/api/v1/models?output_modalities=all"

// catalogServed returns the catalog of a server that answers each request URI
// with what body returns for it, or with 404 if that is empty.
func catalogServed(t *testing.T, body func(uri string) string) *catalog.Cache {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := body(r.RequestURI)
		if text == "" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, text)
	}))
	t.Cleanup(server.Close)
	client, err := openrouter.New(openrouter.Config{APIKey: "sk-or-test", BaseURL: server.URL + "/api/v1"})
	require.NoError(t, err)
	require.Same(t, client.Catalog(), client.Catalog())
	return client.Catalog()
}

func catalogOfPages(t *testing.T, pages map[string]string) *catalog.Cache {
	t.Helper()
	return catalogServed(t, func(uri string) string { return pages[uri] })
}

func catalogOfRows(t *testing.T, rows ...string) *catalog.Cache {
	t.Helper()
	return catalogOfPages(t, map[string]string{catalogFirstPage: `{"data":[` + strings.Join(rows, ",") + `]}`})
}

func catalogIDs(t *testing.T, c catalog.Catalog) []string {
	t.Helper()
	models, err := c.List(t.Context())
	require.NoError(t, err)
	var ids []string
	for _, m := range models {
		ids = append(ids, m.ID)
	}
	return ids
}

func catalogGet(t *testing.T, c catalog.Catalog, id string) catalog.Model {
	t.Helper()
	m, err := c.Get(t.Context(), id)
	require.NoError(t, err)
	return m
}

func TestCatalogLoadsTheRealSnapshot(t *testing.T) {
	snapshot, err := os.ReadFile(testenv.OpenRouter(t, "models.json"))
	require.NoError(t, err)
	c := catalogOfPages(t, map[string]string{catalogFirstPage: string(snapshot)})

	models, err := c.List(t.Context())
	require.NoError(t, err)
	require.Len(t, models, 337)
	var unpriced []string
	for _, m := range models {
		require.Equal(t, m, catalogGet(t, c, m.ID+":nitro"))
		if !strings.Contains(m.ID, ":") {
			require.Equal(t, m.ID, catalogGet(t, c, m.CanonicalSlug).ID)
		}
		if !m.Priced() {
			unpriced = append(unpriced, m.ID)
		}
	}
	require.ElementsMatch(t, []string{
		"openrouter/auto", "openrouter/bodybuilder", "openrouter/free", "openrouter/fusion", "openrouter/pareto-code",
		"google/lyria-3-clip-preview", "google/lyria-3-pro-preview",
	}, unpriced)

	require.Equal(t, "0.00000008333333333333334", catalogGet(t, c, "google/gemini-3.5-flash").Pricing.CacheWrite.String())
	require.Equal(t, "$5", catalogGet(t, c, "~anthropic/claude-opus-latest").Pricing.Prompt.PerMillionString())
	require.Equal(t, "2026-06-19", catalogGet(t, c, "z-ai/glm-4.5").Expires.Format(time.DateOnly))

	cheapest, err := catalog.Cheapest(t.Context(), c, catalog.Query{Tools: true, MinContext: 128_000})
	require.NoError(t, err)
	require.Equal(t, "inclusionai/ling-2.6-flash", cheapest.ID)
}

func TestCatalogReadsEveryField(t *testing.T) {
	c := catalogOfRows(t, `{
		"id": "acme/one", "canonical_slug": "acme/one-2026", "name": "One", "description": "The first.",
		"created": 1767225600, "expiration_date": "2098-12-31", "context_length": 400000,
		"architecture": {"input_modalities": ["text", "image"], "output_modalities": ["text", "hologram"]},
		"top_provider": {"context_length": 200000, "max_completion_tokens": 8000, "is_moderated": true},
		"supported_parameters": ["tools"], "reasoning": {"mandatory": true, "supported_efforts": ["high", "low"]},
		"pricing": {
			"prompt": "0.00000008333333333333334", "completion": 1.4e-7, "internal_reasoning": "1",
			"input_cache_read": "2", "input_cache_write": "3", "input_cache_write_1h": "4", "audio": "5",
			"input_audio_cache": "6", "audio_output": "7", "image": "8", "image_output": "9", "image_token": "10",
			"request": "11", "web_search": "12", "discount": 0.25, "new_charge": {},
			"overrides": [
				{"min_prompt_tokens": 200000.0, "prompt": "13"},
				{"utc_start": 1630, "utc_end": 30, "completion": "14"},
				{"new_condition": true, "prompt": "0"}]}}`)
	p := catalog.MustPrice
	require.Equal(t, catalog.Model{
		ID: "acme/one", CanonicalSlug: "acme/one-2026", Name: "One", Description: "The first.",
		Created: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Expires: time.Date(2098, 12, 31, 0, 0, 0, 0, time.UTC),
		ContextLength: 400_000, MaxOutputTokens: 8000, Moderated: true,
		Inputs: []model.Modality{model.ModalityText, model.ModalityImage}, Outputs: []model.Modality{model.ModalityText, "hologram"},
		Parameters: []string{"tools"}, AlwaysReasons: true, ReasoningEfforts: []string{"high", "low"},
		Pricing: catalog.Pricing{
			Prompt: p("0.00000008333333333333334"), Completion: p("0.00000014"), Reasoning: p("1"),
			CacheRead: p("2"), CacheWrite: p("3"), CacheWrite1h: p("4"), Audio: p("5"),
			AudioCacheRead: p("6"), AudioOutput: p("7"), Image: p("8"), ImageOutput: p("9"), ImageToken: p("10"),
			Request: p("11"), WebSearch: p("12"), Discount: 0.25,
			Tiers: []catalog.Tier{
				{AbovePromptTokens: 200_000, Pricing: catalog.Pricing{Prompt: p("13")}},
				{From: 16*time.Hour + 30*time.Minute, Until: 30 * time.Minute, Pricing: catalog.Pricing{Completion: p("14")}},
				{Until: 24 * time.Hour, Pricing: catalog.Pricing{Prompt: p("0")}},
			},
		},
	}, catalogGet(t, c, "acme/one"))
}

func TestCatalogTakesNullsAndBareRows(t *testing.T) {
	c := catalogOfRows(t,
		`{"id": "bare", "object": "model", "owned_by": "me"}`,
		`{"id": "nulls", "created": null, "context_length": null, "expiration_date": null, "architecture": null,
			"pricing": {"prompt": null, "overrides": null}, "supported_parameters": null, "alias_target": null,
			"top_provider": {"context_length": 4096, "max_completion_tokens": null}, "reasoning": {"supported_efforts": null}}`)
	require.Equal(t, catalog.Model{ID: "bare"}, catalogGet(t, c, "bare"))
	require.Equal(t, catalog.Model{ID: "nulls", ContextLength: 4096}, catalogGet(t, c, "nulls"))
}

func TestCatalogTellsAliasesFromRouters(t *testing.T) {
	const rest = `"architecture": {"tokenizer": "Router"}, "pricing": {"prompt": "0", "completion": "0"}}`
	c := catalogOfRows(t, `{"id": "~acme/latest", "alias_target": {"slug": "acme/one"}, `+rest, `{"id": "acme/pick", `+rest)
	alias, router := catalogGet(t, c, "~acme/latest"), catalogGet(t, c, "acme/pick")
	require.Equal(t, "acme/one", alias.AliasFor)
	require.True(t, alias.Priced())
	require.True(t, router.Router)
	require.False(t, router.Priced())
}

func TestCatalogSurvivesMalformedRows(t *testing.T) {
	c := catalogOfRows(t,
		`null`, `7`, `{"name": "no id"}`,
		`{"id": "context", "context_length": "long"}`,
		`{"id": "date", "expiration_date": "soon", "pricing": {"prompt": "0", "completion": "0"}}`,
		`{"id": "tiers", "pricing": {"prompt": "0", "completion": "0", "overrides": "many"}}`,
		`{"id": "words", "pricing": {"prompt": "free", "completion": ""}}`,
		`{"id": "huge", "pricing": {"prompt": "1e-999999999", "completion": "0"}}`,
		`{"id": "half", "pricing": {"prompt": "0"}}`,
		`{"id": "fee", "pricing": {"prompt": "0", "completion": "0", "request": {"usd": 1}}}`,
		`{"id": "router", "pricing": {"prompt": "-1", "completion": "-1"}}`,
		`{"id": "good", "pricing": {"prompt": "0.001", "completion": "0.001"}}`)
	require.Equal(t, []string{"words", "huge", "half", "fee", "router", "good"}, catalogIDs(t, c))

	found, err := catalog.Find(t.Context(), c, catalog.Query{IncludeFree: true})
	require.NoError(t, err)
	require.Len(t, found, 1)
	require.Equal(t, "good", found[0].ID)
}

func TestCatalogKeepsItsModelsWhenARefreshIsUseless(t *testing.T) {
	for body, want := range map[string]string{
		`{"data": []}`:                     "lists no models",
		`{}`:                               "lists no models",
		`{"data": [{"name": "nameless"}]}`: "a model has no id",
		`{"data": [{"id": "part"}], "links": {"next": "/api/v1/gone"}}`: "404",
	} {
		var broken atomic.Bool
		c := catalogServed(t, func(uri string) string {
			switch {
			case uri != catalogFirstPage:
				return ""
			case broken.Load():
				return body
			}
			return `{"data": [{"id": "a"}]}`
		})
		require.NoError(t, c.Refresh(t.Context()))
		broken.Store(true)
		require.ErrorContains(t, c.Refresh(t.Context()), want)
		require.Equal(t, []string{"a"}, catalogIDs(t, c))
	}
}

func TestCatalogFollowsPages(t *testing.T) {
	c := catalogOfPages(t, map[string]string{
		catalogFirstPage:          `{"data": [{"id": "a"}, {"id": "b"}], "links": {"next": "/api/v1/models?offset=2"}}`,
		"/api/v1/models?offset=2": `{"data": [{"id": "b"}, {"id": "c"}], "links": {"next": null}}`,
	})
	require.Equal(t, []string{"a", "b", "c"}, catalogIDs(t, c))
}

func TestCatalogStopsEndlessPages(t *testing.T) {
	for stride, want := range map[int32]int32{0: 2, 1: 100} {
		var pages atomic.Int32
		c := catalogServed(t, func(string) string {
			return fmt.Sprintf(`{"data": [{"id": "a"}], "links": {"next": "/api/v1/models?offset=%d"}}`, stride*pages.Add(1))
		})
		_, err := c.List(t.Context())
		require.ErrorContains(t, err, "has no end")
		require.Equal(t, want, pages.Load())
	}
}

func TestCatalogStaysOnItsOrigin(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request reached the other server")
	}))
	defer other.Close()
	for _, next := range []string{other.URL + "/models", strings.TrimPrefix(other.URL, "http:") + "/models"} {
		c := catalogOfPages(t, map[string]string{catalogFirstPage: `{"data": [{"id": "a"}], "links": {"next": "` + next + `"}}`})
		_, err := c.List(t.Context())
		require.ErrorContains(t, err, "refusing the link")
	}
}

func TestCatalogEndpoints(t *testing.T) {
	c := catalogOfPages(t, map[string]string{
		catalogFirstPage: `{"data": [{"id": "acme/one:free"}, {"id": "acme/what?"}, {"id": "acme/odd"}, {"id": "../key"}]}`,
		"/api/v1/models/acme/one:free/endpoints": `{"data": {"endpoints": [
			{"provider_name": "Fast", "tag": "fast/fp8", "quantization": "fp8", "context_length": 8192,
			 "max_prompt_tokens": 6000, "max_completion_tokens": 2000, "pricing": {"prompt": "0.000001"},
			 "supported_parameters": ["tools"], "supports_implicit_caching": true, "status": 0, "uptime_last_30m": 99.5,
			 "latency_last_30m": {"p50": 250.5, "p99": 900}, "throughput_last_30m": {"p50": 45.2}},
			{"provider_name": 7}, null,
			{"provider_name": "Slow", "status": -2, "quantization": null, "max_prompt_tokens": null,
			 "uptime_last_30m": null, "latency_last_30m": null, "throughput_last_30m": null}]}}`,
		"/api/v1/models/acme/what%3F/endpoints": `{"data": {"endpoints": []}}`,
		"/api/v1/models/acme/odd/endpoints":     `{"data": {}}`,
	})
	endpoints, err := c.Endpoints(t.Context(), "acme/one:free:nitro")
	require.NoError(t, err)
	require.Equal(t, []catalog.Endpoint{
		{
			Provider: "Fast", Tag: "fast/fp8", Quantization: "fp8", ContextLength: 8192,
			MaxPromptTokens: 6000, MaxOutputTokens: 2000, Pricing: catalog.Pricing{Prompt: catalog.MustPrice("0.000001")},
			Parameters: []string{"tools"}, ImplicitCaching: true, Uptime: new(99.5),
			Latency: 250500 * time.Microsecond, Throughput: 45.2,
		},
		{Provider: "Slow", Degraded: true},
	}, endpoints)

	endpoints, err = c.Endpoints(t.Context(), "acme/what?")
	require.NoError(t, err)
	require.Empty(t, endpoints)

	_, err = c.Endpoints(t.Context(), "acme/odd")
	require.ErrorContains(t, err, "no list of endpoints")
	_, err = c.Endpoints(t.Context(), "../key")
	require.ErrorContains(t, err, "cannot be part of a URL")
}
