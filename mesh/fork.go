package mesh

// opening is one pass through a region. Its slots are guarded by the lock of
// the execution.
type opening[S any] struct {
	*region
	outer *opening[S]
	// origin is the state that the fork was given.
	origin *S
	slots  []slot[S] // one for each group
}

type slot[S any] struct {
	// settled counts the groups before this one that have run or been ruled out.
	settled int
	waiting *token[S]
	// left is the token as it left the group, if a merge function starts here.
	left *token[S]
}

// split turns t into a token for each of the branches.
func (x *execution[S]) split(t *token[S], branches []int) {
	o, group := t.opened, 0
	if o == nil || o.groups[o.groupOf[t.at]].loop {
		r := x.vertices[t.at].fork.region
		o = &opening[S]{region: r, outer: t.opened, origin: t.state, slots: make([]slot[S], len(r.groups))}
	} else {
		group = o.groupOf[t.at]
	}
	if t.trail == nil {
		t.trail = &mark{}
	}
	tokens, marks := make([]token[S], len(branches)), make([]mark, len(branches))
	children := make([]*token[S], len(branches))
	for i, to := range branches {
		marks[i] = mark{parent: t.trail, depth: t.trail.depth + 1, branch: i}
		tokens[i] = token[S]{
			at: to, from: t.at, state: t.state, saved: t.saved, opened: o, trail: &marks[i],
			failures: t.failures, skipping: t.skipping,
		}
		children[i] = &tokens[i]
	}
	x.arrive(o, group, t, children...)
}

// arrive puts the tokens that came of left, as it left a group, where they lead.
// Every other way out of that group is ruled out, and so on for the groups that
// no token can come to any more. Groups that have all their inputs are queued.
func (x *execution[S]) arrive(o *opening[S], group int, left *token[S], tokens ...*token[S]) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if o.groups[group].isBase {
		o.slots[group].left = &token[S]{state: left.state, trail: left.trail, failures: left.failures}
	}
	for _, t := range tokens {
		s := &o.slots[o.groupOf[t.at]]
		t.beside, s.waiting = s.waiting, t
	}
	for settled := append(make([]int, 0, 8), group); len(settled) > 0; {
		group, settled = settled[len(settled)-1], settled[:len(settled)-1]
		for _, next := range o.groups[group].next {
			s := &o.slots[next]
			switch s.settled++; {
			case s.settled < o.groups[next].inputs:
			case s.waiting == nil:
				settled = append(settled, next)
			default:
				x.queue, s.waiting = append(x.queue, s.waiting), nil
			}
		}
	}
}
