package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/engine"
)

// ErrNoIdentity refuses a run that has a [PolicyProvider] and nobody to ask it about.
var ErrNoIdentity = errors.New("a policy provider is registered, but the run has no identity; set one with harness.WithIdentity")

// Identity says who is acting, and for whom.
type Identity struct {
	// Agent is who acts. If you leave it empty, it is the name of the agent at
	// work. A delegate always acts under its own name.
	Agent string `json:"agent,omitempty"`
	// Subject is the person or workload on whose behalf the work is done.
	Subject string   `json:"subject,omitempty"`
	Roles   []string `json:"roles,omitempty"`
	// Ancestry lists the agents that handed the work down, the first one first.
	// The harness fills it in.
	Ancestry []string `json:"ancestry,omitempty"`
}

// HasRole reports whether role is among the identity's.
func (id Identity) HasRole(role string) bool { return slices.Contains(id.Roles, role) }

// WithIdentity sets who acts within ctx. An identity with nothing in it is none.
//
// An identity that is already set can only be narrowed: the roles are those that
// both have, and the subject and the agent stay. Naming another subject denies
// every tool.
func WithIdentity(ctx context.Context, id Identity) context.Context {
	if id.Agent == "" && id.Subject == "" && len(id.Roles) == 0 && rulesOf(ctx).lacksIdentity() {
		return ctx
	}
	id.Roles, id.Ancestry = slices.Clone(id.Roles), nil
	return with(ctx, func(r *rules) {
		outer := r.identity
		if outer == nil {
			r.identity, r.named, r.roles = &id, len(engine.From(ctx).Agents()), [][]string{id.Roles}
			return
		}
		if id.Subject != "" && id.Subject != outer.Subject {
			refusal := fmt.Sprintf("the run acts for %q, and cannot change to acting for %q", outer.Subject, id.Subject)
			r.policies = place(ctx, r.policies, &Policy{refusal: refusal})
		}
		roles := slices.DeleteFunc(id.Roles, func(role string) bool { return !outer.HasRole(role) })
		r.identity, r.asked = &Identity{Agent: outer.Agent, Subject: outer.Subject, Roles: roles}, 0
		r.roles = append(slices.Clip(r.roles), roles)
	})
}

func (r *rules) lacksIdentity() bool { return r == nil || r.identity == nil }

// IdentityOf returns who is acting in ctx, or false if no identity was set.
func IdentityOf(ctx context.Context) (Identity, bool) {
	r := rulesOf(ctx)
	if r.lacksIdentity() {
		return Identity{}, false
	}
	id := *r.identity
	id.Roles = slices.Clone(id.Roles)
	agents := engine.From(ctx).Agents()
	if id.Agent != "" && len(agents) > r.named {
		agents[r.named] = id.Agent
	} else if id.Agent != "" {
		agents = append(agents, id.Agent)
	}
	if last := len(agents) - 1; last >= 0 {
		id.Agent = agents[last]
		id.Ancestry = append(id.Ancestry, agents[:last]...)
	}
	return id, true
}
