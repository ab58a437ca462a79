package mesh

import (
	"slices"
	"sync"

	"github.com/agentmesh/agentmesh/internal/digraph"
)

// fork is the compiled form of an exit that forks.
type fork struct {
	position map[string]int // of each target
	// region is what the fork opens. It is nil for a fork that only ever runs as
	// a part of another's region.
	region *region
}

// region is all that lies between a fork and the join that closes it: the first
// vertex that every branch must pass.
//
// Each loop in it is taken as one group, through which a single token moves, and
// any other vertex is a group of its own. That makes the region acyclic, so a
// group is ready exactly when every group before it has run or been ruled out.
// A fork inside a loop opens a region of its own on each pass.
type region struct {
	join    int
	groupOf map[int]int
	groups  []group // the first is the fork
}

type group struct {
	next   []int // distinct
	inputs int   // how many groups have this one as next
	loop   bool
	forks  bool
	// closes says that all branches of a fork inside the region meet here, and no others.
	closes bool
	// merges says that the group's merge function applies, to the branches that
	// began at the group base. That one has isBase.
	merges bool
	base   int
	isBase bool
}

func (c *compiler[S]) newFork(e *exitDecl[S]) *fork {
	if !e.kind.forks() {
		return nil
	}
	c.forks = true
	f := &fork{position: make(map[string]int, len(e.targets))}
	for i, target := range e.targets {
		if _, twice := f.position[target]; twice {
			c.fault("the fork from %q (%s) names %q twice; to run a node for many items, use Map", e.from, e.site, target)
		}
		f.position[target] = i
	}
	return f
}

// planner lays out the regions of a graph that is sound in every other way.
type planner[S any] struct {
	*compiler[S]
	after  digraph.Dominators // towards End
	merged map[int]bool       // the vertices whose merge function has a use
}

func (c *compiler[S]) planForks() {
	p := planner[S]{compiler: c, merged: map[int]bool{}}
	if c.forks || c.skips {
		p.after = c.edges().Reverse().Dominators(endIndex)
		for i := range c.vertices {
			c.vertices[i].rejoin = p.after.Parent[i]
		}
		p.follow([]int{startIndex}, func(int) bool { return true })
	}
	sound := len(c.faults) == 0
	for i := range c.vertices {
		if v := &c.vertices[i]; v.merge != nil && !p.merged[i] && sound {
			c.fault("%q has a merge function (%s), but no branches of a fork meet there", v.name, v.merge.site)
		}
	}
}

// follow goes where a single token can go from the vertices in stack, and plans
// a region for each fork that it comes to.
func (p *planner[S]) follow(stack []int, inside func(vertex int) bool) {
	seen := map[int]bool{}
	for len(stack) > 0 {
		at := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[at] || !inside(at) {
			continue
		}
		seen[at] = true
		v := &p.vertices[at]
		if v.fork == nil {
			stack = append(stack, v.targets...)
			continue
		}
		if v.fork.region == nil {
			p.plan(at)
		}
		stack = append(stack, v.fork.region.join)
	}
}

// ways returns where a token can go from v. One that makes no choice, because it
// chose no branch or was skipped, goes to where the choices meet again.
func (p *planner[S]) ways(v *vertex[S]) []int {
	if v.exit.kind == conditionalForkExit || v.exit.kind == conditionalExit && p.skips {
		return append(slices.Clip(v.targets), v.rejoin)
	}
	return v.targets
}

// layout is a region's vertices, numbered from zero, before they are grouped.
type layout struct {
	vertices []int // the fork, the join, and then the rest
	edges    digraph.Graph
	groupOf  []int
}

func (p *planner[S]) plan(at int) {
	v := &p.vertices[at]
	branches := v.targets
	if v.exit.kind == conditionalForkExit && len(branches) > 1 {
		branches = slices.DeleteFunc(slices.Clone(branches), func(to int) bool { return to == endIndex })
	}
	r := &region{join: p.after.Common(branches)}
	v.fork.region = r

	l := layout{vertices: []int{at, r.join}, edges: make(digraph.Graph, 2)}
	local := map[int]int{r.join: 1}
	for i := 0; i < len(l.vertices); i++ {
		if i == 1 {
			continue
		} else if i > 1 {
			branches = p.ways(&p.vertices[l.vertices[i]])
		}
		for _, to := range branches {
			if _, met := local[to]; !met {
				if to == at {
					p.fault("the fork from %q (%s) can be reached again from %q while its other branches are still running, "+
						"for they only meet at %q; let all branches meet in one node, and loop back from there",
						v.name, v.exit.site, p.vertices[l.vertices[i]].name, p.vertices[r.join].name)
					return
				}
				local[to] = len(l.vertices)
				l.vertices, l.edges = append(l.vertices, to), append(l.edges, nil)
			}
			l.edges[i] = append(l.edges[i], local[to])
		}
	}

	var groups int
	l.groupOf, groups = l.edges.Components(0)
	for vertex, i := range local {
		local[vertex] = l.groupOf[i]
	}
	r.groupOf, r.groups = local, make([]group, groups)
	p.checkMeetings(r, p.link(r, &l))
}

