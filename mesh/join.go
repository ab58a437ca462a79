package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/deep"
	"github.com/agentmesh/agentmesh/internal/engine"
)

// Join is what a merge function gets. Every state in it is the function's own.
type Join[S any] struct {
	// Base is the state from which the branches set out.
	Base S
	// Branches are those that came here, in the order of their forks' targets.
	Branches []Branch[S]

	merged func() (S, error)
}

// Merged returns what the usual rules make of the branches.
func (j Join[S]) Merged() (S, error) { return j.merged() }

// Branch is what one branch brings to a join.
type Branch[S any] struct {
	// Node is the last node of the branch.
	Node string
	// State has the writes of the branch's nodes that succeeded.
	State S
	// Err is nil unless a node of the branch failed without being recovered, or
	// was skipped. Failures lists them all.
	Err      error
	Failures []Failure
}

// join turns t, and the tokens that wait beside it, into one.
func (x *execution[S]) join(t *token[S]) (err error) {
	o := t.opened
	g := &o.groups[o.groupOf[t.at]]
	if custom := g.merges && (t.beside != nil || !t.idle); custom || t.beside != nil {
		if err := x.combine(t, g, custom); err != nil {
			t.state = o.origin
			return err
		}
	}
	if t.at == o.join {
		if t.opened = o.outer; t.opened == nil {
			t.trail = nil
		}
	}
	return nil
}

func (x *execution[S]) combine(t *token[S], g *group, custom bool) (err error) {
	defer engine.Recover(&err)
	inputs := make([]*token[S], 0, g.inputs)
	for in := t; in != nil; in = in.beside {
		inputs = append(inputs, in)
	}
	// The order of arrival is often the declared one. A stable sort compares few
	// tokens that are far apart, which takes a long walk.
	slices.Reverse(inputs)
	slices.SortStableFunc(inputs, declaredOrder)

	joined := token[S]{at: t.at, saved: inputs[0].saved, opened: t.opened, failures: unite(inputs)}
	for _, in := range inputs {
		joined.skipping = cmp.Or(joined.skipping, in.skipping)
	}
	if custom {
		err = x.mergeByFunction(&joined, inputs, g)
	} else {
		joined.state, joined.trail, err = x.mergeByRules(inputs)
		if err == nil && g.closes {
			joined.trail, err = joined.trail.condensed(commonPast(inputs))
		}
	}
	if err == nil {
		*t = joined
	}
	return err
}

// mergeByRules starts from the first input, and applies to it, once each, the
// writes that only the others have.
func (x *execution[S]) mergeByRules(inputs []*token[S]) (*S, *mark, error) {
	merged, trail := new(S), inputs[0].trail
	if err := x.states.Copy(merged, inputs[0].state); err != nil {
		return nil, nil, err
	}
	c := takeCensus(inputs)
	defer c.release()
	o := inputs[0].opened
	closesAll := o.outer == nil && inputs[0].at == o.join // and so no later join will read the trail
	var written deep.Writes[*write]
	for i := range inputs {
		for _, w := range c.news(i) {
			if conflict := written.Add(w, w.changes, c.has); conflict != nil {
				return nil, nil, &ConflictError{conflict.Place, [2]string{conflict.Other.node, w.node}}
			}
			if i == 0 {
				continue
			}
			if err := x.states.Apply(merged, w.changes); err != nil {
				return nil, nil, err
			}
			if !closesAll {
				trail = trail.then(w)
			}
		}
	}
	return merged, trail, nil
}

// mergeByFunction makes what the function returns one write, which takes the
// place of all that the branches wrote.
func (x *execution[S]) mergeByFunction(joined *token[S], inputs []*token[S], g *group) error {
	base, v := joined.opened.slots[g.base].left, &x.vertices[joined.at]
	j := Join[S]{Branches: make([]Branch[S], len(inputs)), merged: func() (state S, err error) {
		merged, _, err := x.mergeByRules(inputs)
		if err != nil {
			return state, err
		}
		return *merged, nil
	}}
	err := x.states.Copy(&j.Base, base.state)
	for i, in := range inputs {
		b := &j.Branches[i]
		b.Node, b.Failures = x.vertices[in.from].name, values(in.failures.since(base.failures))
		b.Err = unrecovered(b.Failures, in.skipping)
		err = errors.Join(err, x.states.Copy(&b.State, in.state))
	}
	if err != nil {
		return err
	}
	merged, err := v.merge.merge(j)
	if err != nil {
		return fmt.Errorf("merge: %w", err)
	}

	// The mark of the first branch keeps this token's place among its cousins.
	joined.state, joined.trail, joined.skipping = base.state, base.trail, nil
	if joined.opened.groups[g.base].forks {
		joined.trail = inputs[0].trail.at(base.trail.depth + 1)
	}
	return x.advance(joined, v.name, &merged)
}

// unrecovered returns why a branch lacks some of its output.
func unrecovered(failures []Failure, skipping *Failure) error {
	var errs []error
	for _, f := range failures {
		if f.RecoveredBy == "" && (!f.Skipped || len(errs) == 0) {
			errs = append(errs, f.Err)
		}
	}
	if len(errs) == 0 && skipping != nil {
		return skipping.Err
	}
	return errors.Join(errs...)
}
