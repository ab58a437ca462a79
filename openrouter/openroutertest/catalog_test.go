package openroutertest_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
)

func TestBuiltInCatalog(t *testing.T) {
	srv := openroutertest.Start(t)
	models := srv.Client().Catalog()
	find := func(id string) catalog.Model {
		m, err := models.Get(t.Context(), id)
		require.NoError(t, err)
		return m
	}
	require.Equal(t, "0.00000025", find(mini).Pricing.Prompt.String())
	require.True(t, find("openrouter/auto").Router)
	require.True(t, find("openrouter/auto").Pricing.Prompt.Variable())
	require.True(t, find("example/expired").Expired(time.Now()))

	for want, query := range map[string]catalog.Query{
		"example/no-tools": {},
		"example/small":    {Tools: true},
		mini:               {Tools: true, MinContext: 128_000},
	} {
		cheapest, err := catalog.Cheapest(t.Context(), models, query)
		require.NoError(t, err)
		require.Equal(t, want, cheapest.ID)
	}

	endpoints, err := models.Endpoints(t.Context(), sonnet)
	require.NoError(t, err)
	require.Len(t, endpoints, 3)
	require.Equal(t, "amazon-bedrock", endpoints[1].Tag)
	require.Equal(t, http.StatusNotFound, get(t, srv, "/models/no/such/endpoints").status)
	require.Equal(t, "openroutertest does not serve GET /api/v1/credits", errorMessage(t, get(t, srv, "/credits")))
}

func TestOwnCatalog(t *testing.T) {
	srv := openroutertest.Start(t, openroutertest.WithModels(
		openroutertest.Model{ID: "my/model", CompletionPrice: model.MustUSD("1.000001"), MaxOutputTokens: 10},
	))
	srv.Script(openroutertest.Reply{CompletionTokens: 99})
	resp, err := srv.Client().Complete(t.Context(), ask("hi"))
	require.NoError(t, err)
	require.Equal(t, "my/model", resp.Model)
	require.Equal(t, "0.00001000001", resp.Usage.Cost.String())
}

func TestWhoAnswers(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Handle(always(openroutertest.Say("ok")))
	for _, tc := range []struct {
		req             model.Request
		model, provider string
	}{
		{model.Request{Model: sonnet + ":floor"}, sonnet, "Anthropic"},
		{model.Request{Model: "openai/gpt-5-mini-2025-08-07"}, mini, "OpenAI"},
		{model.Request{Model: "openrouter/auto"}, mini, "OpenAI"},
		{model.Request{Model: "openrouter/auto", Routing: routing.New().Only("google-vertex")}, sonnet, "Google"},
		{model.Request{Model: sonnet, Routing: routing.New().WithOrder("groq", "amazon-bedrock/eu")}, sonnet, "Amazon Bedrock"},
		{model.Request{Routing: routing.New().Ignore("openai")}, mini, "Azure"},
		{model.Request{Model: "example/expired", Fallbacks: []string{sonnet}}, sonnet, "Anthropic"},
	} {
		tc.req.Messages = ask("hi").Messages
		resp, err := srv.Client().Complete(t.Context(), tc.req)
		require.NoError(t, err)
		require.Equal(t, []string{tc.model, tc.provider}, []string{resp.Model, resp.Provider})
	}
}

func TestFallbackAfterAnError(t *testing.T) {
	srv, req := openroutertest.Start(t), ask("hi")
	srv.Handle(func(r openroutertest.Request) openroutertest.Reply {
		if r.Model == sonnet {
			return openroutertest.Reply{PromptTokens: 1000}
		}
		return openroutertest.Fail(openroutertest.HTTPError{Status: 403, Message: "Not " + r.Model})
	})
	req.Fallbacks = []string{"example/small", sonnet}
	resp, err := srv.Client().Complete(t.Context(), req)
	require.NoError(t, err)
	require.Equal(t, sonnet, resp.Model)
	require.Equal(t, "0.003", resp.Usage.Cost.String())
	require.Equal(t, resp.Usage, srv.Billed())

	req.Fallbacks = req.Fallbacks[:1]
	_, err = srv.Client().Complete(t.Context(), req)
	require.ErrorContains(t, err, "Not example/small")
}
