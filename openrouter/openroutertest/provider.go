package openroutertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

// preferences is the request's provider object. It lists every key that the
// service knows, since any other is refused.
type preferences struct {
	Order          []string `json:"order"`
	Only           []string `json:"only"`
	Ignore         []string `json:"ignore"`
	AllowFallbacks *bool    `json:"allow_fallbacks"`
	MaxPrice       struct {
		// A json.Number takes both a number and a string, as the service does.
		Prompt     json.Number `json:"prompt"`
		Completion json.Number `json:"completion"`
		Request    json.Number `json:"request"`
		Image      json.Number `json:"image"`
		Audio      json.Number `json:"audio"`
	} `json:"max_price"`

	// These are accepted, and do not affect the choice.
	RequireParameters bool            `json:"require_parameters"`
	DataCollection    string          `json:"data_collection"`
	ZDR               bool            `json:"zdr"`
	Distillable       bool            `json:"enforce_distillable_text"`
	Quantizations     []string        `json:"quantizations"`
	Sort              json.RawMessage `json:"sort"`
	MinThroughput     json.RawMessage `json:"preferred_min_throughput"`
	MaxLatency        json.RawMessage `json:"preferred_max_latency"`
}

func parsePreferences(raw json.RawMessage) (preferences, error) {
	var p preferences
	if raw == nil {
		return p, nil
	}
	// The decoder ignores case, but the service does not.
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(raw, &keys)
	for key := range keys {
		if key != strings.ToLower(key) {
			return p, fmt.Errorf("provider: unknown field %q", key)
		}
	}
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&p); err != nil {
		return p, fmt.Errorf("provider: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if !slices.Contains([]string{"", "allow", "deny"}, p.DataCollection) {
		return p, fmt.Errorf(`provider: data_collection is %q; expected "allow" or "deny"`, p.DataCollection)
	}
	return p, nil
}

func (p preferences) affords(m Model) bool {
	within := func(price model.USD, ceiling json.Number) bool {
		if ceiling == "" {
			return true
		}
		limit, err := money.ParseDecimal(ceiling.String())
		return err == nil && money.Decimal(price).LessThanOrEqual(limit)
	}
	return within(m.PromptPrice, p.MaxPrice.Prompt) && within(m.CompletionPrice, p.MaxPrice.Completion)
}

// admitted returns the providers among which the server may choose.
func (p preferences) admitted(providers []string) []string {
	providers = slices.DeleteFunc(slices.Clone(providers), func(name string) bool {
		return listed(name, p.Ignore...) || (len(p.Only) > 0 && !listed(name, p.Only...))
	})
	for _, wanted := range p.Order {
		if i := slices.IndexFunc(providers, func(name string) bool { return listed(name, wanted) }); i >= 0 {
			return providers[i : i+1]
		}
	}
	if len(p.Order) > 0 && p.AllowFallbacks != nil && !*p.AllowFallbacks {
		return nil
	}
	return providers
}

// listed ignores a variant, as in "deepinfra/turbo".
func listed(provider string, slugs ...string) bool {
	return slices.ContainsFunc(slugs, func(entry string) bool {
		base, _, _ := strings.Cut(entry, "/")
		return slug(base) == slug(provider)
	})
}

func slug(provider string) string {
	// The one common provider whose slug is not its name.
	if provider == "Google" {
		return "google-vertex"
	}
	return strings.ToLower(strings.ReplaceAll(provider, " ", "-"))
}

// upstreams takes providers in turn, and keeps a session with its first one.
type upstreams struct {
	mu     sync.Mutex
	turn   int
	pinned map[string]string
}

func (u *upstreams) next(providers []string, session string) string {
	u.mu.Lock()
	defer u.mu.Unlock()
	if name := u.pinned[session]; slices.Contains(providers, name) {
		return name
	}
	name := providers[u.turn%len(providers)]
	u.turn++
	if session != "" {
		put(&u.pinned, session, name)
	}
	return name
}

// put makes the zero value of a struct with maps ready to use.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
