package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

var named = catalog.Static(
	catalog.Model{ID: "~acme/swift-latest", CanonicalSlug: "acme/swift-20260101"},
	catalog.Model{ID: "acme/swift:free", CanonicalSlug: "acme/swift-20260101"},
	catalog.Model{ID: "acme/swift", CanonicalSlug: "acme/swift-20260101"},
	catalog.Model{ID: "acme/deep-v2", CanonicalSlug: "acme/deep"},
	catalog.Model{ID: "acme/deep"},
	catalog.Model{ID: "acme/gift:free", CanonicalSlug: "acme/gift"},
	catalog.Model{ID: "acme/deep:nitro"},
	catalog.Model{ID: "llama:8b"},
)

func TestGetResolves(t *testing.T) {
	for id, want := range map[string]string{
		"acme/swift":                    "acme/swift",
		"acme/swift:free":               "acme/swift:free",
		"acme/swift-20260101":           "acme/swift",
		"acme/swift-20260101:free":      "acme/swift:free",
		"acme/swift-20260101:floor":     "acme/swift",
		"acme/swift:nitro":              "acme/swift",
		"acme/swift:exacto:online":      "acme/swift",
		"acme/swift:free:online":        "acme/swift:free",
		"acme/swift:nitro:free":         "acme/swift:free",
		"acme/swift@preset/terse":       "acme/swift",
		"acme/swift:free@preset/terse":  "acme/swift:free",
		"acme/swift:floor@preset/terse": "acme/swift",
		"~acme/swift-latest:nitro":      "~acme/swift-latest",
		"acme/deep":                     "acme/deep",
		"acme/deep:nitro":               "acme/deep:nitro",
		"llama:8b":                      "llama:8b",
	} {
		m, err := named.Get(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, want, m.ID, id)
	}
}

func TestGetSaysWhatWasMeant(t *testing.T) {
	for id, hint := range map[string]string{
		"acme/swfit":          `; did you mean "acme/swift"?`,
		"Acme/Swift:floor":    `; did you mean "acme/swift"?`,
		"swift":               `; did you mean "acme/swift"?`,
		"acme/deep:free":      `; did you mean "acme/deep"?`,
		"acme/swift:thinking": `; did you mean "acme/swift"?`,
		"acme/gift":           `; did you mean "acme/gift:free"?`,
		"acme/swift-latest":   `; did you mean "~acme/swift-latest"?`,
		"@preset/terse":       `; a preset does not tell its model, so write author/model@preset/terse`,
		"other/thing":         "",
		"":                    "",
	} {
		_, err := named.Get(t.Context(), id)
		require.ErrorIs(t, err, catalog.ErrNotFound)
		require.EqualError(t, err, `model not found: "`+id+`"`+hint)
	}
}

func TestFirstOfTwoWithOneIDIsKept(t *testing.T) {
	models, err := catalog.Static(catalog.Model{ID: "a", Name: "first"}, catalog.Model{ID: "a"}).List(t.Context())
	require.NoError(t, err)
	require.Equal(t, []catalog.Model{{ID: "a", Name: "first"}}, models)
}

func TestEditsDoNotReachTheCatalog(t *testing.T) {
	build := func() catalog.Model {
		return catalog.Model{
			ID: "a", Inputs: []model.Modality{model.ModalityText}, Outputs: []model.Modality{model.ModalityText},
			Parameters: []string{"tools"}, ReasoningEfforts: []string{"low"},
			Pricing: tiered(tokens("1", "1"), catalog.Tier{AbovePromptTokens: 5}),
		}
	}
	edit := func(m *catalog.Model) {
		m.ID, m.Inputs[0], m.Outputs[0], m.Parameters[0], m.ReasoningEfforts[0] = "x", "x", "x", "x", "x"
		m.Pricing.Tiers[0].AbovePromptTokens++
	}
	given := []catalog.Model{build()}
	catalogs := []catalog.Catalog{catalog.Static(given...), catalog.NewCache(fixedSource(given), catalog.CacheConfig{})}
	ctx := t.Context()
	for _, c := range catalogs {
		listed, err := c.List(ctx)
		require.NoError(t, err)
		edit(&listed[0])
		got, err := c.Get(ctx, "a")
		require.NoError(t, err)
		edit(&got)
		found, err := catalog.Find(ctx, c, catalog.Query{Where: func(m catalog.Model) bool { edit(&m); return true }})
		require.NoError(t, err)
		edit(&found[0])
		cheapest, err := catalog.Cheapest(ctx, c, catalog.Query{})
		require.NoError(t, err)
		edit(&cheapest)
	}
	edit(&given[0])
	for _, c := range catalogs {
		listed, err := c.List(ctx)
		require.NoError(t, err)
		require.Equal(t, []catalog.Model{build()}, listed)
	}
}
