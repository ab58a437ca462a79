package mesh

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/site"
	"github.com/agentmesh/agentmesh/internal/storable"
	"github.com/agentmesh/agentmesh/internal/suggest"
)

// Start and End are the first two vertices of a pipeline.
const (
	startIndex = iota
	endIndex
	firstNode
)

// maxHints bounds the search for what typos meant, which reads every name.
const maxHints = 20

// vertex is a compiled node with its way out.
type vertex[S any] struct {
	name string
	node Node[S]
	site site.Site

	policy   *policy // nil if the node has no options
	recovery bool
	fallback int // the recovery node, if there is one
	merge    *extraDecl[S]
	undo     func(context.Context, S) error

	exit    *exitDecl[S]
	targets []int // the indexes of exit.targets
	// rejoin is the first vertex that every way on from here passes. It is set
	// only in pipelines that fork or skip.
	rejoin int
	fork   *fork // nil unless the exit forks
}

func (v *vertex[S]) collects() bool { return v.merge != nil || v.policy != nil && v.policy.collector }

// compiler turns declarations into vertices, and notes every fault on the way.
type compiler[S any] struct {
	name         string
	vertices     []vertex[S]
	index        map[string]int
	forks, skips bool
	distributes  bool
	faults       []error
}

// Compile checks the graph and returns it as a pipeline. Its error lists every
// fault. Changing the graph afterwards does not change the pipeline.
func (g *Graph[S]) Compile(name string, options ...Option) (*Pipeline[S], error) {
	p := &Pipeline[S]{name: name, maxSteps: defaultMaxSteps, concurrency: defaultConcurrency, undoTimeout: defaultUndoTimeout, leaseTTL: journal.DefaultTTL}
	for _, option := range slices.Concat(g.options, options) {
		option(&p.settings)
	}
	c := compiler[S]{name: name}
	if name == "" {
		c.fault("a pipeline needs a name")
	}
	if p.maxSteps < 1 {
		c.fault("WithMaxSteps(%d) lets no node run", p.maxSteps)
	}
	if p.concurrency < 1 {
		c.fault("WithMaxConcurrency(%d) lets no node run", p.concurrency)
	}
	if p.undoTimeout <= 0 {
		c.fault("WithUndoTimeout(%v) lets no undo run", p.undoTimeout)
	}
	if p.leaseTTL <= 0 {
		c.fault("WithLease(%v) lets no process keep a run", p.leaseTTL)
	}
	c.addNodes(g.nodes, p.nodeDefaults)
	if p.store != nil || c.distributes {
		if _, err := storable.Of[S](); err != nil && p.store != nil {
			c.fault("a store needs a state that survives as JSON, but %v", err)
		} else if err != nil {
			c.fault("a distributed node needs a state that survives as JSON, but %v", err)
		}
	}
	c.addExits(g.exits)
	c.addExtras(g.extras)
	c.linkFallbacks()
	c.checkPaths()
	if len(c.faults) == 0 {
		c.planForks()
	}
	p.states = c.checkState()
	if len(c.faults) > 0 {
		return nil, errors.Join(c.faults...)
	}
	p.vertices, p.index, p.forks, p.checks = c.vertices, c.index, c.forks, slices.Clone(g.checks)
	p.registerUndos()
	return p, nil
}

func (c *compiler[S]) fault(format string, args ...any) {
	c.faults = append(c.faults, fmt.Errorf("pipeline %q: %s", c.name, fmt.Sprintf(format, args...)))
}

