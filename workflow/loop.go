package workflow

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/mesh"
)

// loop is the nodes on the ways from one node to a later one, which closes the loop.
// Two loops are apart, or one lies within the other.
type loop struct {
	first, last *node
	body        []*node
	outer       *loop
	limit       int         // settings.maxSteps
	while       *expression // nil if only maxPasses ends it
	view        *view
}

func (l *loop) has(n *node) bool {
	for in := n.loop; in != nil; in = in.outer {
		if in == l {
			return true
		}
	}
	return false
}

func (b *builder) planLoops(g *graph) {
	var loops []*loop
	for _, n := range g.regular() {
		if l := b.findLoop(g, n); l != nil && b.Spend(n.at, len(l.body)) {
			loops = append(loops, l)
		}
	}
	slices.SortStableFunc(loops, func(x, y *loop) int { return len(y.body) - len(x.body) })
	for _, l := range loops {
		if l.outer = l.first.loop; slices.ContainsFunc(l.body, func(n *node) bool { return n.loop != l.outer }) {
			b.Failf(b.Where(&l.last.spec.Loop), "this loop overlaps another; two loops must be apart, or one wholly within the other")
			continue
		}
		for _, n := range l.body {
			n.loop = l
		}
		g.loops = append(g.loops, l)
		b.checkPasses(l)
	}
}

// checkPasses refuses a maxPasses that the run could not reach in each pass of the loops around.
func (b *builder) checkPasses(l *loop) {
	room := l.limit
	for around := l.outer; around != nil; around = around.outer {
		room /= max(around.last.spec.Loop.MaxPasses, 1)
	}
	if passes := &l.last.spec.Loop.MaxPasses; *passes > room {
		b.Failf(b.Where(passes), "a run comes to a node at most %d times, in all its loops together; raise settings.maxSteps too", l.limit)
	}
}

// findLoop returns the loop that n closes, or nil.
func (b *builder) findLoop(g *graph, n *node) *loop {
	spec := n.spec.Loop
	if spec == nil {
		return nil
	}
	if !b.Has(&spec.While) && !b.Has(&spec.MaxPasses) {
		b.Failf(b.Where(&n.spec.Loop), "the loop has no end; give it while, maxPasses or both")
	}
	l := &loop{first: n, last: n, limit: g.maxSteps()}
	if b.Has(&spec.To) {
		if l.first = b.lookUp(g, &spec.To, "loop"); l.first == nil {
			l.first = n
		} else if l.first != n && !n.follows(l.first) {
			b.Failf(b.Where(&spec.To), "the loop cannot go back to %q, since %q does not depend on it", spec.To, n.name)
			l.first = n
		}
	}
	for _, between := range g.order[l.first.rank : n.rank+1] {
		if between == l.first || between.follows(l.first) && (between == n || n.follows(between)) {
			l.body = append(l.body, between)
		}
	}
	return l
}

// pass returns the number of the pass that s is in, from 1.
func (l *loop) pass(s State) int { return s.Loops[l.last.name].Passes + 1 }

// Run ends a pass. If another is to follow, the outputs of this one become the previous.
func (l *loop) Run(ctx context.Context, s State) (State, error) {
	again := l.pass(s) != l.last.spec.Loop.MaxPasses && slices.ContainsFunc(l.body, func(n *node) bool { return !s.Omitted[n.name] })
	for _, n := range l.body {
		if n != l.last {
			delete(s.Loops, n.name) // of an inner loop whose end was skipped
		}
	}
	if again && l.while != nil {
		vars, err := l.view.variables(ctx, s)
		if err == nil {
			again, err = l.while.holds(vars)
		}
		if err != nil {
			return s, err
		}
	}
	if !again {
		delete(s.Loops, l.last.name)
		return s, nil
	}
	if l.pass(s) >= l.limit {
		return s, endlessError{&mesh.StepLimitError{Limit: l.limit}}
	}
	ended := Loop{Passes: l.pass(s)}
	for _, n := range l.body {
		if output, ok := s.Outputs[n.name]; ok {
			put(&ended.Previous, n.name, output)
		}
		delete(s.Outputs, n.name)
		delete(s.Omitted, n.name)
		delete(s.Refused, n.name)
	}
	put(&s.Loops, l.last.name, ended)
	return s, nil
}

// endlessError is the engine's step limit in the words of a file.
type endlessError struct{ *mesh.StepLimitError }

func (e endlessError) Error() string {
	return fmt.Sprintf("the loop has not ended after %d passes; give it maxPasses, or raise settings.maxSteps", e.Limit)
}

func (e endlessError) Unwrap() error { return e.StepLimitError }

// previous returns what n gave in the last pass of the innermost loop, from l outwards,
// that has had one with n in it.
func (l *loop) previous(s State, n *node) (output string, ok bool) {
	for ; l != nil; l = l.outer {
		if ended, repeated := s.Loops[l.last.name]; repeated && l.has(n) {
			output, ok = ended.Previous[n.name]
			break
		}
	}
	return output, ok
}

func (l *loop) outermost() *loop {
	for l.outer != nil {
		l = l.outer
	}
	return l
}
