package mesh

import (
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/run"
)

// walk follows the edges from Start to End, on the caller's goroutine.
func (p *Pipeline[S]) walk(scope *run.Scope, state S) (S, error) {
	visits := make([]int, len(p.vertices))
	for at := startIndex; at != endIndex; {
		v := &p.vertices[at]
		if visits[at]++; visits[at] > p.maxSteps {
			return state, &Error{p.name, v.name, &StepLimitError{p.maxSteps}}
		}
		var err error
		if at != startIndex {
			err = v.visit(scope, &state)
		}
		if err == nil {
			at, err = v.next(state)
		}
		if err != nil {
			return state, &Error{p.name, v.name, err}
		}
	}
	return state, nil
}

// visit runs the node, and replaces the state only if it succeeds.
func (v *vertex[S]) visit(scope *run.Scope, state *S) (err error) {
	ctx := scope.Enter(run.Node, v.name)
	defer func() { ctx.End(err) }()
	if err := ctxerr.Of(ctx); err != nil {
		return err
	}
	defer run.Recover(&err)
	next, err := v.node.Run(ctx, *state)
	if err == nil {
		*state = next
	}
	return err
}

func (v *vertex[S]) next(state S) (to int, err error) {
	if v.exit.kind == plainExit {
		return v.targets[0], nil
	}
	defer run.Recover(&err)
	chosen := v.exit.choose(state)
	i := slices.Index(v.exit.targets, chosen)
	if i < 0 {
		return 0, fmt.Errorf("its edge (%s) chose %q, which is not among its targets %q%s",
			v.exit.site, chosen, v.exit.targets, suggest.Hint(chosen, slices.Values(v.exit.targets)))
	}
	return v.targets[i], nil
}
