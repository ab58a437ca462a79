package workflow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/routing"
)

// agent makes the agent of spec with a node's settings over it. It returns nil if that
// is faulty.
func (b *builder) agent(g *graph, spec *agentSpec, over *runConfigSpec, fallbackName string) *agent.Agent {
	instructions := cmp.Or(over.SystemInstructions.Override, spec.Instructions)
	if more := over.SystemInstructions.Append; more != "" {
		instructions = strings.TrimLeft(strings.TrimRight(instructions, "\n")+"\n\n"+more, "\n")
	}
	cfg := agent.Config{
		Name: cmp.Or(spec.Name, spec.Role, fallbackName), Role: spec.Role, Goal: spec.Goal, Backstory: spec.Backstory, Instructions: instructions,
		Routing: spec.Routing.preferences().Merge(over.Routing.preferences()), Options: spec.Options.Merge(over.Options),
		MaxTurns: cmp.Or(over.MaxTurns, spec.MaxTurns), MaxParallelTools: spec.MaxParallelTools,
		Routers: b.routers(spec), Budget: spec.Budget, CanGiveUp: spec.CanGiveUp, Prompts: b.prompts,
	}
	switch spec.Compact {
	case "Trim":
		cfg.Compact = agent.Trim(0)
	case "Summarize":
		cfg.Compact = agent.Summarize(0)
	}
	chosen := cmp.Or(b.host.Models[g.defaultModel], Model{ID: g.defaultModel})
	listed := map[string]bool{}
	for _, level := range []*modelSpec{&spec.modelSpec, &over.modelSpec} {
		if b.Has(&level.Model) {
			chosen = b.model(&level.Model)
		}
		if len(level.Options.ServerTools) > 0 {
			b.needNetwork(&level.Options.ServerTools)
		}
		b.checkIDs(level.Options.Fallbacks)
		for i, name := range level.Tools {
			if t := b.tool(g, &level.Tools[i]); t != nil && !listed[name] {
				cfg.Tools, listed[name] = append(cfg.Tools, t), true
			}
		}
	}
	for i := range spec.Delegates {
		if delegate := b.delegate(g, &spec.Delegates[i]); delegate != nil {
			cfg.Delegates = append(cfg.Delegates, delegate)
		}
	}
	if cfg.Model = chosen.ID; chosen.Chat == nil {
		chosen.Chat = b.host.Chat
	}
	if chosen.Chat == nil {
		b.Failf(b.Where(spec), "the host has no Chat for this agent to think with")
		return nil
	}
	a, err := agent.New(chosen.Chat, cfg)
	if err != nil {
		b.Failf(b.Where(spec), "%s", oneLine(err))
	}
	return a
}

func (b *builder) delegate(g *graph, source *agentSource) *agent.Agent {
	spec := source.Agent
	if !b.Has(&source.Agent) && !b.Has(&source.AgentFile) {
		b.Failf(b.Where(source), "a delegate needs one of: agent, agentFile")
	}
	if spec == nil {
		return nil
	}
	key := shared[agentSpec]{spec, g.inherited}
	a, made := b.delegates[key]
	if !made {
		if spec.Name == "" && spec.Role == "" {
			b.Failf(b.Where(source), "a delegate needs a name or a role, by which its caller knows it")
		}
		a = b.agent(g, spec, &runConfigSpec{}, "delegate")
		b.delegates[key] = a
	}
	return a
}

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
	return Model{ID: *name}
}

// checkIDs is for the places at which a model cannot bring a Chat of its own.
func (b *builder) checkIDs(ids []string) {
	for i, id := range ids {
		if !strings.Contains(id, "/") {
			b.Failf(b.Where(&ids[i]), `the model %q is no id such as "openai/gpt-5-mini"`, id)
		}
	}
}

func (b *builder) routers(spec *agentSpec) (routers []agent.Router) {
	if q := spec.Cheapest; q != nil {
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
