package harness

import (
	"context"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

const webSearch, webFetch = "openrouter:web_search", "openrouter:web_fetch"

// restrict holds the tools that the service itself would run to the policy. One
// that the request lists is left out; one that it implies denies the call.
func (r *rules) restrict(ctx context.Context, req *model.Request) error {
	if len(r.policies)+len(r.providers) == 0 {
		return nil
	}
	implied := impliedTools(req)
	if len(implied)+len(req.ServerTools) == 0 {
		return nil
	}
	g, err := r.grant(ctx)
	if err != nil {
		return err
	}
	for _, name := range implied {
		if reason := g.refuseServerTool(name); reason != "" {
			if scope := engine.From(ctx); scope != nil {
				scope.Deny(run.Denial{Tool: name, Reason: reason})
			}
			return &DeniedError{Tool: name, Reason: reason}
		}
	}
	req.ServerTools = slices.DeleteFunc(slices.Clone(req.ServerTools), func(t model.ServerTool) bool { return g.refuseServerTool(t.Type) != "" })
	return nil
}

func (g grant) refuseServerTool(name string) string {
	effects := tool.Network | tool.Write // as any tool that declares nothing
	if name == webSearch || name == webFetch {
		effects = tool.Network | tool.Read
	}
	if slices.ContainsFunc(g, func(p placed[*Policy]) bool { return p.rule.Approve.Has(effects) }) {
		return "it needs approval, which the service cannot wait for"
	}
	return g.refuseTool(name, effects)
}

// impliedTools returns the tools that req turns on without listing them.
func impliedTools(req *model.Request) (names []string) {
	for _, p := range req.Plugins {
		if name, ok := map[string]string{"web": webSearch, "web-fetch": webFetch}[p.ID]; ok && !disabled(p) {
			names = append(names, name)
		}
	}
	online := func(id string) bool { return bringsTools(id) || searches(id) }
	if online(req.Model) || slices.ContainsFunc(req.Fallbacks, online) || req.Extra["web_search_options"] != nil || req.Extra["preset"] != nil {
		names = append(names, webSearch)
	}
	return names
}

// bringsTools reports whether a model id turns on searches, or a preset that may.
func bringsTools(id string) bool {
	return strings.Contains(id, ":online") || strings.Contains(id, "@preset/")
}

// searches reports whether a model searches the web by itself. No field of the
// catalog says so.
func searches(id string) bool {
	return strings.HasPrefix(id, "perplexity/") || strings.Contains(id, "-search-preview") || strings.Contains(id, "deep-research")
}
