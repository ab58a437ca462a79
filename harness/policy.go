package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentmesh/agentmesh/tool"
)

// Policy says what may be done. Under a policy everything else is denied, so the
// zero value denies every tool.
//
// Names are patterns, in which * stands for any text without a slash, and a
// part ** for any number of parts: "delegate_to_*", "workspace/src/**".
type Policy struct {
	// Tools may be offered and run. The service's own, such as
	// "openrouter:web_search", need Network as well.
	Tools []string `json:"tools,omitempty"`
	// Resources may be touched by any allowed tool, and ReadOnlyResources by
	// those that do not write. See [tool.Touches].
	Resources         []string `json:"resources,omitempty"`
	ReadOnlyResources []string `json:"read_only_resources,omitempty"`
	// Network allows tools that declare [tool.Network].
	Network bool `json:"network,omitempty"`
	// Approve names the effects for which each call needs an [Approver].
	Approve tool.Effects `json:"approve,omitempty"`
	// ApprovalTimeout is how long a durable run waits for an approval before it takes
	// that as refused. The default is a week.
	ApprovalTimeout time.Duration `json:"approve_within,omitempty"`

	refusal string // says why the harness itself put in a policy that denies all
}

// WithPolicy adds a policy to those that govern ctx. What one denies is denied,
// and what one wants approved must be, so an inner policy can only narrow.
func WithPolicy(ctx context.Context, p Policy) context.Context {
	p.Tools, p.Resources, p.ReadOnlyResources = slices.Clone(p.Tools), slices.Clone(p.Resources), slices.Clone(p.ReadOnlyResources)
	return with(ctx, func(r *rules) { r.policies = place(ctx, r.policies, &p) })
}

// PolicyProvider says what an identity may do. It is asked when an agent begins,
// delegates included, and for each tool that a node calls by itself. A delegate
// gets no more than the agents above it have.
type PolicyProvider interface {
	Policy(ctx context.Context, id Identity) (Policy, error)
}

// PolicyFunc adapts a function to [PolicyProvider].
type PolicyFunc func(ctx context.Context, id Identity) (Policy, error)

// Policy calls f.
func (f PolicyFunc) Policy(ctx context.Context, id Identity) (Policy, error) { return f(ctx, id) }

// WithPolicyProvider has p govern ctx. Work with no identity is then refused with
// [ErrNoIdentity]. Under fxmodule, provide a PolicyProvider instead.
func WithPolicyProvider(ctx context.Context, p PolicyProvider) context.Context {
	return with(ctx, func(r *rules) { r.providers = place(ctx, r.providers, p) })
}

// grant is every policy that applies.
type grant []placed[*Policy]

// grant asks the providers that have not yet answered for whoever acts in ctx.
func (r *rules) grant(ctx context.Context) (grant, error) {
	if r == nil {
		return nil, nil
	}
	if err := r.AdmitRun(); err != nil {
		return nil, err
	}
	g := grant(slices.Clip(r.policies))
	if r.asked == len(r.providers) {
		return g, nil
	}
	if r.began != nil {
		g = append(g, r.began.bind(ctx, r.providers)...)
	}
	id, _ := IdentityOf(ctx)
	provided, err := consult(ctx, r.providers[r.asked:], id, r.roles)
	return append(g, provided...), err
}

// consult asks each provider about id with each set of roles that it has had. A role
// can restrict as well as allow, so shedding one must gain nothing.
func consult(ctx context.Context, providers []placed[PolicyProvider], id Identity, had [][]string) (g grant, err error) {
	for _, provider := range providers {
		for _, roles := range had {
			id.Roles = slices.Clone(roles)
			p, err := provider.rule.Policy(ctx, id)
			if err != nil {
				return nil, fmt.Errorf("policy provider: %w", err)
			}
			g = append(g, placed[*Policy]{&p, provider.depth})
		}
	}
	return g, nil
}

// refuseTool returns why a tool may not be used at all, or "".
func (g grant) refuseTool(name string, effects tool.Effects) string {
	for _, p := range g {
		switch {
		case p.rule.refusal != "":
			return p.rule.refusal
		case !slices.ContainsFunc(p.rule.Tools, func(pattern string) bool { return matches(pattern, name) }):
			return "the policy does not allow this tool"
		case effects.Has(tool.Network) && !p.rule.Network:
			return "the policy does not allow network access"
		}
	}
	return ""
}

// refuseResource returns why a resource may not be touched so, or "".
func (g grant) refuseResource(resource string, effects tool.Effects) string {
	covers := func(pattern string) bool { return covers(pattern, resource) }
	for _, p := range g {
		switch {
		case slices.ContainsFunc(p.rule.Resources, covers):
		case !slices.ContainsFunc(p.rule.ReadOnlyResources, covers):
			return fmt.Sprintf("the policy does not allow the resource %q", resource)
		case effects.Has(tool.Write):
			return fmt.Sprintf("the policy allows only reading the resource %q", resource)
		}
	}
	return ""
}

// matches takes a malformed pattern to match nothing.
func matches(pattern, name string) bool {
	ok, _ := doublestar.Match(pattern, name)
	return ok
}

func covers(pattern, resource string) bool {
	// A name that climbs, as a model may write one, is not where it seems to be.
	for part := range strings.FieldsFuncSeq(resource, func(r rune) bool { return r == '/' || r == '\\' }) {
		if part == ".." {
			return false
		}
	}
	if resource == "**" {
		return pattern == "**"
	}
	if top, isTree := strings.CutSuffix(resource, "/**"); isTree {
		return (pattern == "**" || strings.HasSuffix(pattern, "/**")) && matches(pattern, top)
	}
	return matches(pattern, resource)
}

// Permits reports whether the policies of ctx let a tool with these effects touch
// the resource. A tool that learns only as it runs what it touches, such as one
// that searches a folder, asks for each thing that it finds.
func Permits(ctx context.Context, resource string, effects tool.Effects) bool {
	g, err := rulesOf(ctx).grant(ctx)
	return err == nil && g.refuseResource(resource, effects) == ""
}

// GrantsNetwork reports whether a policy governs ctx and allows network access.
// Without a policy nothing is granted, and it reports false.
func GrantsNetwork(ctx context.Context) bool {
	g, err := rulesOf(ctx).grant(ctx)
	return err == nil && len(g) > 0 && !slices.ContainsFunc(g, func(p placed[*Policy]) bool { return !p.rule.Network })
}

// Offers reports whether a model working in ctx may be told of a tool.
func Offers(ctx context.Context, spec tool.Spec) bool {
	g, err := rulesOf(ctx).grant(ctx)
	return err == nil && g.refuseTool(spec.Name, spec.Does()) == ""
}
