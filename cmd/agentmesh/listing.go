package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// listing is what "models" says of a model.
type listing struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	terms
	Inputs    []model.Modality `json:"inputs"`
	Abilities []string         `json:"abilities"`
	Created   time.Time        `json:"created,omitzero"`
	Offline   bool             `json:"offline,omitempty"`
	Endpoints []offer          `json:"endpoints,omitzero"`
}

// terms has nil for a price that is variable or unlisted.
type terms struct {
	Prompt     *model.USD `json:"prompt_per_million"`
	Completion *model.USD `json:"completion_per_million"`
	Context    int        `json:"context_length"`
	MaxOutput  int        `json:"max_output_tokens"`
}

type offer struct {
	Provider     string `json:"provider"`
	Tag          string `json:"tag"`
	Quantization string `json:"quantization,omitempty"`
	terms
	Degraded   bool     `json:"degraded"`
	Uptime     *float64 `json:"uptime_percent,omitempty"`
	LatencyMS  int64    `json:"latency_ms,omitempty"`
	Throughput float64  `json:"tokens_per_second,omitempty"`
}

func perMillion(price catalog.Price) *model.USD {
	if amount, err := price.PerMillion(); err == nil {
		return &amount
	}
	return nil
}

func listingOf(m catalog.Model, offline bool) listing {
	l := listing{ID: m.ID, Name: m.Name, Inputs: listed(m.Inputs), Abilities: []string{}, Created: m.Created, Offline: offline}
	if l.Context, l.MaxOutput = m.ContextLength, m.MaxOutputTokens; m.Priced() {
		l.Prompt, l.Completion = perMillion(m.Pricing.Prompt), perMillion(m.Pricing.Completion)
	}
	can := func(ability string, has bool) {
		if has {
			l.Abilities = append(l.Abilities, ability)
		}
	}
	can("tools", m.SupportsTools())
	can("structured", m.SupportsStructuredOutput())
	can("reasoning", m.SupportsReasoning())
	return l
}

func offersOf(endpoints []catalog.Endpoint) []offer {
	offers := make([]offer, len(endpoints))
	for i, e := range endpoints {
		offers[i] = offer{
			Provider: e.Provider, Tag: e.Tag, Quantization: e.Quantization,
			terms:    terms{perMillion(e.Pricing.Prompt), perMillion(e.Pricing.Completion), e.ContextLength, e.MaxOutputTokens},
			Degraded: e.Degraded, Uptime: e.Uptime, LatencyMS: e.Latency.Milliseconds(), Throughput: e.Throughput,
		}
	}
	return offers
}

func priceText(price *model.USD) string {
	if price == nil {
		return "varies"
	}
	return "$" + price.String()
}

// measure returns a dash for zero, which means that the service does not say.
func measure(n int64, unit string) string {
	if n == 0 {
		return "-"
	}
	return strconv.FormatInt(n, 10) + unit
}

func modelTable(listings []listing) table {
	rows := table{{"MODEL", "IN/M", "OUT/M", "CONTEXT", "ABILITIES"}}
	for _, l := range listings {
		rows.add(l.ID, priceText(l.Prompt), priceText(l.Completion), measure(int64(l.Context), ""), strings.Join(l.Abilities, ","))
	}
	return rows
}

func offerTable(offers []offer) table {
	rows := table{{"PROVIDER", "IN/M", "OUT/M", "CONTEXT", "QUANT", "LATENCY", "TOKENS/S", "UPTIME"}}
	for _, o := range offers {
		uptime := "-"
		if o.Uptime != nil {
			uptime = fmt.Sprintf("%.1f%%", *o.Uptime)
		}
		if o.Degraded {
			uptime += " degraded"
		}
		rows.add(cmp.Or(o.Tag, o.Provider), priceText(o.Prompt), priceText(o.Completion), measure(int64(o.Context), ""),
			cmp.Or(o.Quantization, "-"), measure(o.LatencyMS, "ms"), measure(int64(o.Throughput), ""), uptime)
	}
	return rows
}
