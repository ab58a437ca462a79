package harness_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/tool"
)

func TestIdentityAndGrantThroughDelegation(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Handle(eager)
	deploy, deploys := probe("deploy")
	read, reads := probe("read")
	helper := newAgent(t, srv.Client(), agent.Config{Name: "helper", Tools: []tool.Tool{deploy, read}})
	lead := newAgent(t, srv.Client(), agent.Config{Name: "lead", Delegates: []*agent.Agent{helper}})

	var asked []harness.Identity
	var trouble error
	ctx := harness.WithPolicyProvider(t.Context(), harness.PolicyFunc(func(_ context.Context, id harness.Identity) (harness.Policy, error) {
		if asked = append(asked, id); id.Agent == "helper" {
			return anyTool, trouble
		}
		return harness.Policy{Tools: []string{"delegate_to_*", "read"}}, nil
	}))
	_, err := lead.Run(harness.WithIdentity(ctx, harness.Identity{}), work)
	require.ErrorIs(t, err, harness.ErrNoIdentity)
	_, err = srv.Client().Complete(ctx, hi(1))
	require.ErrorIs(t, err, harness.ErrNoIdentity)
	require.ErrorIs(t, use(ctx, read, ""), harness.ErrNoIdentity)
	require.Empty(t, srv.Requests())

	roles := []string{"dev"}
	ctx = harness.WithIdentity(ctx, harness.Identity{Agent: "coder-1", Subject: "user-1", Roles: roles, Ancestry: []string{"forged"}})
	_, err = lead.Run(ctx, work)
	require.NoError(t, err)
	require.Equal(t, []harness.Identity{
		{Agent: "coder-1", Subject: "user-1", Roles: roles},
		{Agent: "helper", Subject: "user-1", Roles: roles, Ancestry: []string{"coder-1"}},
	}, asked)
	require.Equal(t, []int64{1, 0}, []int64{reads.Load(), deploys.Load()}, "a delegate has no more than its caller")

	trouble = errors.New("the database is down")
	res, err := lead.Run(ctx, work)
	require.ErrorIs(t, err, trouble)
	require.Equal(t, 1, res.Usage.ModelCalls)
}

func TestIdentityOnlyNarrows(t *testing.T) {
	ctx := harness.WithPolicyProvider(t.Context(), harness.PolicyFunc(func(_ context.Context, id harness.Identity) (harness.Policy, error) {
		if id.HasRole("trainee") && !id.HasRole("admin") {
			return harness.Policy{Tools: []string{"read"}}, nil
		}
		return anyTool, nil
	}))
	node := inRun(harness.WithIdentity(ctx, harness.Identity{Subject: "user-1", Roles: []string{"trainee"}}), t)
	read, _ := probe("read")
	deploy, _ := probe("deploy")
	for _, claimed := range []harness.Identity{{Roles: []string{"trainee", "admin"}}, {Agent: "root"}, {}} {
		inner := harness.WithIdentity(node, claimed)
		id, _ := harness.IdentityOf(inner)
		require.Equal(t, "user-1", id.Agent+id.Subject)
		require.NoError(t, use(inner, read, ""))
		denied(t, use(inner, deploy, ""))
	}
	require.Contains(t, denied(t, use(harness.WithIdentity(node, harness.Identity{Subject: "user-2"}), read, "")), "cannot change")
}
