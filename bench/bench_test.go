package main

import (
	"context"
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkWorkloads(b *testing.B) {
	for _, w := range workloads {
		for _, e := range w.entries {
			b.Run(w.name+"/"+e.library, func(b *testing.B) { require.NoError(b, w.benchmark(b, e)) })
		}
	}
}

func TestEveryWorkloadComputesTheRightResult(t *testing.T) {
	for _, w := range workloads {
		require.Equal(t, "agentmesh", w.entries[0].library)
		for _, e := range w.entries {
			t.Run(w.name+"/"+e.library, func(t *testing.T) {
				op, err := e.setup(t.Context())
				require.NoError(t, err)
				require.NoError(t, op(t.Context()))
				require.NoError(t, op(t.Context()), "the first run left something behind")
			})
		}
	}
}

// briefly makes each measurement two operations long.
func briefly(t *testing.T) {
	t.Helper()
	benchtime := flag.Lookup("test.benchtime").Value
	before := benchtime.String()
	require.NoError(t, benchtime.Set("2x"))
	t.Cleanup(func() { require.NoError(t, benchtime.Set(before)) })
}

func TestAWrongResultGivesNoFigure(t *testing.T) {
	briefly(t)
	wrong := entry{"wrong", func(context.Context) (operation, error) {
		return func(context.Context) error { return expect(1, 2, nil) }, nil
	}}
	for _, parallel := range []bool{false, true} {
		_, err := measure(workload{name: "sum", entries: []entry{wrong}, parallel: parallel}, 1)
		require.EqualError(t, err, "sum, wrong: got 1, want 2")
	}
}

func TestCompareRunsTheChosenWorkloads(t *testing.T) {
	briefly(t)
	var out strings.Builder
	require.NoError(t, compare(&out, io.Discard, "parallel", 2))
	require.Regexp(t, `chain-10-parallel +agentmesh .*x eino`, out.String())
	require.NotContains(t, out.String(), "loop")
	require.ErrorContains(t, compare(&out, io.Discard, "nothing", 1), "no workload matches")
}

func TestRatioIsToTheFastestPeer(t *testing.T) {
	r := result{figures: []figure{
		{library: "agentmesh", nanoseconds: 40}, {library: "slow", nanoseconds: 900}, {library: "fast", nanoseconds: 100},
	}}
	require.Equal(t, "2.50x fast", r.ratio())
}

func TestMedian(t *testing.T) {
	same := func(n float64) float64 { return n }
	require.Equal(t, 2.0, median([]float64{90, 1, 2}, same))
	require.Equal(t, 2.5, median([]float64{90, 1, 3, 2}, same))
}