func (c *compiler[S]) addNodes(nodes []nodeDecl[S], defaults []NodeOption) {
	c.vertices = append(make([]vertex[S], 0, firstNode+len(nodes)), vertex[S]{name: Start}, vertex[S]{name: End})
	c.index = make(map[string]int, firstNode+len(nodes))
	c.index[Start], c.index[End] = startIndex, endIndex
	for _, n := range nodes {
		switch i, taken := c.index[n.name]; {
		case n.name == "" || taken && i < firstNode:
			c.fault("a node cannot be named %q (%s)", n.name, n.site)
			continue
		case taken:
			c.fault("duplicate node %q (%s); it is first declared at %s", n.name, n.site, c.vertices[i].site)
			continue
		case isNil(n.node):
			c.fault("node %q is nil (%s)", n.name, n.site)
		}
		policy, err := newPolicy(defaults, n.options)
		if err != nil {
			c.fault("node %q (%s): %v", n.name, n.site, err)
		}
		c.skips = c.skips || policy != nil && policy.onError == SkipDependents
		c.distributes = c.distributes || policy.distributes()
		c.index[n.name] = len(c.vertices)
		c.vertices = append(c.vertices, vertex[S]{name: n.name, node: n.node, site: n.site, policy: policy, recovery: n.recovery})
	}
}

func isNil[S any](node Node[S]) bool {
	v := reflect.ValueOf(node)
	return !v.IsValid() || (v.Kind() == reflect.Func || v.Kind() == reflect.Pointer) && v.IsNil()
}

func (c *compiler[S]) addExits(exits []exitDecl[S]) {
	// One array serves the many nodes that have a single target.
	pool := make([]int, 0, len(exits))
	for i := range exits {
		e := &exits[i]
		first := len(pool)
		for _, target := range e.targets {
			pool = append(pool, c.resolveTarget(e, target))
		}
		c.attach(e, slices.Clip(pool[first:]))
	}
}

// resolveTarget takes a faulty target for End, so that one typo is not also
// reported as a node that leads nowhere.
func (c *compiler[S]) resolveTarget(e *exitDecl[S], target string) int {
	to, declared := c.index[target]
	switch {
	case !declared:
		c.fault("edge from %q to undeclared node %q (%s)%s", e.from, target, e.site, c.hint(target))
	case to == startIndex:
		c.fault("edge from %q to Start (%s); to loop, lead it to the first node", e.from, e.site)
	case c.vertices[to].recovery:
		c.fault("edge from %q to the recovery node %q (%s), which runs only by FallbackTo", e.from, target, e.site)
	default:
		return to
	}
	return endIndex
}

func (c *compiler[S]) attach(e *exitDecl[S], targets []int) {
	if e.kind.chooses() && (e.choose == nil && e.chooseMany == nil || len(targets) == 0) {
		c.fault("the conditional edge from %q (%s) needs a function, and after it every target that it may choose", e.from, e.site)
	} else if len(targets) == 0 {
		c.fault("the fork from %q (%s) has no targets", e.from, e.site)
	}
	if len(targets) == 0 {
		targets = []int{endIndex}
	}
	from, declared := c.index[e.from]
	v := &c.vertices[from]
	switch {
	case !declared:
		c.fault("edge from undeclared node %q (%s)%s", e.from, e.site, c.hint(e.from))
		return
	case from == endIndex:
		c.fault("edge from End (%s); nothing runs after End", e.site)
		return
	case v.recovery:
		c.fault("edge from the recovery node %q (%s); a run goes on along the edges of the node that it stood in for", e.from, e.site)
		return
	case v.exit == nil:
		v.exit, v.targets, v.fork = e, targets, c.newFork(e)
		return
	case from == startIndex:
		c.fault("two initial nodes: Start leads to %q (%s) and to %q (%s); to run both use AddFork, to choose use AddConditionalEdge", v.exit.targets, v.exit.site, e.targets, e.site)
	default:
		c.fault("node %q has two ways out, to %q (%s) and to %q (%s); to run both use AddFork, to choose use AddConditionalEdge", v.name, v.exit.targets, v.exit.site, e.targets, e.site)
	}
	v.targets = append(v.targets, targets...)
}

func (c *compiler[S]) hint(typo string) string {
	if len(c.faults) >= maxHints {
		return ""
	}
	return suggest.Hint(typo, func(yield func(string) bool) {
		for i := range c.vertices {
			if !yield(c.vertices[i].name) {
				return
			}
		}
	})
}
