package workflow

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"github.com/agentmesh/agentmesh/mesh"
)

// view is what the expressions at one place of a graph can see. It learns what they
// read as they are compiled, so that a run decodes nothing else for them.
type view struct {
	b     *builder
	graph *graph
	at    *node
	// after says that the node at has run by then.
	after bool
	// recovers says that it has failed.
	recovers   bool
	loop       *loop
	properties map[string]json.RawMessage

	known    map[string]*shape
	reads    map[read]bool
	readsAll map[string]bool
}

// read is one field of a variable that is keyed by node.
type read struct {
	variable string
	node     *node
}

// newView is for the work w, whose properties go over those of the node at.
func (b *builder) newView(g *graph, at *node, after bool, w *workSpec) *view {
	const viewCost = 20 // in values, for all that goes with one
	properties := at.spec.RunConfig.Context.Properties
	if own := w.RunConfig.Context.Properties; own != nil && w != &at.spec.workSpec {
		both := map[string]json.RawMessage{}
		maps.Copy(both, properties)
		maps.Copy(both, own)
		properties = both
	}
	b.Spend(at.at, viewCost+len(properties))
	v := &view{
		b: b, graph: g, at: at, after: after, loop: at.loop, properties: properties, reads: map[read]bool{}, readsAll: map[string]bool{},
		known: map[string]*shape{"input": g.inputShape, "outputs": nil, "failures": nil},
	}
	if v.loop != nil {
		v.known["pass"], v.known["previous"] = &shape{kind: "integer"}, nil
	}
	if properties != nil {
		context := &shape{kind: "object", fields: map[string]*shape{}}
		for name := range properties {
			context.fields[name] = nil
		}
		v.known["context"] = context
	}
	return v
}

// sees reports whether the outputs or the failures are sure to know of n by then.
func (v *view) sees(variable string, n *node) bool {
	return v.at.follows(n) || n == v.at && (v.after || v.recovers && variable == "failures")
}

// variables returns what the view's expressions read of s.
func (v *view) variables(ctx context.Context, s State) (vars variables, err error) {
	vars = variables{"outputs": variables{}, "previous": variables{}, "failures": variables{}}
	failed := failuresOf(ctx)
	fill := func(variable string, n *node) {
		var text string
		var ok bool
		f := n.gives
		switch variable {
		case "outputs":
			text, ok = s.Outputs[n.name]
		case "previous":
			text, ok = v.loop.previous(s, n)
		default:
			text, ok = v.b.failure(s, failed(), n)
			f = form{}
		}
		if ok && err == nil {
			vars[variable].(variables)[n.name], err = f.value(text)
		}
	}
	for r := range v.reads {
		fill(r.variable, r.node)
	}
	for variable := range v.readsAll {
		for i := 0; i < len(v.graph.nodes) && byNode(variable); i++ {
			if n := v.graph.nodes[i]; variable == "previous" || v.sees(variable, n) {
				fill(variable, n)
			}
		}
	}
	if err == nil && v.readsAll["input"] {
		vars["input"], err = v.graph.input.value(s.Input)
	}
	if v.readsAll["context"] {
		properties, _ := json.Marshal(v.properties)
		vars["context"], _ = parseJSON(string(properties))
	}
	if v.loop != nil {
		vars["pass"] = v.loop.pass(s)
	}
	if err != nil {
		return nil, fmt.Errorf("the state holds text where it should have JSON: %w", err)
	}
	return vars, nil
}

// withItem returns vars for one item of a map.
func withItem(vars variables, it item) (_ variables, err error) {
	vars = maps.Clone(vars)
	vars["index"] = it.Index
	vars["item"], err = parseJSON(string(it.Value))
	return vars, err
}

// failuresOf returns a function that gives the latest error of each node on the way here.
func failuresOf(ctx context.Context) func() map[string]error {
	return sync.OnceValue(func() (latest map[string]error) {
		for _, f := range mesh.Failures(ctx) {
			put(&latest, f.Node, f.Err)
		}
		return latest
	})
}

// failure returns why n has no output, in words fit for a model, if it failed or was skipped.
func (b *builder) failure(s State, failed map[string]error, n *node) (string, bool) {
	if _, gave := s.Outputs[n.name]; gave || s.Omitted[n.name] || failed[n.name] == nil {
		return "", false
	}
	return b.prompts.ToolFailed(failed[n.name]), true
}
