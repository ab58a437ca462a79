package workflow

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentmesh/agentmesh/internal/digraph"
	"github.com/agentmesh/agentmesh/mesh"
)

const (
	defaultMaxSteps    = 100
	defaultConcurrency = 32
)

func (g *graph) maxSteps() int { return cmp.Or(g.spec.Settings.MaxSteps, defaultMaxSteps) }

func (g *graph) concurrency() int { return cmp.Or(g.spec.Settings.MaxConcurrency, defaultConcurrency) }

// declare puts g on a graph of the engine.
func (g *graph) declare(m *mesh.Graph[State]) {
	settings := &g.spec.Settings
	concurrency, policy := g.concurrency(), settings.Policy.policy()
	m.Configure(mesh.WithMaxSteps(g.maxSteps()), mesh.WithMaxConcurrency(concurrency), mesh.WithContext(func(ctx context.Context) context.Context {
		return withSlots(limit(ctx, policy, settings.Budget), concurrency)
	}))
	m.AddCheck(func(s State) error {
		if len(s.Outputs)+len(s.Omitted)+len(s.Refused)+len(s.Loops) > 0 {
			return errors.New("a run begins with an Input alone")
		}
		return g.checkInput(s.Input)
	})

	next := g.edges()
	lead := func(from string, targets []string) {
		if len(targets) == 1 {
			m.AddEdge(from, targets[0])
		} else {
			m.AddFork(from, targets...)
		}
	}
	lead(mesh.Start, next[mesh.Start])
	for _, n := range g.nodes {
		if n.spec.RecoveryOnly {
			m.AddRecovery(n.name, recovery{n}, n.options...)
			continue
		}
		if gate := n.entry(); gate != n.name {
			var options []mesh.NodeOption
			if n.spec.Collector {
				options = append(options, mesh.Collector())
			}
			m.AddFunc(gate, n.steps[n.name].seekApproval, options...)
			lead(gate, next[gate])
		}
		m.AddNode(n.name, n.steps[n.name], n.options...)
		if lead(n.name, next[n.name]); n.undo != nil {
			m.AddUndo(n.name, n.undo.compensate)
		}
	}
	for _, l := range g.loops {
		// A vertex has one way out, which cannot both choose and fork.
		onward := next[l.vertex()]
		if len(onward) > 1 {
			done := l.last.name + " (done)"
			m.AddFunc(done, func(_ context.Context, s State) (State, error) { return s, nil })
			m.AddFork(done, onward...)
			onward = []string{done}
		}
		m.AddNode(l.vertex(), l)
		m.AddConditionalEdge(l.vertex(), func(s State) string {
			if l.pass(s) > 1 {
				return l.first.entry()
			}
			return onward[0]
		}, l.first.entry(), onward[0])
	}
}

// vertex names the place at which a pass ends.
func (l *loop) vertex() string { return l.last.name + " (loop)" }

// edges returns where each vertex leads, but for the ways back. A loop is entered at
// its first node and left at its end, so it waits for all that any of its nodes depends
// on, and what depends on any of them waits for the whole loop.
func (g *graph) edges() map[string][]string {
	next, linked, entered := map[string][]string{}, map[[2]string]bool{}, map[string]bool{}
	link := func(from, to string) {
		if !linked[[2]string{from, to}] {
			linked[[2]string{from, to}], next[from], entered[to] = true, append(next[from], to), true
		}
	}
	nodes := g.regular()
	for _, n := range nodes {
		for _, need := range n.needs {
			from, to := need.name, n.entry()
			for l := need.loop; l != nil && !l.has(n); l = l.outer {
				from = l.vertex()
			}
			for l := n.loop; l != nil && !l.has(need); l = l.outer {
				to = l.first.entry()
			}
			link(from, to)
		}
	}
	for _, l := range g.loops {
		if link(l.last.name, l.vertex()); next[l.vertex()] == nil {
			link(l.vertex(), mesh.End)
		}
	}
	for _, n := range nodes {
		if !entered[n.entry()] {
			link(mesh.Start, n.entry())
		}
		if n.entry() != n.name {
			link(n.entry(), n.name)
		}
		if next[n.name] == nil {
			link(n.name, mesh.End)
		}
	}
	return next
}

// checkLoopOrder refuses loops of which each has a node that depends on one of the other.
func (b *builder) checkLoopOrder(g *graph) {
	if len(g.loops) < 2 {
		return
	}
	edges, number := digraph.Graph{nil}, map[string]int{}
	numbered := func(name string) int {
		if number[name] == 0 {
			number[name], edges = len(edges), append(edges, nil)
			edges[0] = append(edges[0], number[name])
		}
		return number[name]
	}
	for name, targets := range g.edges() {
		for _, target := range targets {
			from, to := numbered(name), numbered(target)
			edges[from] = append(edges[from], to)
		}
	}
	groupOf, _ := edges.Components(0)
	for _, l := range slices.Backward(g.loops) {
		if groupOf[number[l.first.entry()]] == groupOf[number[l.vertex()]] {
			b.Failf(b.Where(&l.last.spec.Loop), "this loop and another wait for each other, since each has a node that depends on a node of the other")
		}
	}
}
