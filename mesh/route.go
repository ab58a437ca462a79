package mesh

import (
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/run"
)

// leave sends t along the exit of its vertex. It reports whether the token is
// free to walk on; if not, it has been handed to the scheduler.
func (x *execution[S]) leave(t *token[S]) (onward bool, err error) {
	v := &x.vertices[t.at]
	t.from, t.idle = t.at, false
	to := v.targets[0]
	switch {
	case v.exit.kind.chooses() && t.skipping != nil:
		to, t.idle = v.rejoin, v.fork != nil
	case v.exit.kind == conditionalExit:
		chosen, err := v.chooseOne(t.state)
		if err != nil {
			return false, err
		}
		to = v.targets[chosen]
		x.routed(v, to)
	case v.fork != nil:
		branches, err := v.chooseBranches(t.state)
		if err != nil {
			return false, err
		}
		if len(branches) > 0 {
			x.routed(v, branches...)
			x.split(t, branches)
			return false, nil
		}
		to, t.idle = v.rejoin, true
		x.routed(v, to)
	}
	t.at = to
	if o := t.opened; o != nil && o.groupOf[to] != o.groupOf[t.from] {
		x.arrive(o, o.groupOf[t.from], t, t)
		return false, nil
	}
	return true, nil
}

func (x *execution[S]) routed(from *vertex[S], to ...int) {
	if !x.scope.Watched() {
		return
	}
	names := make([]string, len(to))
	for i, at := range to {
		names[i] = x.vertices[at].name
	}
	x.scope.Emit(run.Event{Kind: run.Routed, Path: from.name, Name: from.name, Targets: names})
}

func (v *vertex[S]) chooseOne(state *S) (position int, err error) {
	defer run.Recover(&err)
	name := v.exit.choose(*state)
	if position = slices.Index(v.exit.targets, name); position < 0 {
		return 0, v.notATarget(name)
	}
	return position, nil
}

// chooseBranches returns the vertices to fork to, in declared order. It returns
// none if the token is to go on at v.rejoin.
func (v *vertex[S]) chooseBranches(state *S) (branches []int, err error) {
	if v.exit.kind == forkExit {
		return v.targets, nil
	}
	defer run.Recover(&err)
	for _, name := range v.exit.chooseMany(*state) {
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
