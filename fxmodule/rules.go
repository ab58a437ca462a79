package fxmodule

import (
	"context"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
)

// ruleParams are what an application may provide to govern every run.
type ruleParams struct {
	fx.In
	Policies harness.PolicyProvider `optional:"true"`
	Service  service                `optional:"true"`
	Approver harness.Approver       `optional:"true"`
}

func (p ruleParams) hooks() []run.Hooks {
	return []run.Hooks{{Prepare: func(ctx context.Context) context.Context {
		// Prices for a Chat that the application has wrapped beyond recognition.
		if p.Service.catalog != nil && catalog.FromContext(ctx) == nil {
			ctx = catalog.NewContext(ctx, p.Service.catalog)
		}
		if p.Policies != nil {
			ctx = harness.WithPolicyProvider(ctx, p.Policies)
		}
		if p.Approver != nil {
			ctx = harness.WithApprover(ctx, p.Approver)
		}
		return ctx
	}}}
}
