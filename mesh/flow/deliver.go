package flow

import (
	"context"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// node takes a step's values, runs it, and sends on what it returns.
func (l *layout) node(step int, sources []int) mesh.NodeFunc[post] {
	return func(ctx context.Context, p post) (post, error) {
		values, err := l.steps[step].run(ctx, l.take(p, sources))
		if err == nil {
			l.send(ctx, p, step, values)
		}
		return p, err
	}
}

// bundled reports whether the values of an edge travel in a [bundle]: its sender has
// other edges, and both of its ends run at most once.
func (l *layout) bundled(edge int) bool {
	if edge < 0 { // due
		return false
	}
	e := l.edges[edge]
	return e.from != outside && e.to != outside && len(l.out[e.from]) > 1 && l.loopOf[e.from] == nil && l.loopOf[e.to] == nil
}

func (l *layout) holds(p post, edge int) bool {
	if !l.bundled(edge) {
		return p.holds(edge)
	}
	_, ok := p.Bundles[l.edges[edge].from].Parcels[edge]
	return ok
}

func (l *layout) take(p post, edges []int) (parcels []parcel) {
	for _, e := range edges {
		if !l.bundled(e) {
			parcels = append(parcels, p.take([]int{e})...)
		} else if taken, ok := p.takeBundled(l.edges[e].from, e); ok {
			parcels = append(parcels, taken)
		}
	}
	return parcels
}

func (l *layout) send(ctx context.Context, p post, step int, values any) {
	var b bundle
	for _, i := range l.out[step] {
		e := l.edges[i]
		passed, n := e.pass(values)
		switch {
		case n == 0:
			continue
		case !l.bundled(i):
			p.Waiting[i] = append(p.Waiting[i], parcel{passed})
		case b.Parcels == nil:
			b = bundle{map[int]parcel{i: {passed}}, i}
		default:
			b.Parcels[i] = parcel{passed}
			// Of two edges to one step, the later is taken later.
			if l.rank[e.to] >= l.rank[l.edges[b.Last].to] {
				b.Last = i
			}
		}
		target := mesh.End
		if e.to != outside {
			target = l.steps[e.to].name
		}
		engine.From(ctx).Emit(run.Event{Kind: run.ValuesSent, Name: l.steps[step].name, Targets: []string{target}, Count: n})
	}
	if b.Parcels != nil {
		p.Bundles[step] = b
	}
}
