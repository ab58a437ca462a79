package model

import (
	"fmt"

	"github.com/agentmesh/agentmesh/internal/money"
)

// USD is an exact amount of dollars, held as a whole number of 1e-12 dollars
// and never as a float. It prints as a plain decimal such as 0.00021672, and
// is a string in JSON.
//
// The zero value is "not set", which IsSet tells from MustUSD("0"). Compare
// amounts with Cmp, Equal and Sign. Add and Sub return an error beyond about
// 9.2 million dollars. Float64 is for metrics.
type USD = money.USD

// ParseUSD reads an amount such as "0.50" or "1.4e-7", rounding to the nearest
// 1e-12 dollars.
func ParseUSD(s string) (USD, error) { return money.Parse(s) }

// MustUSD is [ParseUSD] for constants. It panics on a malformed amount.
func MustUSD(s string) USD {
	amount, err := money.Parse(s)
	if err != nil {
		panic(fmt.Errorf("model.MustUSD: %w", err))
	}
	return amount
}

// Usage is what one or more model calls consumed.
type Usage struct {
	// ModelCalls counts attempts: a call that was retried twice counts three.
	ModelCalls int `json:"model_calls"`

	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
	// CachedTokens and CacheWriteTokens are part of PromptTokens.
	CachedTokens     int `json:"cached_tokens,omitempty"`
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"`
	// ReasoningTokens are part of CompletionTokens.
	ReasoningTokens int `json:"reasoning_tokens,omitempty"`

	// Cost is what the service billed. With your own provider key (BYOK) it
	// includes what the provider bills you.
	Cost USD `json:"cost"`
	// UnpricedCalls counts the calls that may have been billed without the
	// amount being reported, such as a stream that was cut. If there are any,
	// Cost is a lower bound.
	UnpricedCalls int `json:"unpriced_calls,omitempty"`
}

// Add returns the sum of u and other. A cost too large to add is counted as
// unknown.
func (u Usage) Add(other Usage) Usage {
	u.ModelCalls += other.ModelCalls
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.TotalTokens += other.TotalTokens
	u.CachedTokens += other.CachedTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.ReasoningTokens += other.ReasoningTokens
	u.UnpricedCalls += other.UnpricedCalls
	if sum, err := u.Cost.Add(other.Cost); err == nil {
		u.Cost = sum
	} else {
		u.UnpricedCalls += max(1, other.ModelCalls-other.UnpricedCalls)
	}
	return u
}

// String returns a line such as "$0.0021 for 3 calls and 1250 tokens".
func (u Usage) String() string {
	line := fmt.Sprintf("$%s for %s and %s", u.Cost, count(u.ModelCalls, "call"), count(u.TotalTokens, "token"))
	if u.UnpricedCalls > 0 {
		line = fmt.Sprintf("at least %s (%d of unknown cost)", line, u.UnpricedCalls)
	}
	return line
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
