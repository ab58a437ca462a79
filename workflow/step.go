package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// step is a node as it runs at one place: its own or, for a recovery node, that of a
// node which has failed. The place is view.at.
type step struct {
	node   *node
	view   *view
	policy *harness.Policy
	when   *expression
	// approval and over are nil unless the node has an approval, or a map.
	approval template
	over     *expression
	items    []mesh.NodeOption
	work     work
	// takesInput says that the input is all its task, and needsInput that it cannot do without one.
	takesInput, needsInput bool
}

func (b *builder) node(g *graph, n *node) {
	b.checkPolicy(g, n.spec.Policy)
	n.options = b.nodeOptions(g, n)
	if n.spec.RecoveryOnly {
		return
	}
	put(&n.steps, n.name, b.step(g, n, n))
	for stand := n.fallback; stand != nil && stand.steps[n.name] == nil && !b.Refused(); stand = stand.fallback {
		if !stand.gives.equal(n.gives) {
			b.failUnlessFailed(stand.at, "%q stands in for %q, and so must give the same: text, or one schema, and a map for a map", stand.name, n.name)
		}
		put(&stand.steps, n.name, b.step(g, stand, n))
	}
	if undo := n.spec.Undo; undo != nil {
		n.undo = &step{node: n, view: b.newView(g, n, true, undo), policy: n.spec.Policy.policy()}
		b.forbid("an undo, which cannot wait for a person", keys{"ask": &undo.Ask})
		n.undo.work = b.work(n.undo, undo, b.Where(&n.spec.Undo), "undo")
	}
}

func (b *builder) step(g *graph, n, place *node) *step {
	spec := n.spec
	v := b.newView(g, place, false, &spec.workSpec)
	v.recovers = n != place
	s := &step{node: n, view: v, policy: spec.Policy.policy()}
	if b.Has(&spec.When) {
		s.when = v.expression(b.Where(&spec.When), spec.When, reflect.Bool)
	}
	if b.Has(&spec.Approval) {
		s.approval = v.template(b.Where(&spec.Approval), spec.Approval)
	}
	if m := spec.Map; m != nil {
		s.over, s.items = &expression{}, b.itemOptions(n)
		if b.Has(&m.Over) {
			s.over = v.expression(b.Where(&m.Over), m.Over, reflect.Slice)
		}
		v.known["index"], v.known["item"] = &shape{kind: "integer"}, cmp.Or(s.over.gives, &shape{}).items
	}
	s.work = b.work(s, &spec.workSpec, n.at, fmt.Sprintf("the node %q", n.name))
	return s
}

// Run gives the output of the step's place, unless that is left out.
func (s *step) Run(ctx context.Context, state State) (State, error) {
	place := s.view.at
	j, runs, err := s.begin(ctx, state)
	if err != nil {
		return state, err
	}
	if !runs {
		engine.From(ctx).Emit(run.Event{Kind: run.NodeSkipped, Name: place.name})
		put(&state.Omitted, place.name, true)
		return state, nil
	}
	if err := s.approved(ctx, j); err != nil {
		return state, err
	}
	ctx, cancel := s.govern(ctx, s.node.spec.Budget)
	defer cancel()
	do := s.work
	if s.over != nil {
		do = s.each
	}
	output, err := do(ctx, j)
	if err == nil {
		put(&state.Outputs, place.name, output)
	}
	return state, err
}

// begin reports whether the step is to run. It is not if all that it depends on was left
// out, or if its own condition is false.
func (s *step) begin(ctx context.Context, state State) (j job, runs bool, err error) {
	n := s.node
	reached := func(need *node) bool { return !state.Omitted[need.name] }
	if len(n.needs) > 0 && !n.spec.Collector && !slices.ContainsFunc(n.needs, reached) {
		return j, false, nil
	}
	j.state = state
	if j.vars, err = s.view.variables(ctx, state); err != nil || s.when == nil {
		return j, true, err
	}
	runs, err = s.when.holds(j.vars)
	return j, runs, err
}

// govern returns the context for the step's work, and what frees its budget's timer.
func (s *step) govern(ctx context.Context, budget harness.Budget) (_ context.Context, cancel context.CancelFunc) {
	if cancel = func() {}; budget.MaxDuration > 0 {
		ctx, cancel = context.WithCancel(ctx)
	}
	if s.view.properties != nil {
		ctx = context.WithValue(ctx, propertiesKey{}, s.view.properties)
	}
	if s.view.recovers { // a failure must not lead around a policy
		ctx = limit(ctx, s.view.at.spec.Policy.policy(), harness.Budget{})
	}
	return limit(ctx, s.policy, budget), cancel
}

// item is one of a map.
type item struct {
	Index int             `json:"index"`
	Value json.RawMessage `json:"value"`
}

// each does the work for every item, and returns the list of what came of them.
func (s *step) each(ctx context.Context, j job) (string, error) {
	list, err := s.over.evalTo(reflect.Slice, j.vars)
	if err != nil {
		return "", err
	}
	items := make([]item, list.Len())
	for i := range items {
		items[i].Index = i
		if items[i].Value, err = stdjson.Marshal(list.Index(i).Interface()); err != nil {
			return "", s.over.fault("%v", err)
		}
	}
	concurrency := cmp.Or(s.node.spec.Map.MaxConcurrency, s.view.graph.concurrency())
	results, err := mesh.Map(ctx, items, concurrency, func(ctx context.Context, it item) (string, error) {
		vars, err := withItem(j.vars, it)
		if err != nil {
			return "", err
		}
		return s.work(ctx, job{j.state, vars, it.Value})
	}, s.items...)
	if err != nil {
		return "", err
	}
	outputs, one := make([]json.RawMessage, len(results)), form{s.node.gives.schema, s.node.gives.lists - 1}
	for i, r := range results {
		if r.Err == nil {
			outputs[i] = one.asJSON(r.Value)
		}
	}
	text, err := stdjson.Marshal(outputs)
	return string(text), err
}

// compensate is the step as an undo, for a node that has done its work.
func (s *step) compensate(ctx context.Context, state State) error {
	if state.Omitted[s.node.name] {
		return nil
	}
	vars, err := s.view.variables(ctx, state)
	if err != nil {
		return err
	}
	ctx, cancel := s.govern(ctx, harness.Budget{})
	defer cancel()
	_, err = s.work(withoutSlots(ctx), job{state: state, vars: vars})
	return err
}

// recovery is a node that runs in the place of whichever has just failed.
type recovery struct{ *node }

func (r recovery) Run(ctx context.Context, state State) (State, error) {
	for _, f := range slices.Backward(mesh.Failures(ctx)) {
		if s := r.steps[f.Node]; s != nil {
			return s.Run(ctx, state)
		}
	}
	return state, errors.New("no node that it stands in for has failed")
}
