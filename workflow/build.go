package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/schema"
	"github.com/agentmesh/agentmesh/internal/strict"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

// builder binds what a file says to its host, and notes every fault on the way.
type builder struct {
	*strict.Reader
	host       Host
	prompts    agent.Prompts
	ceiling    context.Context
	tools      map[string]tool.Tool
	guardrails map[string]guardrail.Guardrail
	verifiers  map[string]harness.Verifier

	used map[string]tool.Spec
	// What several nodes share is made once.
	servers        map[string]opened
	programs       map[string]*vm.Program
	shapes         map[shapeKey]*shape
	schemas        map[string]*agent.Schema
	validators     map[*agent.Schema]*schema.Validator
	checkedOptions map[*model.Options]bool
	delegates      map[shared[agentSpec]]*agent.Agent
	inner          map[shared[workflowSpec]]*innerWorkflow
}

// inherited is what an inner workflow has from the one around it, unless it states its own.
type inherited struct {
	workspace    *toolset // nil if there is none
	defaultModel string
}

// toolset is the tools of a workspace. It has none if that was refused.
type toolset struct{ byName map[string]tool.Tool }

type shared[T any] struct {
	spec *T
	inherited
}

func newBuilder(host Host) (*builder, error) {
	b := &builder{
		Reader: &strict.Reader{}, host: host, prompts: host.Prompts.WithDefaults(), used: map[string]tool.Spec{},
		ceiling:  (&Host{Ceiling: host.Ceiling}).bind(context.Background()),
		programs: map[string]*vm.Program{}, shapes: map[shapeKey]*shape{}, schemas: map[string]*agent.Schema{},
		validators: map[*agent.Schema]*schema.Validator{}, checkedOptions: map[*model.Options]bool{},
		servers: map[string]opened{}, delegates: map[shared[agentSpec]]*agent.Agent{}, inner: map[shared[workflowSpec]]*innerWorkflow{},
	}
	var errs [3]error
	b.tools, errs[0] = byName("tools", host.Tools, toolName)
	b.guardrails, errs[1] = byName("guardrails", host.Guardrails, guardrail.Guardrail.Name)
	b.verifiers, errs[2] = byName("verifiers", host.Verifiers, func(v harness.Verifier) string { return v.Name })
	return b, errors.Join(errs[:]...)
}

func toolName(t tool.Tool) string { return t.Spec().Name }

func byName[T any](what string, all []T, name func(T) string) (map[string]T, error) {
	named := make(map[string]T, len(all))
	for _, one := range all {
		if any(one) == nil {
			return nil, fmt.Errorf("one of its %s is nil", what)
		}
		if _, taken := named[name(one)]; taken {
			return nil, fmt.Errorf("two of its %s are named %q", what, name(one))
		}
		named[name(one)] = one
	}
	return named, nil
}

// find returns what the host has under the name at an address.
func (b *builder) find[T any](what string, known map[string]T, name *string) (T, bool) {
	found, ok := known[*name]
	if !ok {
		b.Failf(b.Where(name), "there is no %s %q%s", what, *name, b.choices(*name, slices.Sorted(maps.Keys(known))))
	}
	return found, ok
}

// choices says what a name that is unknown could have been.
func (b *builder) choices(typed string, known []string) string {
	if len(known) == 0 {
		return "; the host has none"
	}
	return cmp.Or(b.Hint(typed, slices.Values(known)), fmt.Sprintf("; there are: %.300s", strings.Join(known, ", ")))
}

// failUnlessFailed is for a fault that may only be the echo of another.
func (b *builder) failUnlessFailed(at strict.Pos, format string, args ...any) {
	if !b.Failed() {
		b.Failf(at, format, args...)
	}
}

// keys are the addresses of fields, by their keys.
type keys map[string]any

// forbid notes each of the keys that the file has.
func (b *builder) forbid(where string, all keys) {
	for _, key := range b.stated(all) {
		b.Failf(b.Where(all[key]), "%s does not apply to %s", key, where)
	}
}

