package workflow

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

var effects = map[string]tool.Effects{"read": tool.Read, "write": tool.Write, "network": tool.Network}

// policy returns nil for a nil spec. It allows all that the spec is silent on, which
// leaves that to the policies around it.
func (spec *policySpec) policy() *harness.Policy {
	if spec == nil {
		return nil
	}
	p := &harness.Policy{
		Tools: spec.Tools, Resources: spec.Resources, ReadOnlyResources: spec.ReadOnlyResources,
		Network: spec.Network == nil || *spec.Network, ApprovalTimeout: spec.ApproveWithin,
	}
	if p.Tools == nil {
		p.Tools = everything
	}
	if p.Resources == nil && p.ReadOnlyResources == nil {
		p.Resources = everything
	}
	for _, effect := range spec.Approve {
		p.Approve |= effects[effect]
	}
	return p
}

func (b *builder) checkPolicy(g *graph, spec *policySpec) {
	if spec == nil {
		return
	}
	if spec.Network != nil && *spec.Network && !harness.GrantsNetwork(b.ceiling) {
		b.Failf(b.Where(&spec.Network), "the network is %w", ErrNotGranted)
	}
	// A name with a typo would only hide the tool that was meant.
	known := b.toolNames(g)
	for i, name := range spec.Tools {
		if isPattern(name) || strings.Contains(name, ":") || strings.HasPrefix(name, b.prompts.DelegatePrefix) || slices.Contains(known, name) {
			continue
		}
		if b.onServer(name) {
			b.serverTools(&spec.Tools[i])
		} else if hint := b.Hint(name, slices.Values(known)); hint != "" {
			b.Failf(b.Where(&spec.Tools[i]), "there is no tool %q%s", name, hint)
		}
	}
	for _, patterns := range [][]string{spec.Tools, spec.Resources, spec.ReadOnlyResources} {
		for i := 0; i < len(patterns) && b.SpendText(b.Where(spec), patterns[i]); i++ {
			if !doublestar.ValidatePattern(patterns[i]) {
				b.Failf(b.Where(&patterns[i]), "%q is not a valid pattern", patterns[i])
			}
		}
	}
}

// checkReach refuses a part of a request by which the service would do what the ceiling
// forbids, such as search the web. It shows the request to the harness, with no model behind it.
func (b *builder) checkReach(address any, req model.Request) {
	if !b.Spend(b.Where(address), 4) {
		return
	}
	_, err := harness.Complete(b.ceiling, model.ChatFunc(func(_ context.Context, let model.Request) (model.Response, error) {
		if len(let.ServerTools) < len(req.ServerTools) {
			return model.Response{}, &harness.DeniedError{Tool: req.ServerTools[0].Type}
		}
		return model.Response{}, nil
	}), new(req))
	if denied, ok := errors.AsType[*harness.DeniedError](err); ok {
		b.Failf(b.Where(address), "this turns on the service's tool %q, which is %w", denied.Tool, ErrNotGranted)
	}
}

func (b *builder) openWorkspace(spec *workflowSpec) *toolset {
	ws, at := spec.Workspace, cmp.Or(b.Where(&spec.Workspace), b.Where(&spec.WorkspaceFile))
	faulty := func(r Root) bool { return r.ID == "" || r.Access == "" || !filepath.IsAbs(r.Path) }
	switch {
	case ws == nil || ws.Version == 0 || slices.ContainsFunc(ws.Roots, faulty):
		b.failUnlessFailed(at, "each root of the workspace needs an id and a path")
	case ws.Version != 1:
		b.Failf(b.Where(&ws.Version), "version must be 1")
	case b.host.OpenWorkspace == nil:
		b.Failf(at, "a workspace is %w", ErrNotGranted)
	default:
		tools, err := b.host.OpenWorkspace(Workspace{ws.Version, ws.DefaultRoot, slices.Clone(ws.Roots)})
		set := &toolset{}
		if err == nil {
			set.byName, err = byName("tools", tools, toolName)
		}
		if err != nil {
			b.Failf(at, "%w", err)
		}
		return set
	}
	return &toolset{}
}
