package mesh

import (
	"fmt"

	"github.com/agentmesh/agentmesh/internal/deep"
	"github.com/agentmesh/agentmesh/internal/digraph"
)

func (c *compiler[S]) edges() digraph.Graph {
	edges := make(digraph.Graph, len(c.vertices))
	for i := range c.vertices {
		edges[i] = c.vertices[i].targets
	}
	return edges
}

// checkPaths makes sure that every node lies on a way from Start to End.
func (c *compiler[S]) checkPaths() {
	// A dead end counts as an end, so that the nodes before it are not blamed too.
	var ends []int
	for i := range c.vertices {
		if c.vertices[i].exit == nil {
			ends = append(ends, i)
		}
	}
	started := c.vertices[startIndex].exit != nil
	if !started {
		c.fault("no initial node; add an edge from mesh.Start")
	}
	edges := c.edges()
	reached, ending := edges.Reach(startIndex), edges.Reverse().Reach(ends...)
	for i := firstNode; i < len(c.vertices); i++ {
		v := &c.vertices[i]
		if v.recovery {
			continue
		}
		if started && !reached[i] {
			c.fault("node %q is unreachable (%s); no edge leads to it from Start", v.name, v.site)
		}
		if v.exit == nil {
			c.fault("node %q is a dead end (%s); add an edge from it, perhaps to mesh.End", v.name, v.site)
		} else if !ending[i] {
			c.fault("node %q has no way to End (%s); every path from it loops for ever", v.name, v.site)
		}
	}
}

func (c *compiler[S]) addExtras(extras []extraDecl[S]) {
	for i := range extras {
		e := &extras[i]
		at, declared := c.index[e.node]
		switch v := &c.vertices[at]; {
		case !declared:
			c.fault("a merge or an undo is added to undeclared node %q (%s)%s", e.node, e.site, c.hint(e.node))
		case e.merge == nil && e.undo == nil:
			c.fault("the merge or undo of %q is nil (%s)", e.node, e.site)
		case e.undo != nil && at < firstNode:
			c.fault("%q does nothing that could be undone (%s)", e.node, e.site)
		case e.merge != nil && v.merge != nil || e.undo != nil && v.undo != nil:
			c.fault("node %q gets a second merge or undo (%s)", e.node, e.site)
		case e.merge != nil:
			v.merge = e
		default:
			v.undo = e.undo
		}
	}
}

// linkFallbacks makes sure that every recovery node can run, and that falling
// back comes to an end.
func (c *compiler[S]) linkFallbacks() {
	for i := range c.vertices {
		v := &c.vertices[i]
		if v.policy == nil || v.policy.onError != fallBack {
			continue
		}
		name := v.policy.fallback
		switch to, declared := c.index[name]; {
		case !declared:
			c.fault("node %q falls back to undeclared node %q (%s)%s", v.name, name, v.site, c.hint(name))
		case !c.vertices[to].recovery:
			c.fault("node %q falls back to %q (%s), which must be declared with AddRecovery", v.name, name, v.site)
		default:
			v.fallback = to
		}
	}
	usedBy := map[int]int{}
	for i := range c.vertices {
		if c.vertices[i].recovery {
			continue
		}
		to := c.vertices[i].fallback
		for ; to != 0 && usedBy[to] == 0; to = c.vertices[to].fallback {
			usedBy[to] = i
		}
		if v := &c.vertices[to]; to != 0 && usedBy[to] == i {
			c.fault("recovery node %q falls back to itself in the end (%s)", v.name, v.site)
		}
	}
	for i := range c.vertices {
		if v := &c.vertices[i]; v.recovery && usedBy[i] == 0 {
			c.fault("recovery node %q is unreachable (%s); no node names it in FallbackTo", v.name, v.site)
		}
	}
}

// checkState refuses a state that cannot be copied, if anything needs copies.
func (c *compiler[S]) checkState() deep.Type[S] {
	for i := range c.vertices {
		var needs string
		switch v := &c.vertices[i]; {
		case v.fork != nil:
			needs = fmt.Sprintf("the fork from %q (%s)", v.name, v.exit.site)
		case v.policy.discardsWrites():
			needs = fmt.Sprintf("the retry or error mode of node %q (%s)", v.name, v.site)
		case v.undo != nil:
			needs = fmt.Sprintf("the undo of node %q (%s)", v.name, v.site)
		default:
			continue
		}
		states, err := deep.For[S]()
		if err != nil {
			c.fault("%s needs copies of the state, but %v", needs, err)
		}
		return states
	}
	return deep.Type[S]{}
}
