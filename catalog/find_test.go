package catalog_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

type kinds = []model.Modality

var market = []catalog.Model{
	{ID: "b/large", Pricing: tokens("3e-6", "15e-6"), ContextLength: 1_000_000, MaxOutputTokens: 64_000,
		Parameters: []string{"tools", "structured_outputs", "reasoning"}, Inputs: kinds{model.ModalityText, model.ModalityImage}},
	{ID: "a/medium", ContextLength: 400_000, MaxOutputTokens: 8000, Parameters: []string{"tools", "seed", "response_format"},
		Pricing: tiered(tokens("1e-6", "2e-6"), catalog.Tier{AbovePromptTokens: 200_000, Pricing: tokens("5e-6", "20e-6")})},
	{ID: "a/small", Pricing: tokens("1e-7", "1e-7"), ContextLength: 8000},
	{ID: "a/small:free", Pricing: tokens("0", "0")},
	{ID: "a/preview", Pricing: tokens("0", "0")},
	{ID: "a/old", Pricing: tokens("1e-9", "1e-9"), Expires: time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)},
	{ID: "~a/small-latest", Pricing: tokens("1e-7", "1e-7")},
	{ID: "a/embed", Pricing: tokens("1e-9", "0"), Outputs: kinds{model.ModalityEmbeddings}},
	{ID: "r/auto", Pricing: tokens("-1", "-1")},
	{ID: "r/zero", Pricing: tokens("0", "0"), Router: true},
	{ID: "m/music", Pricing: tokens("0", "0"), Outputs: kinds{model.ModalityText, model.ModalityAudio}},
	{ID: "p/bare"},
}

func TestFind(t *testing.T) {
	paid := []string{"a/small", "a/medium", "b/large"}
	for name, tc := range map[string]struct {
		query catalog.Query
		want  []string
	}{
		"paid text models by default": {catalog.Query{}, paid},
		"free":                        {catalog.Query{IncludeFree: true}, append([]string{"a/preview", "a/small:free"}, paid...)},
		"unpriced come last":          {catalog.Query{IncludeUnpriced: true}, slices.Concat(paid, []string{"m/music", "p/bare", "r/auto", "r/zero"})},
		"tools":                       {catalog.Query{Tools: true}, paid[1:]},
		"structured output":           {catalog.Query{StructuredOutput: true}, paid[2:]},
		"reasoning":                   {catalog.Query{Reasoning: true}, paid[2:]},
		"parameters":                  {catalog.Query{Parameters: []string{"tools", "seed"}}, paid[1:2]},
		"inputs":                      {catalog.Query{Inputs: kinds{model.ModalityImage}}, paid[2:]},
		"outputs":                     {catalog.Query{Outputs: kinds{model.ModalityEmbeddings}}, []string{"a/embed"}},
		"authors":                     {catalog.Query{Authors: []string{"b"}}, paid[2:]},
		"context":                     {catalog.Query{MinContext: 400_000}, paid[1:]},
		"output limit":                {catalog.Query{MinOutputTokens: 8001}, paid[2:]},
		"prompt price":                {catalog.Query{MaxPromptPrice: model.MustUSD("1"), IncludeUnpriced: true}, paid[:2]},
		"completion price":            {catalog.Query{MaxCompletionPrice: model.MustUSD("1.99")}, paid[:1]},
		"a price limit of zero":       {catalog.Query{MaxPromptPrice: model.MustUSD("0"), IncludeFree: true}, []string{"a/preview", "a/small:free"}},
		"a prompt in a dearer tier":   {catalog.Query{PromptTokens: 300_000}, []string{"b/large", "a/medium"}},
		"a price limit in that tier":  {catalog.Query{PromptTokens: 300_000, MaxPromptPrice: model.MustUSD("4")}, paid[2:]},
		"a long answer":               {catalog.Query{CompletionTokens: 9000}, paid[2:]},
		"where":                       {catalog.Query{Where: func(m catalog.Model) bool { return m.ID != "a/small" }}, paid[1:]},
		"none":                        {catalog.Query{MinContext: 2_000_000}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := catalog.Static(market...)
			found, err := catalog.Find(t.Context(), c, tc.query)
			require.NoError(t, err)
			require.Equal(t, tc.want, ids(found))

			cheapest, err := catalog.Cheapest(t.Context(), c, tc.query)
			if tc.want == nil {
				require.ErrorIs(t, err, catalog.ErrNotFound)
				return
			}
			require.NoError(t, err)
			require.Equal(t, tc.want[0], cheapest.ID)
		})
	}
}

func TestRankIsExactAndIgnoresListOrder(t *testing.T) {
	models := []catalog.Model{
		{ID: "a", Pricing: tokens("0.00000008333333333333334", "0")},
		{ID: "c", Pricing: tokens("0.00000008333333333333333", "0")},
		{ID: "b", Pricing: tokens("0.00000008333333333333333", "0")},
		{ID: "fee", Pricing: catalog.Pricing{Prompt: price("0"), Completion: price("0"), Request: price("0.01")}},
	}
	for range 2 {
		found, err := catalog.Find(t.Context(), catalog.Static(models...), catalog.Query{})
		require.NoError(t, err)
		require.Equal(t, []string{"b", "c", "a", "fee"}, ids(found))
		slices.Reverse(models)
	}
}

func TestCheapestSaysWhatWasLeftOut(t *testing.T) {
	_, err := catalog.Cheapest(t.Context(), catalog.Static(catalog.Model{ID: "own", Pricing: tokens("0", "0")}), catalog.Query{})
	require.ErrorIs(t, err, catalog.ErrNotFound)
	require.ErrorContains(t, err, "Query.IncludeFree")

	_, err = catalog.Cheapest(t.Context(), catalog.Static(market...),
		catalog.Query{Authors: []string{"r", "m", "p"}, IncludeFree: true, IncludeUnpriced: true})
	require.ErrorIs(t, err, catalog.ErrNotFound)
	require.ErrorContains(t, err, "has a known price")

	_, err = catalog.Cheapest(t.Context(), catalog.Static(market...), catalog.Query{PromptTokens: -1})
	require.ErrorContains(t, err, "negative")
}

func TestModelExpiresWhileListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := catalog.Static(catalog.Model{ID: "a", Pricing: tokens("1", "1"), Expires: time.Now().Add(time.Hour)})
		_, err := catalog.Cheapest(t.Context(), c, catalog.Query{})
		require.NoError(t, err)

		time.Sleep(time.Hour)
		_, err = catalog.Cheapest(t.Context(), c, catalog.Query{})
		require.ErrorIs(t, err, catalog.ErrNotFound)
		_, err = c.Get(t.Context(), "a")
		require.NoError(t, err)
	})
}

type onlyFirst struct{ *catalog.Cache }

func (c onlyFirst) List(ctx context.Context) ([]catalog.Model, error) {
	models, err := c.Cache.List(ctx)
	return models[:1], err
}

func TestFindUsesAWrappersList(t *testing.T) {
	found, err := catalog.Find(t.Context(), onlyFirst{catalog.NewCache(fixedSource(market), catalog.CacheConfig{})}, catalog.Query{})
	require.NoError(t, err)
	require.Equal(t, []string{"b/large"}, ids(found))
}
