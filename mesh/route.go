package mesh

import (
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/run"
)

// leave sends t along the exit of its vertex. It reports whether the token is
// free to walk on; if not, it has been handed to the scheduler.
func (x *execution[S]) leave(t *token[S]) (onward bool, err error) {
	v := &x.vertices[t.at]
	t.from, t.idle = t.at, false
	to := v.targets[0]
	if t.skipping != nil && v.exit.kind.chooses() {
		to, t.idle = v.rejoin, v.fork != nil
	} else if v.exit.kind != plainExit {
		chosen, err := x.choose(t, v)
		if err == nil && v.fork != nil {
			err = x.read(t)
		}
		if err != nil {
			return false, err
		}
		if t.idle = len(chosen) == 0; t.idle {
			chosen = []int{v.rejoin}
		}
		if x.scope.Watched() {
			x.scope.Emit(run.Event{Kind: run.Routed, Path: v.name, Name: v.name, Targets: x.names(chosen)})
		}
		if v.fork != nil && !t.idle {
			x.split(t, chosen)
			return false, nil
		}
		to = chosen[0]
	}
	t.at = to
	if o := t.opened; o != nil && o.groupOf[to] != o.groupOf[t.from] {
		x.arrive(o, o.groupOf[t.from], t, t)
		return false, nil
	}
	return true, nil
}

func (p *Pipeline[S]) names(vertices []int) []string {
	names := make([]string, len(vertices))
	for i, at := range vertices {
		names[i] = p.vertices[at].name
	}
	return names
}

// choose returns the vertices to go on to, in declared order. It returns none if the
// token is to go on at v.rejoin.
func (x *execution[S]) choose(t *token[S], v *vertex[S]) ([]int, error) {
	switch {
	case v.exit.kind == forkExit:
		return v.targets, nil
	case x.book != nil && x.book.keepsState:
		return x.chooseDurably(t, v)
	}
	return v.choose(t.state)
}

func (v *vertex[S]) choose(state *S) (_ []int, err error) {
	defer engine.Recover(&err)
	if v.fork == nil {
		return v.resolve([]string{v.exit.choose(*state)})
	}
	return v.resolve(v.exit.chooseMany(*state))
}

// resolve is choose for the names that were chosen.
func (v *vertex[S]) resolve(names []string) (branches []int, err error) {
	if v.fork == nil {
		position := slices.Index(v.exit.targets, names[0])
		if position < 0 {
			return nil, v.notATarget(names[0])
		}
		return v.targets[position : position+1], nil
	}
	for _, name := range names {
		position, declared := v.fork.position[name]
		if !declared {
			return nil, v.notATarget(name)
		}
		branches = append(branches, position)
	}
	slices.Sort(branches)
	branches = slices.Compact(branches)
	for i, position := range branches {
		branches[i] = v.targets[position]
	}

	switch ends := slices.Contains(branches, endIndex); {
	case ends && len(branches) > 1:
		return nil, fmt.Errorf("its fork (%s) chose End beside other targets", v.exit.site)
	case ends:
		return nil, nil
	case len(branches) == 0 && v.rejoin != endIndex && slices.Contains(v.targets, v.rejoin):
		return nil, fmt.Errorf("its fork (%s) chose no target, and every way on leads through one of them", v.exit.site)
	}
	return branches, nil
}

func (v *vertex[S]) notATarget(name string) error {
	return fmt.Errorf("its edge (%s) chose %q, which is not among its targets %q%s",
		v.exit.site, name, v.exit.targets, suggest.Hint(name, slices.Values(v.exit.targets)))
}
