package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/mesh/flow"
	"github.com/agentmesh/agentmesh/run"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	parse := flow.Each("parse", func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) })
	halve := flow.Each("halve", func(_ context.Context, n int) (int, error) { return n / 2, nil })
	list := flow.Batch("list", func(_ context.Context, all []int) ([]string, error) { return []string{fmt.Sprint(all)}, nil })
	even := func(n int) bool { return n%2 == 0 }
	odd := func(n int) bool { return n%2 != 0 }

	b := flow.New[string](parse)
	b.Connect(parse, list, odd)
	b.Connect(parse, halve, even)
	b.Connect(halve, halve, even)
	b.Connect(halve, list, odd)
	b.Output(list)
	oddParts, _ := b.Compile("odd parts")

	res, err := oddParts.Run(context.Background(), []string{"40", "7", "6"})
	fmt.Println(res.Outputs, err)
	// Output: [[7 3 5]] <nil>
}

func same[T any](name string, options ...mesh.NodeOption) *flow.Step[T, T] {
	return flow.Batch(name, func(_ context.Context, values []T) ([]T, error) { return values, nil }, options...)
}

func TestALoopStopsAtTheStepLimit(t *testing.T) {
	spin := same[int]("spin")
	b := flow.New[int](spin)
	b.Connect(spin, spin)
	b.Output(spin)
	f, err := b.Compile("f", mesh.WithMaxSteps(3))
	require.NoError(t, err)

	var sent []string
	for e, err := range f.Stream(t.Context(), []int{1, 2}) {
		if e.Kind == run.ValuesSent {
			sent = append(sent, fmt.Sprint(e.Count, e.Targets))
		}
		if res, last := flow.ResultOf[int](e); last {
			require.ErrorAs(t, err, new(*mesh.StepLimitError))
			require.Empty(t, res.Outputs)
		}
	}
	require.Equal(t, slices.Repeat([]string{"2 [spin]", "2 [(end)]"}, 3), sent)
}

func TestStepsDoNotSeeEachOthersChanges(t *testing.T) {
	tag := func(name string) *flow.Step[[]string, []string] {
		return flow.Each(name, func(_ context.Context, v []string) ([]string, error) { v[0] += name; return v, nil })
	}
	first, x, y := same[[]string]("first"), tag("x"), tag("y")
	b := flow.New[[]string](first)
	b.Connect(first, x)
	b.Connect(first, y)
	b.Output(y)
	b.Output(x)
	f, err := b.Compile("f")
	require.NoError(t, err)
	res, err := f.Run(t.Context(), [][]string{{"v"}})
	require.NoError(t, err)
	require.Equal(t, [][]string{{"vy"}, {"vx"}}, res.Outputs)

	res, err = f.Run(t.Context(), nil)
	require.NoError(t, err)
	require.Empty(t, res.Outputs)
}

func TestFailuresGoNoFurther(t *testing.T) {
	parse := flow.Each("parse", func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }, mesh.OnError(mesh.Isolate))
	broken := flow.Batch("broken", func(context.Context, []int) ([]int, error) { return []int{9}, errors.New("no") }, mesh.OnError(mesh.Isolate))
	all := same[int]("all")
	b := flow.New[int](parse)
	b.Connect(parse, broken)
	b.Connect(parse, all)
	b.Connect(broken, all)
	b.Output(all)
	f, err := b.Compile("f")
	require.NoError(t, err)
	res, err := f.Run(t.Context(), []string{"1", "two", "3"})
	require.NoError(t, err)
	require.Equal(t, []int{1, 3}, res.Outputs)
	require.Equal(t, []string{"f/broken", "f/parse/1"}, []string{res.Failures[0].Path, res.Failures[1].Path})
}

func TestCompileReportsEveryFault(t *testing.T) {
	a, twin, lost := same[chan int]("a"), same[chan int]("a"), same[chan int]("lost")
	b := flow.New[chan int](a)
	b.Connect(a, twin)
	b.Connect(a, a)
	b.Connect(lost, a)
	_, err := b.Compile("f")
	for _, want := range []string{"has no output", "has the name of the step at flow_test.go", `"lost" (flow_test.go`, "need copies of its values"} {
		require.ErrorContains(t, err, want)
	}
}

// Each value spells out the steps that it has passed, so whatever the shape of
// the flow, its outputs are the walks of that many steps.
func TestRandomFlowsDeliverEveryValueOnceInOneOrder(t *testing.T) {
	const steps = 5
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		n := 2 + r.IntN(5)
		all, next := make([]*flow.Step[string, string], n), make([][]int, n)
		for i := range all {
			all[i] = flow.Each(fmt.Sprint(i), func(_ context.Context, s string) (string, error) {
				time.Sleep(time.Duration(rand.IntN(2)) * time.Microsecond)
				return s + fmt.Sprint(i), nil
			})
			if i > 0 {
				from := r.IntN(i)
				next[from] = append(next[from], i)
			}
			if r.IntN(2) == 0 {
				next[i] = append(next[i], r.IntN(n))
			}
		}
		b := flow.New[string](all[0])
		for i, targets := range next {
			for _, to := range targets {
				b.Connect(all[i], all[to], func(s string) bool { return len(s) < steps })
			}
			b.Output(all[i], func(s string) bool { return len(s) == steps || len(targets) == 0 })
		}
		var want []string
		var walk func(string, int)
		walk = func(s string, at int) {
			if s += fmt.Sprint(at); len(s) == steps || len(next[at]) == 0 {
				want = append(want, s)
				return
			}
			for _, to := range next[at] {
				walk(s, to)
			}
		}
		walk("", 0)

		f, err := b.Compile("f")
		require.NoError(t, err, "seed %d: %v", seed, next)
		first, err := f.Run(t.Context(), []string{""})
		require.NoError(t, err, "seed %d: %v", seed, next)
		require.ElementsMatch(t, want, first.Outputs, "seed %d: %v", seed, next)
		second, _ := f.Run(t.Context(), []string{""})
		require.Equal(t, strings.Join(first.Outputs, " "), strings.Join(second.Outputs, " "))
	}
}
