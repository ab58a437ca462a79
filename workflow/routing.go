package workflow

import "github.com/agentmesh/agentmesh/routing"

type preferences = routing.Preferences

var preferring = map[string]func(preferences) preferences{
	"LowCost": preferences.PreferLowCost, "LowLatency": preferences.PreferLowLatency,
	"HighThroughput": preferences.PreferHighThroughput, "ToolAccuracy": preferences.PreferToolAccuracy,
}

func (spec *routingSpec) preferences() (p preferences) {
	switchOn := func(on bool, state func(preferences) preferences) {
		if on {
			p = state(p)
		}
	}
	list := func(names []string, state func(preferences, ...string) preferences) {
		switchOn(names != nil, func(p preferences) preferences { return state(p, names...) })
	}
	switchOn(spec.Prefer != "", preferring[spec.Prefer])
	switchOn(spec.DenyDataCollection, preferences.DenyDataCollection)
	switchOn(spec.RequireZeroDataRetention, preferences.RequireZeroDataRetention)
	switchOn(spec.RequireDistillable, preferences.RequireDistillable)
	list(spec.Order, preferences.WithOrder)
	list(spec.Only, preferences.Only)
	list(spec.Ignore, preferences.Ignore)
	list(spec.Quantizations, preferences.WithQuantizations)
	p = prefer(p, spec.AllowFallbacks, preferences.AllowFallbacks)
	p = prefer(p, spec.RequireParameters, preferences.RequireParameters)
	p = prefer(p, spec.SortAcrossModels, preferences.SortAcrossModels)
	p = prefer(p, spec.MaxPrice, preferences.WithMaxPrice)
	p = prefer(p, spec.PreferLatencyBelow, preferences.PreferLatencyBelow)
	return prefer(p, spec.PreferThroughputAbove, preferences.PreferThroughputAbove)
}

// prefer adds value to p, if the file states it.
func prefer[T any](p preferences, value *T, state func(preferences, T) preferences) preferences {
	if value == nil {
		return p
	}
	return state(p, *value)
}
