package harness

import (
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/model"
)

// uncounted returns the part of a chat's reported usage that did not pass the
// gate within scope. That is all of it for a chat of another make, none of it
// for a wrapped client, and some of it for a wrapper that fails over from the
// one to the other. Such a wrapper may or may not add up the two.
func uncounted(scope *engine.Scope, made, answered bool, reported model.Usage, err error) model.Usage {
	rest := reported
	if made {
		counted := scope.Bill().Total()
		_, within := jobs.Excess(counted, reported)
		switch {
		case reported == counted, err != nil && within, answered && reported.ModelCalls <= counted.ModelCalls:
			return model.Usage{}
		case reported.ModelCalls > 1:
			if beyond, summed := jobs.Excess(reported, counted); summed {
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
