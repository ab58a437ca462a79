package catalog_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentmesh/agentmesh/catalog"
)

func TestPriceKeepsEveryPlaceUntilMultiplied(t *testing.T) {
	p := price("0.00000008333333333333334")
	require.Equal(t, "0.00000008333333333333334", p.String())
	require.Equal(t, "$0.08333333333333334", p.PerMillionString())
	require.Equal(t, 1, p.Cmp(price("0.00000008333333333333333")))

	perMillion, err := p.PerMillion()
	require.NoError(t, err)
	require.Equal(t, "0.083333333334", perMillion.String())

	cost, err := p.Times(12_000_000)
	require.NoError(t, err)
	require.Equal(t, "1.000000000001", cost.String())
}

func TestPriceTellsUnknownFromZero(t *testing.T) {
	zero, variable, unlisted := price("0"), price("-1"), catalog.Price{}
	require.True(t, zero.Known())
	require.True(t, variable.Variable())
	require.False(t, unlisted.Variable())
	require.Equal(t, "$0", zero.PerMillionString())

	cost, err := zero.Times(5)
	require.NoError(t, err)
	require.True(t, cost.IsSet())

	for name, p := range map[string]catalog.Price{"variable": variable, "unlisted": unlisted} {
		require.False(t, p.Known())
		require.Equal(t, name, p.PerMillionString())
		require.Equal(t, 1, p.Cmp(price("1000")))
		require.Equal(t, -1, price("1000").Cmp(p))
		same := p
		require.Zero(t, p.Cmp(same))
		_, err := p.PerMillion()
		require.ErrorIs(t, err, catalog.ErrUnknownPrice)
	}
}

func TestPriceHasOneFormForEachValue(t *testing.T) {
	for a, b := range map[string]string{"3e-6": "0.0000030", "-0": "0.000", "0e5": "0", "1e2": "0100.0", "-0.5": "-1"} {
		require.True(t, price(a).Equal(price(b)), "%s and %s", a, b)
	}
}

func TestPriceOrdersAsNumbersDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() (catalog.Price, *big.Rat) {
			text := fmt.Sprintf("%de%d", rapid.IntRange(0, 1200).Draw(t, "digits"), rapid.IntRange(-5, 2).Draw(t, "exponent"))
			n, _ := new(big.Rat).SetString(text)
			return price(text), n
		}
		p, x := draw()
		q, y := draw()
		require.Equal(t, x.Cmp(y), p.Cmp(q))
	})
}

func TestPriceRefusesNonsense(t *testing.T) {
	for _, text := range []string{"", "free", "$3", "NaN", "1e999999999"} {
		_, err := catalog.ParsePrice(text)
		require.Error(t, err, text)
	}
	require.Panics(t, func() { price("free") })

	_, err := price("1").Times(-1)
	require.ErrorContains(t, err, "negative")
	_, err = price("10").PerMillion()
	require.ErrorContains(t, err, "beyond the range")
}

func TestPriceSurvivesJSON(t *testing.T) {
	prices := []catalog.Price{{}, price("-1"), price("0"), price("1.4e-7")}
	text, err := json.Marshal(prices)
	require.NoError(t, err)
	require.JSONEq(t, `["", "-1", "0", "0.00000014"]`, string(text))

	var back []catalog.Price
	require.NoError(t, json.Unmarshal(text, &back))
	require.Equal(t, prices, back)
	require.Error(t, json.Unmarshal([]byte(`["free"]`), &back))
}
