package workflow

import (
	"math/big"
	"slices"
	"strings"
	"unicode"

	"github.com/agentmesh/agentmesh/internal/strict"
	"github.com/agentmesh/agentmesh/mesh"
)

// maxNodes is how many nodes one workflow may have.
const maxNodes = 10_000

// graph is one workflow, whether the outermost or an inner one.
type graph struct {
	spec  *workflowSpec
	nodes []*node // in the order of the file
	named map[string]*node
	// order has each node after all that it depends on.
	order      []*node
	loops      []*loop
	input      form
	inputShape *shape
	inherited
	checkInput func(input string) error
}

// node is one entry of agents.
type node struct {
	name string
	spec *nodeSpec
	at   strict.Pos

	needs    []*node
	needed   bool // by some other node
	rank     int  // in graph.order
	upstream big.Int
	loop     *loop // the innermost that it is in
	fallback *node

	gives   form
	shape   *shape // of what it gives
	options []mesh.NodeOption
	// steps has the node's own step or, for a recovery node, one for each node that it stands in for.
	steps map[string]*step
	undo  *step
}

// follows reports whether n depends on other, directly or not.
func (n *node) follows(other *node) bool { return n.upstream.Bit(other.rank) == 1 }

func names(nodes []*node) []string {
	all := make([]string, len(nodes))
	for i, n := range nodes {
		all[i] = n.name
	}
	return all
}

func (g *graph) regular() []*node {
	return slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return n.spec.RecoveryOnly })
}

func (g *graph) final() []*node {
	return slices.DeleteFunc(g.regular(), func(n *node) bool { return n.needed })
}

// plan works out how the nodes of g hang together.
func (b *builder) plan(g *graph) {
	entries := g.spec.Agents
	if at := b.Where(&g.spec.Agents); len(entries) > maxNodes {
		b.Failf(at, "there are %d nodes; a workflow may have %d", len(entries), maxNodes)
		return
	} else if entries != nil && len(entries) == 0 {
		b.Failf(at, "agents is empty; a workflow needs a node")
	}
	for i := range entries {
		n := &node{name: entries[i].Key, spec: &entries[i].Value, at: b.Where(&entries[i].Value)}
		if strings.TrimSpace(n.name) == "" || strings.ContainsAny(n.name, "/()>") || strings.ContainsFunc(n.name, unicode.IsControl) {
			b.Failf(n.at, `a node cannot be named %q; a name has letters, and no control character or any of "/()>"`, n.name)
		}
		if strings.HasPrefix(n.name, "x-") {
			b.Failf(n.at, `a node's name cannot begin with "x-"; if this is only an anchor, move it out of agents`)
		}
		if !b.Spend(n.at, 1+len(n.spec.DependsOn)) {
			return
		}
		g.nodes, g.named[n.name] = append(g.nodes, n), n
	}
	for _, n := range g.nodes {
		b.link(g, n)
	}
	b.sort(g)
	b.planLoops(g)
	b.checkRecoveries(g)
}

// lookUp returns the node that a file names at an address, or nil.
func (b *builder) lookUp(g *graph, name *string, key string) *node {
	n := g.named[*name]
	if n == nil {
		b.Failf(b.Where(name), "%s names %q, which is no node%s", key, *name, b.Hint(*name, g.names))
	}
	return n
}

func (g *graph) names(yield func(string) bool) {
	for _, n := range g.nodes {
		if !yield(n.name) {
			return
		}
	}
}

func (b *builder) link(g *graph, n *node) {
	listed := map[*node]bool{}
	for i := range n.spec.DependsOn {
		switch need := b.lookUp(g, &n.spec.DependsOn[i], "dependsOn"); {
		case need == nil || listed[need]:
		case need.spec.RecoveryOnly:
			b.Failf(b.Where(&n.spec.DependsOn[i]), "%q is recoveryOnly; depend on the node that it stands in for", need.name)
		default:
			n.needs, need.needed, listed[need] = append(n.needs, need), true, true
		}
	}
	if !b.Has(&n.spec.Fallback) {
		return
	}
	if n.fallback = b.lookUp(g, &n.spec.Fallback, "fallback"); n.fallback != nil && !n.fallback.spec.RecoveryOnly {
		b.Failf(b.Where(&n.spec.Fallback), "the fallback %q must have recoveryOnly: true", n.fallback.name)
		n.fallback = nil
	}
}

// sort orders the nodes, and cuts, as faults, the dependencies that close a circle.
func (b *builder) sort(g *graph) {
	var way []*node
	onWay, done := map[*node]bool{}, map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if done[n] {
			return
		}
		way, onWay[n] = append(way, n), true
		n.needs = slices.DeleteFunc(n.needs, func(need *node) bool {
			if onWay[need] {
				circle := append(names(way[slices.Index(way, need):]), need.name)
				b.Failf(b.Where(&n.spec.DependsOn), "these nodes wait for each other: %.300s; to repeat nodes, use loop", strings.Join(circle, " -> "))
				return true
			}
			visit(need)
			n.upstream.SetBit(n.upstream.Or(&n.upstream, &need.upstream), need.rank, 1)
			return false
		})
		way, onWay[n], done[n] = way[:len(way)-1], false, true
		n.rank, g.order = len(g.order), append(g.order, n)
	}
	for _, n := range g.nodes {
		visit(n)
	}
}

// checkRecoveries makes sure that each recovery node can run, and that falling back ends.
func (b *builder) checkRecoveries(g *graph) {
	usedBy := map[*node]*node{}
	for _, n := range g.regular() {
		for from := n; from.fallback != nil; from = from.fallback {
			if usedBy[from.fallback] == n {
				b.Failf(b.Where(&from.spec.Fallback), "%q falls back to itself in the end", from.name)
				from.fallback = nil
			}
			if from.fallback == nil || usedBy[from.fallback] != nil {
				break
			}
			usedBy[from.fallback] = n
		}
	}
	for _, n := range g.nodes {
		if s := n.spec; s.RecoveryOnly {
			b.forbid("a recovery node, which runs in another's place", keys{
				"dependsOn": &s.DependsOn, "when": &s.When, "loop": &s.Loop, "collector": &s.Collector, "undo": &s.Undo,
			})
			if usedBy[n] == nil {
				b.Failf(n.at, "%q is recoveryOnly, and no node has it as its fallback", n.name)
			}
		}
	}
}
