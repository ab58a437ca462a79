package mesh

import (
	"cmp"
	"slices"

	"github.com/agentmesh/agentmesh/internal/deep"
)

// write is what one visit of a node changed in the state.
type write struct {
	node    string
	changes []deep.Change
	serial  int // within the run
}

// mark is the latest step of a token's trail: a write that its state includes,
// or the start of a branch. Trails share their past and so form a tree, in
// which two tokens part at the fork that parted them.
type mark struct {
	parent *mark
	depth  int
	branch int // among the targets of a fork
	write  *write
}

func (m *mark) then(w *write) *mark { return &mark{parent: m, depth: m.depth + 1, write: w} }

// thenNew is then for a write that no trail has yet, in one allocation.
func (m *mark) thenNew(w write) *mark {
	both := &struct {
		mark
		own write
	}{mark{parent: m, depth: m.depth + 1}, w}
	both.write = &both.own
	return &both.mark
}

// condensed returns a trail of the same effect with fewer writes after the mark
// past. No other trail may have those writes. Without it, each join of forks that
// nest deeply would go over all that happened inside them.
func (m *mark) condensed(past *mark) (*mark, error) {
	const few = 16 // which later joins go over more quickly than they are condensed
	if m.depth-past.depth <= few {
		return m, nil
	}
	var writes []*write
	for ; m != past; m = m.parent {
		if m.write != nil {
			writes = append(writes, m.write)
		}
	}
	slices.Reverse(writes)
	lists := make([][]deep.Change, len(writes))
	for i, w := range writes {
		lists[i] = w.changes
	}
	err := deep.Condense(lists)
	for i, w := range writes {
		if w.changes = lists[i]; len(w.changes) > 0 {
			m = m.then(w)
		}
	}
	return m, err
}

// at returns the mark of this trail at a lesser depth.
func (m *mark) at(depth int) *mark {
	for m.depth > depth {
		m = m.parent
	}
	return m
}

// part returns the first marks in which two trails differ. If one is the past
// of the other, both are the last mark of that one.
func part(a, b *mark) (*mark, *mark) {
	a, b = a.at(b.depth), b.at(a.depth)
	for a.parent != b.parent {
		a, b = a.parent, b.parent
	}
	return a, b
}

// declaredOrder sorts tokens as the targets of their forks were declared.
func declaredOrder[S any](a, b *token[S]) int {
	x, y := part(a.trail, b.trail)
	return cmp.Compare(x.branch, y.branch)
}

// lastShared returns the last mark that two trails share.
func lastShared(a, b *mark) *mark {
	if a, b = part(a, b); a != b {
		return a.parent
	}
	return a
}

// commonPast returns the last mark that all tokens share.
func commonPast[S any](tokens []*token[S]) *mark {
	common := tokens[0].trail
	for i, t := range tokens[1:] {
		if shared := lastShared(tokens[i].trail, t.trail); shared.depth < common.depth {
			common = shared
		}
	}
	return common
}
