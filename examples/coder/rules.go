package main

import (
	"context"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
)

var budget = harness.Budget{MaxCost: model.MustUSD("0.25"), MaxToolCalls: 30, MaxDuration: 5 * time.Minute}

// govern says who the agent works for, what it may do and what it may spend.
func govern(ctx context.Context, roles ...string) context.Context {
	ctx = harness.WithIdentity(ctx, harness.Identity{Subject: "nightly-build", Roles: roles})
	ctx = harness.WithPolicyProvider(ctx, harness.PolicyFunc(policy))
	return harness.WithBudget(ctx, budget)
}

// policy lets the agent change the code but not its test. Since not all of the
// repository may be written to, commands get it read-only.
func policy(_ context.Context, id harness.Identity) (harness.Policy, error) {
	p := harness.Policy{
		Tools:             []string{"*_file", "*_files", "run_command", "run_tests", "deploy"},
		Resources:         []string{"repo/total.sh", "deploy/staging"},
		ReadOnlyResources: []string{"repo/**"},
	}
	if id.HasRole("releaser") {
		p.Resources = append(p.Resources, "deploy/production")
	}
	return p, nil
}
