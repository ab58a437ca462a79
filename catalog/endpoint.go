package catalog

import (
	"slices"
	"time"
)

// Endpoint is one provider's offer of a model. A count or a measurement of
// zero means that the service does not say.
type Endpoint struct {
	// Provider is a name for people, such as "DeepInfra".
	Provider string
	// Tag is the name for routing preferences, such as "deepinfra/fp8".
	Tag          string
	Quantization string

	ContextLength   int
	MaxPromptTokens int
	MaxOutputTokens int
	Pricing         Pricing
	// Parameters names the request fields that this provider honours.
	Parameters []string
	// ImplicitCaching is set if prompts are cached without being asked.
	ImplicitCaching bool

	// Degraded is set if the service reports trouble with the endpoint.
	Degraded bool
	// Uptime is the percentage of the last 30 minutes' requests that
	// succeeded. It is nil if unknown, since zero is a possible value.
	Uptime *float64
	// Latency is the median time to the first token in the last 30 minutes.
	Latency time.Duration
	// Throughput is the median of output tokens a second in that time.
	Throughput float64
}

// Supports reports whether the provider honours a request field, such as
// "tools".
func (e Endpoint) Supports(parameter string) bool { return slices.Contains(e.Parameters, parameter) }

func (e Endpoint) clone() Endpoint {
	e.Pricing.Tiers = cloneAll(e.Pricing.Tiers, Tier.clone)
	e.Parameters = slices.Clone(e.Parameters)
	if e.Uptime != nil {
		e.Uptime = new(*e.Uptime)
	}
	return e
}
