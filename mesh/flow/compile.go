package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/digraph"
	"github.com/agentmesh/agentmesh/mesh"
)

// Compile checks the flow and returns it ready to run. mesh.WithMaxSteps limits
// the passes of its loops.
func (b *Builder[In, Out]) Compile(name string, options ...mesh.Option) (*Flow[In, Out], error) {
	l := layout{steps: b.steps, edges: slices.Clone(b.edges), graph: mesh.NewGraph[post]()}
	if err := l.check(name); err != nil {
		return nil, err
	}
	l.findLoops()
	l.declare()
	pipeline, err := l.graph.Compile(name, options...)
	if err != nil {
		return nil, err
	}
	return &Flow[In, Out]{pipeline, l.outputs}, nil
}

// layout turns a flow into a graph.
//
// Each step is a node that forks to the steps that it has sent values to. A loop
// gets three more nodes: a head that starts a pass, a tail where the pass's
// branches meet, and an exit for when nothing has gone back.
type layout struct {
	steps []*step
	edges []edge
	graph *mesh.Graph[post]

	in, out    [][]int // the edges of each step
	outputs    []int
	successors digraph.Graph
	rank       []int   // an edge to a step of no higher rank goes back
	loopOf     []*loop // nil for a step in none
}

type loop struct {
	head, tail, exit string
	steps            []int
}

// way is a node to go on to, if the edge holds values.
type way struct {
	node string
	edge int
}

func (l *layout) check(name string) error {
	n := len(l.steps)
	l.in, l.out, l.successors = make([][]int, n), make([][]int, n), make(digraph.Graph, n)
	var ends []int
	for i, e := range l.edges {
		if e.to == outside {
			l.outputs, ends = append(l.outputs, i), append(ends, e.from)
		} else {
			l.in[e.to] = append(l.in[e.to], i)
		}
		if e.from != outside {
			l.out[e.from] = append(l.out[e.from], i)
		}
		if e.from != outside && e.to != outside {
			l.successors[e.from] = append(l.successors[e.from], e.to)
		}
	}

	var faults []error
	fault := func(s *step, format string, args ...any) {
		faults = append(faults, fmt.Errorf("flow %q: step %q (%s) %s", name, s.name, s.site, fmt.Sprintf(format, args...)))
	}
	if len(ends) == 0 {
		faults = append(faults, fmt.Errorf("flow %q has no output; declare one with Builder.Output", name))
	}
	reached, named := l.successors.Reach(0), map[string]*step{}
	for i, s := range l.steps {
		if twin := named[s.name]; twin != nil {
			fault(s, "has the name of the step at %s", twin.site)
		}
		if named[s.name] = s; !reached[i] {
			fault(s, "is unreachable; no edge leads to it from the first step")
		}
		if s.fault != nil {
			fault(s, "has faulty options: %v", s.fault)
		}
		if out := l.out[i]; len(out) > 1 && l.edges[out[0]].uncopyable != nil {
			fault(s, "has several edges, which need copies of its values, but %v", l.edges[out[0]].uncopyable)
		}
	}
	return errors.Join(faults...)
}

func (l *layout) findLoops() {
	groupOf, groups := l.successors.Components(0)
	l.rank, l.loopOf = make([]int, len(l.steps)), make([]*loop, len(l.steps))
	members := make([][]int, groups)
	for rank, i := range l.successors.Order(0) {
		l.rank[i], members[groupOf[i]] = rank, append(members[groupOf[i]], i)
	}
	for _, steps := range members {
		if first := steps[0]; len(steps) > 1 || slices.Contains(l.successors[first], first) {
			name := l.steps[first].name
			found := &loop{name + " (next pass)", name + " (end of pass)", name + " (end of loop)", steps}
			for _, i := range steps {
				l.loopOf[i] = found
			}
		}
	}
}

// withinPass reports whether the edge is taken within one pass of a loop.
func (l *layout) withinPass(e edge) bool {
	return l.withinLoop(e) && l.rank[e.to] > l.rank[e.from]
}

