package workflow

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// model returns what the name at an address stands for.
func (b *builder) model(name *string) Model {
	m, known := b.host.Models[*name]
	if known {
		return m
	}
	if !strings.Contains(*name, "/") {
		b.Failf(b.Where(name), `the model %q is no id such as "openai/gpt-5-mini", and no name of the host's%s`,
			*name, b.Hint(*name, slices.Values(slices.Sorted(maps.Keys(b.host.Models)))))
	}
	b.checkReach(name, model.Request{Model: *name})
	return Model{ID: *name}
}

// checkIDs is for the places at which a model cannot bring a Chat of its own.
func (b *builder) checkIDs(ids []string) {
	for i, id := range ids {
		if !strings.Contains(id, "/") {
			b.Failf(b.Where(&ids[i]), `the model %q is no id such as "openai/gpt-5-mini"`, id)
		}
		b.checkReach(&ids[i], model.Request{Model: id})
	}
}

// checkOptions finds what the client or the ceiling would refuse at the first call.
func (b *builder) checkOptions(o *model.Options) {
	const maxFallbacks = 3
	if b.checkedOptions[o] {
		return
	}
	b.checkedOptions[o] = true
	if b.checkIDs(o.Fallbacks); len(o.Fallbacks) > maxFallbacks {
		b.Failf(b.Where(&o.Fallbacks), "there may be %d fallbacks", maxFallbacks)
	}
	if o.Reasoning.Effort != "" && o.Reasoning.MaxTokens != 0 {
		b.Failf(b.Where(&o.Reasoning), "reasoning has effort and maxTokens; keep one")
	}
	if !slices.Contains([]model.Cache{"", model.Cache5m, model.Cache1h}, o.Cache) {
		b.Failf(b.Where(&o.Cache), "cache must be %s or %s", model.Cache5m, model.Cache1h)
	}
	for i := range o.ServerTools {
		if !b.Has(&o.ServerTools[i].Type) {
			b.Failf(b.Where(&o.ServerTools[i]), `a server tool lacks the key "type"`)
			continue
		}
		b.checkReach(&o.ServerTools[i].Type, model.Request{ServerTools: o.ServerTools[i : i+1]})
	}
	for i := range o.Plugins {
		if !b.Has(&o.Plugins[i].ID) {
			b.Failf(b.Where(&o.Plugins[i]), `a plugin lacks the key "id"`)
		}
		b.checkReach(&o.Plugins[i], model.Request{Plugins: o.Plugins[i : i+1]})
	}
	if o.Extra != nil {
		b.checkReach(&o.Extra, model.Request{Extra: o.Extra})
	}
}

// routers leaves out cheapest for a node that states its model.
func (b *builder) routers(spec *agentSpec, over *runConfigSpec) (routers []agent.Router) {
	if q := spec.Cheapest; q != nil {
		b.forbid("an agent with cheapest, which chooses it", keys{"model": &spec.Model})
		b.checkFilter(&q.Authors, "authors")
	}
	if q := spec.Cheapest; q != nil && over.Model == "" {
		routers = append(routers, agent.Cheapest(catalog.Query{
			Authors: q.Authors, Reasoning: q.Reasoning, MinContext: q.MinContext, IncludeFree: q.IncludeFree,
			MaxPromptPrice: q.MaxPromptPrice, MaxCompletionPrice: q.MaxCompletionPrice,
		}))
	}
	if b.checkIDs(spec.Escalate); len(spec.Escalate) > 0 {
		routers = append(routers, agent.Escalate(spec.Escalate...))
	}
	return routers
}
