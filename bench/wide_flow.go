package main

import (
	"context"

	"github.com/agentmesh/agentmesh/mesh/flow"
)

func sumStep() *flow.Step[int, int] {
	return flow.Batch("sum", func(_ context.Context, numbers []int) ([]int, error) {
		total := 0
		for _, n := range numbers {
			total += n
		}
		return []int{total}, nil
	})
}

// summing runs a flow whose one output should be want.
func summing(via way, b *flow.Builder[int, int], inputs []int, want int) (operation, error) {
	compiled, err := b.Compile("sum")
	return func(ctx context.Context) (err error) {
		var res flow.Result[int]
		if via == viaStream {
			res, err = consume(compiled.Stream(ctx, inputs), flow.ResultOf[int])
		} else {
			res, err = compiled.Run(ctx, inputs)
		}
		if err := expect(len(res.Outputs), 1, err); err != nil {
			return err
		}
		return expect(res.Outputs[0], want, nil)
	}, err
}

// flowValues sends odd and even numbers down different edges.
func flowValues(_ *fixture, via way, size int) (operation, error) {
	first, second, sum := flow.Each("first", increment), flow.Each("second", increment), sumStep()
	b := flow.New[int](first)
	b.Connect(first, second, func(n int) bool { return n%2 == 0 })
	b.Connect(first, sum, func(n int) bool { return n%2 != 0 })
	b.Connect(second, sum)
	b.Output(sum)
	return summing(via, b, upTo(size), size*(size+1)/2+size/2)
}

// flowChain passes one value through a row of steps.
func flowChain(_ *fixture, via way, steps int) (operation, error) {
	last := sumStep()
	b := flow.New[int](last)
	for _, name := range (chain{steps}).names() {
		next := flow.Each(name, increment)
		b.Connect(last, next)
		last = next
	}
	b.Output(last)
	return summing(via, b, []int{0}, steps)
}

// flowFan gives one value to many steps at once.
func flowFan(_ *fixture, via way, steps int) (operation, error) {
	first, sum := flow.Each("first", increment), sumStep()
	b := flow.New[int](first)
	for _, name := range (chain{steps}).names() {
		branch := flow.Each(name, increment)
		b.Connect(first, branch)
		b.Connect(branch, sum)
	}
	b.Output(sum)
	return summing(via, b, []int{0}, 2*steps)
}
