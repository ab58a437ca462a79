package money

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	for in, want := range map[string]string{
		"0":                     "0",
		"0.50":                  "0.5",
		"1.4e-7":                "0.00000014",
		"0.0076509169000000005": "0.0076509169",
		"0.0005963957999999999": "0.0005963958",
		"0.0000000000005":       "0.000000000001",
		"0.0000000000004":       "0",
		"-12":                   "-12",
		"9223372.036854775807":  "9223372.036854775807",
	} {
		got, err := Parse(in)
		require.NoError(t, err, in)
		require.Equal(t, want, got.String())
		require.True(t, got.IsSet())
	}
	for _, in := range []string{"", "$1", "1,5", "NaN", "1e999999999", "1e-999999999", "9223372.036854775808", strings.Repeat("1", 1000)} {
		_, err := Parse(in)
		require.Error(t, err, in)
	}
}

func TestCeilNeverRoundsDown(t *testing.T) {
	got, err := Ceil(decimal.RequireFromString("0.00000000000001"))
	require.NoError(t, err)
	require.Equal(t, "0.000000000001", got.String())
}

func TestJSONKeepsUnsetApartFromZero(t *testing.T) {
	type limits struct {
		A USD `json:"a,omitzero"`
		B USD `json:"b,omitzero"`
	}
	data, err := json.Marshal(limits{B: Zero()})
	require.NoError(t, err)
	require.JSONEq(t, `{"b":"0"}`, string(data))
	var back limits
	require.NoError(t, json.Unmarshal(data, &back))
	require.Equal(t, limits{B: Zero()}, back)
}

func TestArithmeticAgreesWithBigIntegers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := USD{rapid.Int64().Draw(t, "a"), true}, USD{rapid.Int64().Draw(t, "b"), true}
		check := func(got USD, err error, want *big.Int) {
			if !want.IsInt64() {
				require.ErrorIs(t, err, ErrOverflow)
				return
			}
			require.NoError(t, err)
			require.Equal(t, want.Int64(), got.pico)
		}
		sum, err := a.Add(b)
		check(sum, err, new(big.Int).Add(big.NewInt(a.pico), big.NewInt(b.pico)))
		diff, err := a.Sub(b)
		check(diff, err, new(big.Int).Sub(big.NewInt(a.pico), big.NewInt(b.pico)))
		require.Equal(t, Decimal(a).String(), a.String())
	})
}

func FuzzParse(f *testing.F) {
	f.Add("1.4e-7")
	f.Add("-0.5")
	f.Fuzz(func(t *testing.T, s string) {
		a, err := Parse(s)
		if err != nil {
			return
		}
		back, err := Parse(a.String())
		require.NoError(t, err)
		require.Equal(t, a, back)
	})
}
