// Package routing says which providers may serve a model, and which to prefer.
//
// Build [Preferences] by chaining, and set them on the client, an agent, a
// task or a single request:
//
//	routing.New().PreferLowLatency().DenyDataCollection()
//
// The levels combine by [Preferences.Merge]: the lower level wins a matter of
// taste, and can only tighten a restriction.
//
// For the simplest cases a suffix on the model id does the same:
// "openai/gpt-5-mini:floor" is cheapest first, and ":nitro" fastest first.
package routing

import (
	"slices"

	"github.com/agentmesh/agentmesh/internal/money"
)

// Preferences is an immutable set of provider preferences: every method
// returns a new value. The zero value has none.
type Preferences struct{ f *fields }

// New returns preferences that leave every choice to the service.
func New() Preferences { return Preferences{} }

// Price is a ceiling in dollars. A field that is not set has no ceiling.
type Price struct {
	Prompt     money.USD `json:"prompt,omitzero"`     // for a million tokens
	Completion money.USD `json:"completion,omitzero"` // for a million tokens
	Request    money.USD `json:"request,omitzero"`
	Image      money.USD `json:"image,omitzero"`
	Audio      money.USD `json:"audio,omitzero"`
}

// Percentiles is a threshold for each percentile of an endpoint's recent
// record. A zero field has no threshold.
type Percentiles struct {
	P50 float64 `json:"p50,omitempty"`
	P75 float64 `json:"p75,omitempty"`
	P90 float64 `json:"p90,omitempty"`
	P99 float64 `json:"p99,omitempty"`
}

func (p Preferences) with(f fields) Preferences { return p.Merge(Preferences{&f}) }

// PreferLowCost tries the cheapest provider first.
func (p Preferences) PreferLowCost() Preferences { return p.sortBy("price") }

// PreferLowLatency tries the provider that starts answering soonest first.
func (p Preferences) PreferLowLatency() Preferences { return p.sortBy("latency") }

// PreferHighThroughput tries the provider with most tokens a second first.
func (p Preferences) PreferHighThroughput() Preferences { return p.sortBy("throughput") }

// PreferToolAccuracy tries the provider with the best tool-calling record first.
func (p Preferences) PreferToolAccuracy() Preferences { return p.sortBy("exacto") }

func (p Preferences) sortBy(by string) Preferences { return p.with(fields{Sort: sorting{By: by}}) }

// SortAcrossModels applies the preference to the endpoints of the model and
// of its fallbacks together. By default the first model's endpoints go first.
func (p Preferences) SortAcrossModels(across bool) Preferences {
	partition := "model"
	if across {
		partition = "none"
	}
	return p.with(fields{Sort: sorting{Partition: partition}})
}

// PreferThroughputAbove moves endpoints with fewer tokens a second to the back.
func (p Preferences) PreferThroughputAbove(tokensPerSecond Percentiles) Preferences {
	return p.with(fields{MinThroughput: tokensPerSecond})
}

// PreferLatencyBelow moves endpoints that take more seconds to the back.
func (p Preferences) PreferLatencyBelow(seconds Percentiles) Preferences {
	return p.with(fields{MaxLatency: seconds})
}

// WithOrder tries these providers first, in order. They are slugs, such as
// "anthropic" or "deepinfra/turbo".
func (p Preferences) WithOrder(providers ...string) Preferences {
	return p.with(fields{Order: slices.Clone(providers)})
}

// AllowFallbacks says whether providers beyond the first, or beyond those of
// [Preferences.WithOrder], may be tried. The service's default is true. For a
// limit that no lower level can lift, use [Preferences.Only].
func (p Preferences) AllowFallbacks(allow bool) Preferences {
	return p.with(fields{AllowFallbacks: &allow})
}

// RequireParameters admits only endpoints that support every parameter of the
// request. Without it the service silently drops what an endpoint lacks.
func (p Preferences) RequireParameters(require bool) Preferences {
	return p.with(fields{RequireParameters: &require})
}

// WithQuantizations admits only endpoints that serve the model at one of these
// precisions, such as "fp8" or "bf16".
func (p Preferences) WithQuantizations(levels ...string) Preferences {
	return p.with(fields{Quantizations: slices.Clone(levels)})
}

// Only admits no provider but these. It is a restriction: used twice, it
// admits what both lists admit.
func (p Preferences) Only(providers ...string) Preferences {
	return p.with(fields{Only: append([]string{}, providers...)})
}

// Ignore excludes these providers. It is a restriction.
func (p Preferences) Ignore(providers ...string) Preferences {
	return p.with(fields{Ignore: slices.Clone(providers)})
}

// DenyDataCollection excludes providers that may store or train on the data.
// It is a restriction.
func (p Preferences) DenyDataCollection() Preferences { return p.with(fields{DataCollection: deny}) }

// AllowDataCollection states the service's default. It never lifts a denial.
func (p Preferences) AllowDataCollection() Preferences { return p.with(fields{DataCollection: allow}) }

// RequireZeroDataRetention admits only endpoints that keep nothing. It is a
// restriction.
func (p Preferences) RequireZeroDataRetention() Preferences { return p.with(fields{ZDR: true}) }

// RequireDistillable admits only models whose authors permit training on their
// output. It is a restriction.
func (p Preferences) RequireDistillable() Preferences { return p.with(fields{Distillable: true}) }

// WithMaxPrice excludes dearer endpoints. It is a restriction: of two ceilings
// the lower holds.
func (p Preferences) WithMaxPrice(ceiling Price) Preferences {
	return p.with(fields{MaxPrice: ceiling})
}

// MaxPrice returns the ceiling in force.
func (p Preferences) MaxPrice() Price {
	if p.f == nil {
		return Price{}
	}
	return p.f.MaxPrice
}

// IsZero reports whether p leaves every choice to the service.
func (p Preferences) IsZero() bool { return p.f == nil }
