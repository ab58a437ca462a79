package openrouter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

// steering is the provider object of an endpoint that takes only some of its keys.
type steering map[string]json.RawMessage

// steer returns the routing and the options of a request for an endpoint that takes only
// the given keys. It refuses any other that the request sets, and any restriction of the
// client's. What the client merely prefers is for the endpoints that take it.
func (c *Client) steer(what string, own routing.Preferences, options model.ProviderOptions, takes ...string) (steering, error) {
	all, err := keysOf(c.cfg.Routing.Merge(own))
	if err != nil {
		return nil, invalid(err)
	}
	asked, _ := keysOf(own) // a part of all
	var refused []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if slices.Contains(takes, key) {
			continue
		}
		value := string(all[key])
		permits := key == "data_collection" && value == `"allow"` ||
			key == "allow_fallbacks" && value == "true" || key == "require_parameters" && value == "false"
		prefers := key == "order" || key == "sort" || strings.HasPrefix(key, "preferred_")
		if !permits && (!prefers || asked[key] != nil) {
			refused = append(refused, key)
		}
		delete(all, key)
	}
	if refused != nil {
		return nil, failure(model.ErrUnsupported, "the service cannot route %s by %s; leave that out of the request's Routing "+
			"and Config.Routing, or use a client of its own for these calls", what, strings.Join(refused, ", "))
	}
	if len(options) > 0 {
		if all["options"], err = json.Marshal(options); err != nil {
			return nil, invalid(fmt.Errorf("ProviderOptions: %w", err))
		}
	}
	return all, nil
}

func keysOf(p routing.Preferences) (keys steering, err error) {
	text, err := p.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &keys)
	}
	return keys, cmp.Or(err, p.Validate())
}
