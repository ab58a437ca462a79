// Package money holds the exact dollar amount that users know as model.USD.
// It lives here because routing, which model imports, needs it too.
package money

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

const (
	places        = 12
	picoPerDollar = 1_000_000_000_000

	// maxDigits bounds the length and the exponent of a decimal, because
	// rescaling one such as 1e999999999 takes unbounded time.
	maxDigits = 400
)

// ErrOverflow reports an amount beyond about 9.2 million dollars.
var ErrOverflow = errors.New("amount is beyond the range of USD (about 9.2 million dollars)")

// USD is an exact amount of dollars: a whole number of 1e-12 dollars.
//
// The zero value is "not set". It counts as nothing in sums and prints as 0,
// but [USD.IsSet] tells it from a zero that somebody stated. Compare amounts
// with [USD.Cmp] or [USD.Equal].
type USD struct {
	pico int64
	set  bool
}

// ParseDecimal reads a decimal number at full precision.
func ParseDecimal(s string) (decimal.Decimal, error) {
	if len(s) > maxDigits {
		return decimal.Zero, fmt.Errorf("a number of %d characters is too long", len(s))
	}
	d, err := decimal.NewFromString(s)
	if err != nil {
		return decimal.Zero, fmt.Errorf("%q is not a decimal number such as 0.50", s)
	}
	if e := d.Exponent(); e > maxDigits || e < -maxDigits {
		return decimal.Zero, fmt.Errorf("the exponent of %q is out of range", s)
	}
	return d, nil
}

// Parse reads an amount such as "0.50" or "1.4e-7", rounding to the nearest
// 1e-12 dollars.
func Parse(s string) (USD, error) {
	d, err := ParseDecimal(s)
	if err != nil {
		return USD{}, err
	}
	return Nearest(d)
}

// Nearest rounds dollars to the nearest amount, as billed cost is rounded.
func Nearest(dollars decimal.Decimal) (USD, error) {
	return fromPico(dollars.Shift(places).Round(0))
}

// Ceil rounds dollars up, as an upper bound must be rounded.
func Ceil(dollars decimal.Decimal) (USD, error) {
	return fromPico(dollars.Shift(places).Ceil())
}

func fromPico(pico decimal.Decimal) (USD, error) {
	n := pico.BigInt()
	if !n.IsInt64() {
		return USD{}, ErrOverflow
	}
	return USD{n.Int64(), true}, nil
}

// Decimal returns a in dollars.
func Decimal(a USD) decimal.Decimal { return decimal.New(a.pico, -places) }

// Pico returns a in 1e-12 dollars.
func Pico(a USD) int64 { return a.pico }

// FromPico returns that many 1e-12 dollars.
func FromPico(pico int64) USD { return USD{pico, true} }

// Zero returns the stated amount of no dollars.
func Zero() USD { return USD{set: true} }

// IsSet reports whether the amount was stated, even if as zero.
func (a USD) IsSet() bool { return a.set }

// Add returns a+b, or an error if that overflows.
func (a USD) Add(b USD) (USD, error) {
	sum := a.pico + b.pico
	if (sum > a.pico) != (b.pico > 0) {
		return a, ErrOverflow
	}
	return USD{sum, a.set || b.set}, nil
}

// Sub returns a-b, or an error if that overflows.
func (a USD) Sub(b USD) (USD, error) {
	diff := a.pico - b.pico
	if (diff < a.pico) != (b.pico > 0) {
		return a, ErrOverflow
	}
	return USD{diff, a.set || b.set}, nil
}

// Cmp returns -1, 0 or +1 as a is less than, equal to or more than b.
func (a USD) Cmp(b USD) int {
	switch {
	case a.pico < b.pico:
		return -1
	case a.pico > b.pico:
		return +1
	}
	return 0
}

// Equal reports whether a and b are the same amount.
func (a USD) Equal(b USD) bool { return a.pico == b.pico }

// Sign returns -1, 0 or +1 as a is negative, zero or positive.
func (a USD) Sign() int { return a.Cmp(USD{}) }

// Float64 returns the nearest float, for metrics. Do not add such floats up.
func (a USD) Float64() float64 { return float64(a.pico) / picoPerDollar }

// String returns a plain decimal without trailing zeros, such as 0.00021672.
func (a USD) String() string {
	sign, pico := "", uint64(a.pico)
	if a.pico < 0 {
		sign, pico = "-", -pico
	}
	whole := sign + strconv.FormatUint(pico/picoPerDollar, 10)
	// The added leading 1 keeps the fraction's leading zeros.
	fraction := strings.TrimRight(strconv.FormatUint(pico%picoPerDollar+picoPerDollar, 10)[1:], "0")
	if fraction == "" {
		return whole
	}
	return whole + "." + fraction
}

// MarshalText makes an amount a string in JSON, so that no reader takes it
// for a float. Tag a field omitzero to keep "not set" through JSON.
func (a USD) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what [Parse] reads.
func (a *USD) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*a = parsed
	}
	return err
}
