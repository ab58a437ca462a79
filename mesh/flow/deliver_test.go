package flow_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/mesh/flow"
)

func adding(name string, n int) *flow.Step[int, int] {
	return flow.Each(name, func(_ context.Context, v int) (int, error) { return v + n, nil })
}

func TestAWideForkAllocatesInProportionToItsWidth(t *testing.T) {
	allocations := func(width int) float64 {
		first := adding("first", 0)
		b := flow.New[int](first)
		for i := range width {
			branch := adding(strconv.Itoa(i), i)
			b.Connect(first, branch)
			b.Output(branch)
		}
		fan, err := b.Compile("fan")
		require.NoError(t, err)
		return testing.AllocsPerRun(3, func() {
			res, err := fan.Run(t.Context(), []int{0})
			require.NoError(t, err)
			require.Len(t, res.Outputs, width)
		})
	}
	require.Less(t, allocations(200), 12*allocations(20))
}

func TestAStepGetsItsValuesAfterASiblingAndOnARetry(t *testing.T) {
	failed := false
	first, sibling := adding("first", 0), adding("sibling", 10)
	last := flow.Batch("last", func(_ context.Context, values []int) ([]int, error) {
		if failed = !failed; failed {
			return nil, errors.New("not yet")
		}
		return values, nil
	}, mesh.Retry(mesh.RetryConfig{InitialDelay: time.Nanosecond}))
	b := flow.New[int](first)
	b.Connect(first, last)
	b.Connect(first, last)
	b.Connect(first, sibling)
	b.Connect(sibling, last)
	b.Output(last)
	f, err := b.Compile("triangle")
	require.NoError(t, err)
	res, err := f.Run(t.Context(), []int{1})
	require.NoError(t, err)
	require.Equal(t, []int{1, 1, 11}, res.Outputs)
}
