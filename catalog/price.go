package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

// ErrUnknownPrice reports arithmetic on a price that is variable or unlisted.
var ErrUnknownPrice = errors.New("price is not known")

// Price is an exact number of dollars for one unit: a token, a request, an
// image or a search. Unlike a [model.USD], it keeps every decimal place.
//
// A price is known, variable or unlisted. The zero value is unlisted, which is
// not the same as MustPrice("0"). Prices may be compared with ==.
type Price struct {
	// text is "" if unlisted, variableText, or a plain decimal without padding
	// zeros. In that form prices are immutable and compare without allocating.
	text string
}

const (
	variableText = "-1"
	zeroText     = "0"
)

// ParsePrice reads dollars for one unit, such as "0.000003" or "3e-6" for $3 a
// million tokens. A negative number gives a variable price.
func ParsePrice(s string) (Price, error) {
	d, err := money.ParseDecimal(s)
	switch {
	case err != nil:
		return Price{}, fmt.Errorf("price: %w", err)
	case d.IsNegative():
		return Price{variableText}, nil
	}
	return Price{d.String()}, nil
}

// MustPrice is [ParsePrice] for constants. It panics on a malformed price.
func MustPrice(s string) Price {
	p, err := ParsePrice(s)
	if err != nil {
		panic(fmt.Errorf("catalog.MustPrice: %w", err))
	}
	return p
}

// Known reports whether the price is a number, be it zero.
func (p Price) Known() bool { return p.listed() && !p.Variable() }

// Variable reports whether there is a charge that cannot be told beforehand,
// as with a router, which costs what the model that it picks costs.
func (p Price) Variable() bool { return p.text == variableText }

func (p Price) listed() bool { return p.text != "" }

// Equal reports whether p and q are the same price.
func (p Price) Equal(q Price) bool { return p == q }

// Cmp returns -1, 0 or +1 as p is less than, equal to or more than q. A price
// that is not known is more than any that is, so it never sorts as cheapest.
func (p Price) Cmp(q Price) int {
	switch {
	case p.Known() && q.Known():
		pWhole, _, _ := strings.Cut(p.text, ".")
		qWhole, _, _ := strings.Cut(q.text, ".")
		return cmp.Or(cmp.Compare(len(pWhole), len(qWhole)), cmp.Compare(p.text, q.text))
	case p.Known():
		return -1
	case q.Known():
		return +1
	}
	return cmp.Compare(p.text, q.text)
}

// Times returns the cost of a number of units, rounded up. It fails with
// [ErrUnknownPrice] unless the price is known, and if the cost overflows.
func (p Price) Times(units int) (model.USD, error) {
	if !p.Known() {
		return model.USD{}, fmt.Errorf("%w: it is %s", ErrUnknownPrice, p)
	}
	if units < 0 {
		return model.USD{}, fmt.Errorf("cannot price %d units: the count is negative", units)
	}
	return money.Ceil(p.times(units))
}

// PerMillion returns the cost of a million units, rounded up.
func (p Price) PerMillion() (model.USD, error) { return p.Times(1_000_000) }

// times is exact. The price must be known.
func (p Price) times(units int) decimal.Decimal {
	return decimal.RequireFromString(p.text).Mul(decimal.NewFromInt(int64(units)))
}

// String returns the dollars for one unit as a plain decimal, or "variable" or
// "unlisted".
func (p Price) String() string {
	switch {
	case !p.listed():
		return "unlisted"
	case p.Variable():
		return "variable"
	}
	return p.text
}

// PerMillionString returns the price of a million units for people to read,
// such as "$0.25", or "variable" or "unlisted". Nothing is rounded.
func (p Price) PerMillionString() string {
	if !p.Known() {
		return p.String()
	}
	return "$" + p.times(1_000_000).String()
}

// MarshalText makes a price a string in JSON: the dollars for one unit, "-1"
// if it is variable and "" if it is unlisted.
func (p Price) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// UnmarshalText reads what [Price.MarshalText] writes.
func (p *Price) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*p = Price{}
		return nil
	}
	parsed, err := ParsePrice(string(text))
	if err == nil {
		*p = parsed
	}
	return err
}