func (l *layout) withinLoop(e edge) bool {
	return e.from != outside && e.to != outside && l.loopOf[e.from] != nil && l.loopOf[e.from] == l.loopOf[e.to]
}

// onward returns the ways along the edges that lead to another step, outside
// any loop that they begin in.
func (l *layout) onward(edges []int) (ways []way) {
	for _, i := range edges {
		switch e := l.edges[i]; {
		case e.to == outside || l.withinLoop(e):
		case l.loopOf[e.to] != nil:
			ways = append(ways, way{l.loopOf[e.to].head, i})
		default:
			ways = append(ways, way{l.steps[e.to].name, i})
		}
	}
	return ways
}

func (l *layout) declare() {
	l.fork(mesh.Start, l.onward([]int{inputEdge}), mesh.End)
	for i, s := range l.steps {
		sources := slices.Clone(l.in[i])
		if lp := l.loopOf[i]; lp == nil {
			l.fork(s.name, l.onward(l.out[i]), mesh.End)
		} else {
			l.declareInLoop(i, lp, sources)
		}
		l.graph.AddNode(s.name, l.node(i, sources), s.options...)
	}
}

// declareInLoop also changes sources to where the step finds its values.
func (l *layout) declareInLoop(i int, lp *loop, sources []int) {
	for k, e := range sources {
		if !l.withinPass(l.edges[e]) {
			sources[k] = due(e)
		}
	}
	var ways []way
	for _, e := range l.out[i] {
		if l.withinPass(l.edges[e]) {
			ways = append(ways, way{l.steps[l.edges[e].to].name, e})
		}
	}
	l.fork(l.steps[i].name, ways, lp.tail)
	if i == lp.steps[0] {
		l.declareLoop(lp)
	}
}

func (l *layout) declareLoop(lp *loop) {
	var starts []way
	var carried, spent, leaving []int
	for _, i := range lp.steps {
		for _, e := range l.in[i] {
			if l.withinPass(l.edges[e]) {
				spent = append(spent, e)
			} else {
				carried, spent = append(carried, e), append(spent, due(e))
				starts = append(starts, way{l.steps[i].name, due(e)})
			}
		}
		leaving = append(leaving, l.out[i]...)
	}
	l.graph.AddFunc(lp.head, func(_ context.Context, p post) (post, error) {
		p.take(spent) // what a failed step left is not tried again
		for _, e := range carried {
			if parcels := p.take([]int{e}); len(parcels) > 0 {
				p.Waiting[due(e)] = parcels
			}
		}
		return p, nil
	})
	l.fork(lp.head, starts, lp.tail)

	nothing := func(_ context.Context, p post) (post, error) { return p, nil }
	l.graph.AddFunc(lp.tail, nothing)
	l.graph.AddConditionalEdge(lp.tail, func(p post) string {
		if slices.ContainsFunc(carried, p.holds) {
			return lp.head
		}
		return lp.exit
	}, lp.head, lp.exit)
	l.graph.AddFunc(lp.exit, nothing)
	l.fork(lp.exit, l.onward(leaving), mesh.End)
}

// fork leads from a node along those of the ways that hold values, and if none
// does, to the node otherwise.
func (l *layout) fork(from string, ways []way, otherwise string) {
	if len(ways) == 0 {
		l.graph.AddEdge(from, otherwise)
		return
	}
	var targets []string
	listed := map[string]bool{}
	for _, w := range ways {
		if !listed[w.node] {
			targets, listed[w.node] = append(targets, w.node), true
		}
	}
	choose := func(p post) (chosen []string) {
		for _, w := range ways {
			if l.holds(p, w.edge) {
				chosen = append(chosen, w.node)
			}
		}
		if chosen == nil {
			return []string{otherwise}
		}
		return chosen
	}
	if len(targets) == 1 {
		l.graph.AddConditionalEdge(from, func(p post) string { return choose(p)[0] }, targets[0], otherwise)
	} else {
		l.graph.AddConditionalFork(from, choose, append(targets, otherwise)...)
	}
}
