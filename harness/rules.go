package harness

import (
	"context"
	"slices"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
)

// rules is all that governs the work within a context. It is immutable: each
// With function adds to a copy, and takes nothing away.
type rules struct {
	account *account
	shared  []NamedBudget

	identity *Identity
	// roles are those that the identity has had, before each narrowing and now.
	roles [][]string
	// named is how many agents were at work when the identity's Agent was set.
	named int

	policies  []placed[*Policy]
	providers []placed[PolicyProvider]
	// asked is how many of the providers have given their policy for the agent
	// that is at work.
	asked     int
	approvers []placed[Approver]
	// began is set in a resumed run that began under providers.
	began *firstGrant
	// needsProvider is set in a worker whose caller had one.
	needsProvider bool
}

// placed is a rule with the depth in a run at which it was set, 0 being outside.
type placed[T any] struct {
	rule  T
	depth int
}

func place[T any](ctx context.Context, list []placed[T], rule T) []placed[T] {
	return append(slices.Clip(list), placed[T]{rule, engine.From(ctx).Depth()})
}

// rulesOf returns nil if nothing governs ctx.
func rulesOf(ctx context.Context) *rules {
	r, _ := ctx.Value(ctxkey.Guard{}).(*rules)
	return r
}

// accountOf returns nil if no budget governs ctx.
func accountOf(ctx context.Context) *account {
	if r := rulesOf(ctx); r != nil {
		return r.account
	}
	return nil
}

func with(ctx context.Context, change func(*rules)) context.Context {
	var r rules
	if outer := rulesOf(ctx); outer != nil {
		r = *outer
	}
	change(&r)
	return context.WithValue(ctx, ctxkey.Guard{}, &r)
}

// AdmitRun is asked by package run before a pipeline or an agent begins.
func (r *rules) AdmitRun() error {
	if len(r.providers) == 0 && (r.began != nil || r.needsProvider) {
		return ErrNoProvider
	}
	if len(r.providers) > 0 && r.identity == nil {
		return ErrNoIdentity
	}
	return nil
}
