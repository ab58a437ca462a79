package workflow

import (
	"cmp"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
)

// agent makes the agent of spec with a node's settings over it. It returns nil if that
// is faulty.
func (b *builder) agent(g *graph, spec *agentSpec, over *runConfigSpec, fallbackName string) *agent.Agent {
	if !b.affords(spec, over) {
		return nil
	}
	instructions := spec.Instructions
	if b.Has(&over.SystemInstructions.Override) {
		instructions = over.SystemInstructions.Override
	}
	if more := over.SystemInstructions.Append; more != "" {
		instructions = strings.TrimLeft(strings.TrimRight(instructions, "\n")+"\n\n"+more, "\n")
	}
	cfg := agent.Config{
		Name: cmp.Or(spec.Name, spec.Role, fallbackName), Role: spec.Role, Goal: spec.Goal, Backstory: spec.Backstory, Instructions: instructions,
		Routing: spec.Routing.preferences().Merge(over.Routing.preferences()), Options: spec.Options.Merge(over.Options),
		MaxTurns: cmp.Or(over.MaxTurns, spec.MaxTurns), MaxParallelTools: spec.MaxParallelTools,
		Routers: b.routers(spec, over), Budget: spec.Budget, CanGiveUp: spec.CanGiveUp, Prompts: b.prompts,
	}
	switch spec.Compact {
	case "Trim":
		cfg.Compact = agent.Trim(0)
	case "Summarize":
		cfg.Compact = agent.Summarize(0)
	}
	chosen := cmp.Or(b.host.Models[g.defaultModel], Model{ID: g.defaultModel})
	if over.Tools != nil && len(over.Tools) == 0 {
		b.Failf(b.Where(&over.Tools), "these tools are added to the agent's; to take some away, use policy.tools")
	}
	listed := map[string]bool{}
	for _, level := range []*modelSpec{&spec.modelSpec, &over.modelSpec} {
		if b.Has(&level.Model) {
			chosen = b.model(&level.Model)
		}
		b.checkOptions(&level.Options)
		for i := range level.Tools {
			for _, t := range b.pick(g, &level.Tools[i]) {
				if name := toolName(t); !listed[name] {
					cfg.Tools, listed[name] = append(cfg.Tools, t), true
				}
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

// affords counts an agent against the limits, since each node that shares it makes its own.
func (b *builder) affords(spec *agentSpec, over *runConfigSpec) bool {
	at := b.Where(spec)
	b.SpendText(at, spec.Role, spec.Goal, spec.Backstory, spec.Instructions, over.SystemInstructions.Override, over.SystemInstructions.Append)
	r, o := &spec.Routing, &spec.Options
	return b.Spend(at, len(spec.Tools)+len(spec.Delegates)+len(spec.Escalate)+len(r.Order)+len(r.Only)+len(r.Ignore)+len(r.Quantizations)+len(o.Extra))
}

func (b *builder) delegate(g *graph, source *agentSource) *agent.Agent {
	spec := source.Agent
	if !b.Has(&source.Agent) && !b.Has(&source.AgentFile) {
		b.Failf(b.Where(source), "a delegate needs one of: agent, agentFile; a remote agent is a tool of the host, and goes under tools")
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