// checkFilter refuses an empty list where that would be taken for no filter at all.
func (b *builder) checkFilter(list *[]string, key string) {
	if *list != nil && len(*list) == 0 {
		b.Failf(b.Where(list), "%s is empty; name some, or remove it to allow all", key)
	}
}

func (b *builder) stated(all keys) (stated []string) {
	for key, address := range all {
		if b.Has(address) {
			stated = append(stated, key)
		}
	}
	slices.Sort(stated)
	return stated
}

// exactlyOne reports whether the file has one of the keys, and no other.
func (b *builder) exactlyOne(at strict.Pos, what string, all keys) bool {
	stated := b.stated(all)
	if len(stated) == 0 {
		b.Failf(at, "%s needs one of: %s", what, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	} else if len(stated) > 1 {
		b.Failf(at, "%s has %s; keep one", what, strings.Join(stated, " and "))
	}
	return len(stated) == 1
}

func (b *builder) topGraph(spec *workflowSpec) *graph {
	if strings.TrimSpace(spec.Name) == "" {
		b.Failf(cmp.Or(b.Where(&spec.Name), b.Where(spec)), "the workflow needs a name")
	}
	g := b.graph(spec, inherited{})
	b.compile(g, spec.Name)
	return g
}

// compile returns nil once anything is faulty.
func (b *builder) compile(g *graph, name string) *mesh.Pipeline[State] {
	if b.Failed() {
		return nil
	}
	m := mesh.NewGraph[State]()
	g.declare(m)
	p, err := m.Compile(name)
	if err != nil {
		b.Failf(b.Where(g.spec), "%w", err)
	}
	return p
}

func (b *builder) graph(spec *workflowSpec, outer inherited) *graph {
	g := &graph{spec: spec, named: map[string]*node{}, inherited: outer}
	if g.defaultModel = cmp.Or(spec.Settings.DefaultModel, g.defaultModel); spec.Settings.DefaultModel != "" {
		b.model(&spec.Settings.DefaultModel)
	}
	if spec.Workspace != nil || b.Has(&spec.WorkspaceFile) {
		g.workspace = b.openWorkspace(spec)
	}
	if spec.Settings.Defaults.OnError == "Fallback" {
		b.Failf(b.Where(&spec.Settings.Defaults.OnError), "Fallback cannot be a default; give each node its fallback")
	}
	b.checkPolicy(g, spec.Settings.Policy)
	if b.plan(g); b.Refused() {
		return g
	}
	b.checkLoopOrder(g)
	b.input(g)
	g.inputShape = b.shape(g.input)
	for _, n := range g.nodes {
		n.gives = b.form(g, &n.spec.workSpec, n.name)
		if n.spec.Map != nil {
			n.gives.lists++
		}
		n.shape = b.shape(n.gives)
	}
	for _, n := range g.nodes {
		b.node(g, n)
	}
	for _, l := range g.loops {
		if while := &l.last.spec.Loop.While; b.Has(while) {
			l.view = b.newView(g, l.last, true, &l.last.spec.workSpec)
			l.while = l.view.expression(b.Where(while), *while, reflect.Bool)
		}
	}
	return g
}

// input works out what a run of g may be given.
func (b *builder) input(g *graph) {
	g.checkInput = func(input string) error {
		for _, n := range g.nodes {
			if s := n.steps[n.name]; s != nil && s.needsInput && strings.TrimSpace(input) == "" {
				return fmt.Errorf("it is empty, and node %q has no task but the input", n.name)
			}
		}
		return nil
	}
	if g.spec.InputSchema == nil {
		return
	}
	validator, err := schema.Compile(g.spec.InputSchema)
	if err != nil {
		b.Failf(b.Where(&g.spec.InputSchema), "inputSchema: %s", oneLine(err))
	}
	g.input, g.checkInput = form{schema: g.spec.InputSchema}, validator.Validate
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

type shapeKey struct {
	schema string
	lists  int
}

func (b *builder) shape(f form) *shape {
	key := shapeKey{string(f.schema), f.lists}
	s, known := b.shapes[key]
	if !known {
		s = f.shape()
		b.shapes[key] = s
	}
	return s
}
