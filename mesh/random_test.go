package mesh_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/mesh"
)

// tally is the state of a random graph, with a field for each rule of merging.
type tally struct {
	Log    []string
	Visits map[string]int
	Total  int    `mesh:"sum"`
	Last   string `mesh:"replace"`
}

// plan is a random acyclic graph, whose nodes lead only to later ones. The index
// after the last node is its end.
type plan []*planned

type planned struct {
	name      string
	exit      int
	targets   []int
	chosen    []int // those of targets that a run takes
	failures  int   // how many attempts fail
	attempts  int
	mode      mesh.ErrorMode
	recovery  *planned
	collector bool
	delay     time.Duration
	loop      plan // runs, passes times, before the node itself
	passes    int
	tail      *planned
}

const (
	plain = iota
	conditional
	fork
	conditionalFork
)

func randomPlan(r *rand.Rand, prefix string, depth int) plan {
	p := make(plan, 1+r.IntN(9>>depth+1))
	for i := range p {
		p[i] = randomNode(r, fmt.Sprint(prefix, i))
		if depth < 2 && r.IntN(7) == 0 {
			p[i].loop, p[i].passes = randomPlan(r, p[i].name+".", depth+1), 1+r.IntN(3)
			p[i].tail = &planned{name: p[i].name + ".tail", attempts: 1}
		}
		if i > 0 {
			from := p[r.IntN(i)]
			from.targets = append(from.targets, i)
		}
	}
	for i, n := range slices.Backward(p) {
		for range r.IntN(3) {
			if to := i + 1 + r.IntN(len(p)-i); !slices.Contains(n.targets, to) {
				n.targets = append(n.targets, to)
			}
		}
		if len(n.targets) == 0 {
			n.targets = []int{i + 1 + r.IntN(len(p)-i)}
		}
		r.Shuffle(len(n.targets), func(a, b int) { n.targets[a], n.targets[b] = n.targets[b], n.targets[a] })
		n.exit, n.chosen = []int{conditional, fork, fork, fork, conditionalFork}[r.IntN(5)], n.targets
		switch {
		case len(n.targets) == 1 && r.IntN(4) > 0:
			n.exit = plain
		case n.exit == conditional || n.exit == conditionalFork && slices.Contains(n.targets, len(p)):
			n.exit, n.chosen = conditional, []int{n.targets[r.IntN(len(n.targets))]}
		case n.exit == conditionalFork:
			n.chosen = slices.DeleteFunc(slices.Clone(n.targets), func(int) bool { return r.IntN(3) == 0 })
			if len(n.chosen) == 0 && slices.Contains(n.targets, p.rejoin(i)) {
				n.chosen = n.targets
			}
		}
	}
	return p
}

func randomNode(r *rand.Rand, name string) *planned {
	n := &planned{name: name, attempts: 1, collector: r.IntN(4) == 0, delay: time.Duration(r.IntN(1000)) * time.Millisecond}
	if r.IntN(4) > 0 {
		return n
	}
	n.attempts, n.failures = 1+r.IntN(3), 1+r.IntN(3)
	switch k := r.IntN(12); {
	case k < 4:
		n.mode = mesh.Isolate
	case k < 8:
		n.mode = mesh.SkipDependents
	case k < 11:
		n.recovery = randomNode(r, name+"r")
	}
	return n
}

// rejoin finds, by trying each, the first node that every way from i passes.
func (p plan) rejoin(i int) int {
	var avoids func(from, node int) bool
	avoids = func(from, node int) bool {
		return from == len(p) || from != node && slices.ContainsFunc(p[from].targets, func(to int) bool { return avoids(to, node) })
	}
	node := i + 1
	for node < len(p) && avoids(i, node) {
		node++
	}
	return node
}

// entry is the node at which index i of the plan is entered.
func (p plan) entry(i int, end string) string {
	switch {
	case i == len(p):
		return end
	case p[i].loop != nil:
		return p[i].loop.entry(0, "")
	}
	return p[i].name
}

var errPlanned = errors.New("planned")

// witness sees what the nodes of a real run do.
type witness struct {
	mu           sync.Mutex
	done, undone []string
}

func (w *witness) add(list *[]string, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, name)
}

func (p plan) declare(g *mesh.Graph[tally], end string, w *witness) {
	for _, n := range p {
		n.declare(g, g.AddNode, w)
		if n.loop != nil {
			tail, first := n.tail, n.loop.entry(0, "")
			n.loop.declare(g, tail.name, w)
			tail.declare(g, g.AddNode, w)
			g.AddConditionalEdge(tail.name, func(s tally) string {
				if s.Visits[tail.name]%n.passes != 0 {
					return first
				}
				return n.name
			}, first, n.name)
		}
		names := func(indexes []int) (names []string) {
			for _, i := range indexes {
				names = append(names, p.entry(i, end))
			}
			return names
		}
		targets, chosen := names(n.targets), names(n.chosen)
		switch n.exit {
		case plain:
			g.AddEdge(n.name, targets[0])
		case conditional:
			g.AddConditionalEdge(n.name, func(tally) string { return chosen[0] }, targets...)
		case fork:
			g.AddFork(n.name, targets...)
		default:
			slices.Reverse(chosen) // the declared order counts, not this one
			g.AddConditionalFork(n.name, func(tally) []string { return chosen }, targets...)
		}
	}
}

type attemptKey struct{}

func (n *planned) declare(g *mesh.Graph[tally], add func(string, mesh.Node[tally], ...mesh.NodeOption), w *witness) {
	options := []mesh.NodeOption{
		mesh.Retry(mesh.RetryConfig{MaxAttempts: n.attempts}), mesh.OnError(n.mode),
		mesh.AroundAttempt(func(ctx context.Context, a mesh.Attempt) (context.Context, func(error) error, error) {
			return context.WithValue(ctx, attemptKey{}, a.Number), nil, nil
		}),
	}
	if n.collector {
		options = append(options, mesh.Collector())
	}
	if n.recovery != nil {
		n.recovery.declare(g, g.AddRecovery, w)
		options = append(options, mesh.FallbackTo(n.recovery.name))
	}
	add(n.name, mesh.NodeFunc[tally](func(ctx context.Context, s tally) (tally, error) {
		spend(ctx, "1")
		s.Log = append(s.Log, n.name)
		s.Visits[n.name]++
		s.Total++
		s.Last = n.name
		time.Sleep(time.Duration(rand.Int64N(int64(n.delay) + 1)))
		if ctx.Value(attemptKey{}).(int) <= n.failures {
			return s, errPlanned
		}
		w.add(&w.done, n.name)
		return s, nil
	}), options...)
	g.AddUndo(n.name, func(_ context.Context, s tally) error {
		w.add(&w.undone, s.Log[len(s.Log)-1])
		return nil
	})
}
