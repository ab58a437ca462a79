package flow

import (
	"context"
	"slices"

	"github.com/agentmesh/agentmesh/internal/deep"
	"github.com/agentmesh/agentmesh/internal/site"
	"github.com/agentmesh/agentmesh/mesh"
)

// Step turns values of type In into values of type Out. It is immutable, and can
// be a part of several flows.
type Step[In, Out any] struct{ step }

// step is a Step without its types. A value of type any here is a slice.
type step struct {
	name    string
	site    site.Site
	options []mesh.NodeOption
	run     func(context.Context, []parcel) (any, error)
	fault   error
}

// Batch returns a step that gives fn all the values that have come to it. The
// options are those of a node.
func Batch[In, Out any](name string, fn func(context.Context, []In) ([]Out, error), options ...mesh.NodeOption) *Step[In, Out] {
	return newStep(name, site.OfCaller(), fn, options)
}

// Each returns a step that calls fn for each value, by [mesh.Map] with its
// default concurrency. The options apply to each value; under
// mesh.OnError(mesh.Isolate), one that fails goes no further.
func Each[In, Out any](name string, fn func(context.Context, In) (Out, error), options ...mesh.NodeOption) *Step[In, Out] {
	s := newStep(name, site.OfCaller(), func(ctx context.Context, inputs []In) ([]Out, error) {
		items, err := mesh.Map(ctx, inputs, 0, fn, options...)
		outputs := make([]Out, 0, len(items))
		for _, item := range items {
			if item.Err == nil {
				outputs = append(outputs, item.Value)
			}
		}
		return outputs, err
	}, nil)
	// A map of nothing checks the options.
	_, s.fault = mesh.Map(context.Background(), nil, 0, fn, options...)
	return s
}

func newStep[In, Out any](name string, at site.Site, fn func(context.Context, []In) ([]Out, error), options []mesh.NodeOption) *Step[In, Out] {
	s := &Step[In, Out]{step{name: name, site: at, options: options}}
	copies, uncopyable := deep.For[[]In]()
	s.run = func(ctx context.Context, parcels []parcel) (any, error) {
		inputs := unpack[In](parcels)
		// Another step, or a retry of this one, may get the same values. What
		// cannot be copied has only one edge to go down, and is passed as it is.
		if original := inputs; uncopyable == nil {
			if err := copies.Copy(&inputs, &original); err != nil {
				return nil, err
			}
		}
		return fn(ctx, inputs)
	}
	return s
}

// Builder is a flow being declared. Faults are reported by [Builder.Compile].
type Builder[In, Out any] struct {
	steps []*step
	index map[*step]int
	edges []edge
}

// outside is the other end of the input edge and of the output edges.
const outside = -1

type edge struct {
	from, to int
	site     site.Site
	// pass returns those of a step's values that meet the conditions, and how many.
	pass func(values any) (any, int)
	// uncopyable says why the values cannot go down several edges.
	uncopyable error
}

// New begins a flow that gives values of type Out, and whose inputs go to first:
//
//	b := flow.New[Summary](fetch)
func New[Out, In, Mid any](first *Step[In, Mid]) *Builder[In, Out] {
	b := &Builder[In, Out]{index: map[*step]int{}}
	b.edges = []edge{inputEdge: {from: outside, to: b.add(&first.step)}}
	return b
}

func (b *Builder[In, Out]) add(s *step) int {
	i, known := b.index[s]
	if !known {
		i = len(b.steps)
		b.steps, b.index[s] = append(b.steps, s), i
	}
	return i
}

// Connect sends to the step to each value of from that meets all the conditions.
// Each step works on its own copy of a value.
func (b *Builder[In, Out]) Connect[A, T, Z any](from *Step[A, T], to *Step[T, Z], conditions ...func(T) bool) {
	b.edges = append(b.edges, newEdge(b.add(&from.step), b.add(&to.step), site.OfCaller(), conditions))
}

// Output makes each value of from that meets all the conditions an output of the
// flow.
func (b *Builder[In, Out]) Output[A any](from *Step[A, Out], conditions ...func(Out) bool) {
	b.edges = append(b.edges, newEdge(b.add(&from.step), outside, site.OfCaller(), conditions))
}

func newEdge[T any](from, to int, at site.Site, conditions []func(T) bool) edge {
	_, uncopyable := deep.For[[]T]()
	return edge{
		from: from, to: to, site: at, uncopyable: uncopyable,
		pass: func(values any) (any, int) {
			passed := slices.DeleteFunc(slices.Clone(values.([]T)), func(value T) bool {
				return slices.ContainsFunc(conditions, func(meets func(T) bool) bool { return !meets(value) })
			})
			return passed, len(passed)
		},
	}
}
