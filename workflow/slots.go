package workflow

import (
	"context"

	"github.com/agentmesh/agentmesh/mesh"
)

// slots bound the work of a run. The engine counts only nodes, and these also count
// the items of maps and the nodes of inner workflows.
type slots struct {
	taken chan struct{}
	outer *slots
}

type slotsKey struct{}

func slotsOf(ctx context.Context) *slots {
	s, _ := ctx.Value(slotsKey{}).(*slots)
	return s
}

func withSlots(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, slotsKey{}, &slots{make(chan struct{}, n), slotsOf(ctx)})
}

// withoutSlots keeps a workflow that a tool or a Go node runs from waiting for its caller's slot.
func withoutSlots(ctx context.Context) context.Context {
	return context.WithValue(ctx, slotsKey{}, (*slots)(nil))
}

// takeSlot takes one of each workflow around the attempt, the innermost first.
func takeSlot(ctx context.Context, _ mesh.Attempt) (context.Context, func(error) error, error) {
	innermost := slotsOf(ctx)
	releaseUpTo := func(end *slots) {
		for s := innermost; s != end; s = s.outer {
			<-s.taken
		}
	}
	for s := innermost; s != nil; s = s.outer {
		select {
		case s.taken <- struct{}{}:
		case <-ctx.Done():
			releaseUpTo(s)
			return nil, nil, ctx.Err()
		}
	}
	return withoutSlots(ctx), func(error) error { releaseUpTo(nil); return nil }, nil
}
