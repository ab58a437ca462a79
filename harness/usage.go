package harness

import (
	"slices"

	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// uncounted returns the part of a chat's reported usage that did not pass the
// gate within scope. That is all of it for a chat of another make, none of it
// for a wrapped client, and some of it for a wrapper that fails over from the
// one to the other. Such a wrapper may or may not add up the two.
func uncounted(scope *run.Scope, made, answered bool, reported model.Usage, err error) model.Usage {
	rest := reported
	if made {
		counted := scope.Bill().Total()
		_, within := minus(counted, reported)
		switch {
		case reported == counted, err != nil && within, answered && reported.ModelCalls <= counted.ModelCalls:
			return model.Usage{}
		case reported.ModelCalls > 1:
			if beyond, summed := minus(reported, counted); summed {
				rest = beyond
			}
		}
	}
	rest.ModelCalls = max(rest.ModelCalls, 1)
	if !reported.Cost.IsSet() {
		rest.UnpricedCalls = rest.ModelCalls
	}
	return rest
}

// minus returns u less part, and whether u can be a sum that includes part.
func minus(u, part model.Usage) (model.Usage, bool) {
	d, err := jobs.Minus(u, part)
	return d, err == nil && slices.Min([]int{
		d.Cost.Sign(), d.ModelCalls, d.PromptTokens, d.CompletionTokens, d.TotalTokens,
		d.CachedTokens, d.CacheWriteTokens, d.ReasoningTokens, d.UnpricedCalls,
	}) >= 0
}
