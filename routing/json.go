package routing

import (
	"bytes"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/money"
)

const (
	allow = "allow"
	deny  = "deny"
)

// fields is never changed once a Preferences points at it.
type fields struct {
	Order             []string    `json:"order,omitempty"`
	Only              []string    `json:"only,omitzero"`
	Ignore            []string    `json:"ignore,omitempty"`
	AllowFallbacks    *bool       `json:"allow_fallbacks,omitempty"`
	RequireParameters *bool       `json:"require_parameters,omitempty"`
	DataCollection    string      `json:"data_collection,omitempty"`
	ZDR               bool        `json:"zdr,omitempty"`
	Distillable       bool        `json:"enforce_distillable_text,omitempty"`
	Quantizations     []string    `json:"quantizations,omitempty"`
	Sort              sorting     `json:"sort,omitzero"`
	MaxPrice          Price       `json:"max_price,omitzero"`
	MinThroughput     Percentiles `json:"preferred_min_throughput,omitzero"`
	MaxLatency        Percentiles `json:"preferred_max_latency,omitzero"`
}

// sorting is written as a bare word unless it has a partition.
type sorting struct {
	By        string `json:"by,omitempty"`
	Partition string `json:"partition,omitempty"`
}

type sortingObject sorting

func (s sorting) MarshalJSON() ([]byte, error) {
	if s.Partition == "" {
		return json.Marshal(s.By)
	}
	return json.Marshal(sortingObject(s))
}

func (s *sorting) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &s.By)
	}
	return decodeStrictly(data, (*sortingObject)(s))
}

// Validate reports preferences that no provider can meet.
func (p Preferences) Validate() error {
	if p.f == nil {
		return nil
	}
	// The service would read an empty allow-list as no allow-list.
	if p.f.Only != nil && len(p.f.Only) == 0 {
		return errors.New("routing: no provider is left: the Only lists of the client, agent and task have none in common")
	}
	if c := p.f.DataCollection; c != "" && c != allow && c != deny {
		return fmt.Errorf("routing: data_collection is %q; it must be %q or %q", c, allow, deny)
	}
	m := p.f.MaxPrice
	for _, price := range [...]money.USD{m.Prompt, m.Completion, m.Request, m.Image, m.Audio} {
		if price.Sign() < 0 {
			return fmt.Errorf("routing: the maximum price %s is negative", price)
		}
	}
	return nil
}

// MarshalJSON writes p in the shape of OpenRouter's provider object.
func (p Preferences) MarshalJSON() ([]byte, error) {
	if p.f == nil {
		return []byte("{}"), nil
	}
	return json.Marshal(p.f)
}

// UnmarshalJSON reads what MarshalJSON writes. It refuses an unknown or repeated key,
// since a misspelt or overruled restriction would otherwise restrict nothing.
func (p *Preferences) UnmarshalJSON(data []byte) error {
	var parsed Preferences
	if err := decodeStrictly(data, &parsed.f); err != nil {
		return fmt.Errorf("routing: %w", err)
	}
	if err := parsed.Validate(); err != nil {
		return err
	}
	*p = parsed
	return nil
}

func decodeStrictly[T any](data []byte, v *T) error {
	return jsonv2.Unmarshal(data, v, jsonv2.RejectUnknownMembers(true))
}