// link connects the groups, and returns the vertices at which each is entered.
func (p *planner[S]) link(r *region, l *layout) (entries [][]int) {
	entries = make([][]int, len(r.groups))
	linked := map[[2]int]bool{}
	for i, targets := range l.edges {
		from := l.groupOf[i]
		for _, j := range targets {
			to := l.groupOf[j]
			if to == from {
				r.groups[from].loop = true
				continue
			}
			if !slices.Contains(entries[to], l.vertices[j]) {
				entries[to] = append(entries[to], l.vertices[j])
			}
			if !linked[[2]int{from, to}] {
				linked[[2]int{from, to}] = true
				r.groups[from].next = append(r.groups[from].next, to)
				r.groups[to].inputs++
			}
		}
	}
	for i, at := range l.vertices {
		if g := &r.groups[l.groupOf[i]]; i != 1 && !g.loop {
			g.forks = p.vertices[at].fork != nil
		}
	}
	return entries
}

// checkMeetings looks at each place of a region where ways meet.
func (p *planner[S]) checkMeetings(r *region, entries [][]int) {
	approach := sync.OnceValue(func() *approaches { return newApproaches(r) })
	for i := range r.groups {
		g := &r.groups[i]
		if g.loop {
			p.follow(slices.Clone(entries[i]), func(at int) bool { return at != r.join && r.groupOf[at] == i })
		}
		if i == 0 {
			continue
		}
		v := &p.vertices[entries[i][0]]
		if g.forks && v.rejoin != r.join {
			meeting := r.groupOf[v.rejoin]
			r.groups[meeting].closes = r.groups[meeting].closes || approach().before.Parent[meeting] == i
		}
		hasMerge := v.merge != nil && (g.inputs > 1 || entries[i][0] == r.join)
		if !hasMerge && len(entries[i]) == 1 {
			continue
		}
		base, parallel, leaks := approach().to(i)
		switch {
		case len(entries[i]) > 1 && parallel:
			p.fault("parallel branches can enter one loop at both %q and %q (%s); let them meet in one node first",
				v.name, p.vertices[entries[i][1]].name, v.site)
		case len(entries[i]) > 1 || !parallel:
		case leaks >= 0:
			p.fault("%q has a merge function (%s), but what its branches write can also get past it, to %q, and would count twice; "+
				"lead those branches through it, or use the usual merge with the option Collector",
				v.name, v.merge.site, p.vertices[entries[leaks][0]].name)
		default:
			g.merges, g.base, r.groups[base].isBase = true, base, true
			p.merged[entries[i][0]] = true
		}
	}
}

// approaches answers how the groups of a region are come to.
type approaches struct {
	groups   []group
	previous digraph.Graph
	before   digraph.Dominators
}

func newApproaches(r *region) *approaches {
	edges := make(digraph.Graph, len(r.groups))
	for i := range edges {
		edges[i] = r.groups[i].next
	}
	return &approaches{r.groups, edges.Reverse(), edges.Dominators(0)}
}

// to returns the last group that every way to the target passes, and whether
// several tokens can be on their way from there. If one that has forked off on
// the way can go elsewhere, leaks is that other group; otherwise it is -1.
func (a *approaches) to(target int) (base int, parallel bool, leaks int) {
	base, leaks = a.before.Parent[target], -1
	between, forked := []int{target}, map[int]bool{target: false}
	for i := 0; i < len(between); i++ {
		for _, g := range a.previous[between[i]] {
			if _, met := forked[g]; !met && g != base {
				between, forked[g] = append(between, g), false
			}
		}
	}
	slices.Sort(between) // each before its successors, and so the target last
	for _, g := range between[:len(between)-1] {
		if !forked[g] && !a.groups[g].forks {
			continue
		}
		for _, next := range a.groups[g].next {
			if _, within := forked[next]; within {
				forked[next] = true
			} else if leaks < 0 {
				leaks = next
			}
		}
	}
	return base, a.groups[base].forks || forked[target], leaks
}
