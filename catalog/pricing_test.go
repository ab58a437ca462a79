package catalog_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
)

func tiered(base catalog.Pricing, tiers ...catalog.Tier) catalog.Pricing {
	base.Tiers = tiers
	return base
}

func TestEstimate(t *testing.T) {
	long := tiered(tokens("1", "2"),
		catalog.Tier{AbovePromptTokens: 100, Pricing: tokens("3", "4")},
		catalog.Tier{AbovePromptTokens: 200, Pricing: catalog.Pricing{Prompt: price("0.5")}})
	nightly := tiered(tokens("1", "2"), catalog.Tier{From: 22 * time.Hour, Until: 4 * time.Hour, Pricing: tokens("0.5", "3")})

	for name, tc := range map[string]struct {
		pricing catalog.Pricing
		prompt  int
		want    string
	}{
		"at the threshold":             {long, 100, "120"},
		"above the threshold":          {long, 101, "343"},
		"a later tier wins per price":  {long, 202, "141"},
		"the dearest time of day":      {nightly, 100, "130"},
		"a charge for the request":     {catalog.Pricing{Prompt: price("0"), Completion: price("0"), Request: price("0.005")}, 1, "0.005"},
		"rounded up once, after a sum": {tokens("1e-14", "1e-14"), 10, "0.000000000001"},
	} {
		t.Run(name, func(t *testing.T) {
			cost, err := tc.pricing.Estimate(tc.prompt, 10)
			require.NoError(t, err)
			require.Equal(t, tc.want, cost.String())
		})
	}
}

func TestEstimateNeverTakesUnknownForZero(t *testing.T) {
	for _, p := range []catalog.Pricing{
		{},
		{Prompt: price("1")},
		tokens("-1", "1"),
		{Prompt: price("1"), Completion: price("1"), Request: price("-1")},
		tiered(tokens("1", "1"), catalog.Tier{AbovePromptTokens: 5, Pricing: tokens("1", "-1")}),
	} {
		_, err := p.Estimate(10, 10)
		require.ErrorIs(t, err, catalog.ErrUnknownPrice)
	}
	_, err := tokens("1", "1").Estimate(10, -1)
	require.ErrorContains(t, err, "negative")
}

func TestWorst(t *testing.T) {
	p := tiered(catalog.Pricing{Prompt: price("2"), Completion: price("5"), Audio: price("1"), Image: price("-1")},
		catalog.Tier{AbovePromptTokens: 100, Pricing: catalog.Pricing{Prompt: price("10"), CacheWrite: price("7"), Audio: price("-1")}},
		catalog.Tier{Until: time.Hour, Pricing: catalog.Pricing{Prompt: price("3"), Completion: price("1"), Image: price("1")}})
	require.Equal(t, catalog.Pricing{
		Prompt: price("10"), Completion: price("5"), CacheWrite: price("7"), Audio: price("-1"), Image: price("-1"),
	}, p.Worst())
	require.Equal(t, price("2"), p.Prompt)

	onlyTier := tiered(catalog.Pricing{}, catalog.Tier{AbovePromptTokens: 100, Pricing: tokens("1", "1")})
	require.Equal(t, catalog.Pricing{}, onlyTier.Worst(), "a tier does not tell what a short prompt costs")
}

func TestWorstCoversEveryPrice(t *testing.T) {
	var dear catalog.Pricing
	for _, field := range reflect.ValueOf(&dear).Elem().Fields() {
		if p, ok := reflect.TypeAssert[*catalog.Price](field.Addr()); ok {
			*p = price("9")
		}
	}
	require.Equal(t, dear, tiered(tokens("1", "1"), catalog.Tier{Pricing: dear}).Worst())
}
