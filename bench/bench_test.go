package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var smallCrowd = crowd{Runs: 20, Latency: time.Millisecond}

func TestMain(m *testing.M) {
	actAsChild()
	m.Run()
}

// BenchmarkWorkloads runs even a crowd in this process, where a profile sees it.
func BenchmarkWorkloads(b *testing.B) {
	for _, w := range append(workloads(fullCrowd), wideWorkloads(1)...) {
		for _, e := range w.entries {
			b.Run(w.name+"/"+e.library, func(b *testing.B) { require.NoError(b, w.benchmark(b, e)) })
		}
	}
}

func TestEveryWorkloadComputesTheRightResult(t *testing.T) {
	for _, w := range append(workloads(smallCrowd), wideWorkloads(testShrink)...) {
		require.Equal(t, "agentmesh", w.entries[0].library)
		for _, e := range w.entries {
			t.Run(w.name+"/"+e.library, func(t *testing.T) {
				f := &fixture{ctx: t.Context()}
				defer f.close()
				op, err := e.setup(f)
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
	wrong := entry{"wrong", func(*fixture) (operation, error) {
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
	require.NoError(t, compare(&out, io.Discard, workloads(smallCrowd), table, "parallel|http-8|concurrent", 2))
	require.Regexp(t, `\| chain-10-parallel \| time \| .*x eino \| ≥ 25x \| (yes|no) \|`, out.String())
	require.Regexp(t, `\| http-8-turns \| CPU \| .*x fantasy; .*x go-openai`, out.String())
	require.Regexp(t, `\| concurrent-runs \| memory a run \| .* KiB \([1-9]\d* connections, [\d.]+ s\)`, out.String())
	require.Regexp(t, `\| h2-concurrent-runs \| memory a run \| .* KiB .* \|  \|  \|  \|`, out.String())
	require.NotContains(t, out.String(), "loop")
	require.ErrorContains(t, compare(&out, io.Discard, workloads(smallCrowd), table, "nothing", 1), "no workload matches")
}

func TestTargets(t *testing.T) {
	figures := []figure{{library: "agentmesh", Cost: 40}, {library: "slow", Cost: 900}, {library: "fast", Cost: 100}, {library: "floor", Cost: 10}}
	for _, c := range []struct {
		targets []target
		ratio   string
		met     bool
	}{
		{better(2.5, "slow", "fast"), "2.50x fast", true},
		{better(3, "slow", "fast"), "2.50x fast", false},
		{better(3, "slow"), "22.50x slow", true},
		{within(4, "floor"), "4.00x the cost of floor", true},
		{within(3, "floor"), "4.00x the cost of floor", false},
	} {
		ratio, met := c.targets[0].judge(figures)
		require.Equal(t, c.ratio, ratio)
		require.Equal(t, c.met, met, c.ratio)
	}
}

func TestEveryTargetNamesAPeerOfItsWorkload(t *testing.T) {
	for _, w := range append(workloads(smallCrowd), wideWorkloads(testShrink)...) {
		require.Equal(t, strings.HasPrefix(w.name, "h2-"), len(w.targets) == 0, w.name)
		var peers []string
		for _, e := range w.entries[1:] {
			peers = append(peers, e.library)
		}
		for _, target := range w.targets {
			require.Subset(t, peers, target.peers, w.name)
		}
	}
}

func TestTheServerWantsTheWholeHistory(t *testing.T) {
	script := newTranscript(newDialogue(2, 100))
	request := toolDescription + question
	for _, turn := range script.turns {
		request += fmt.Sprintf(`%s %s "tool_call_id" %s %s`, turn.id, turn.arguments, turn.id, turn.page)
	}
	reply, err := script.reply([]byte(request))
	require.NoError(t, err)
	require.Equal(t, script.answer, reply)

	first := script.turns[0]
	for _, lost := range []string{toolDescription, question, string(first.id), string(first.arguments), "every source"} {
		_, err := script.reply([]byte(strings.Replace(request, lost, "", 1)))
		require.Error(t, err, lost)
	}
}

func TestMedian(t *testing.T) {
	same := func(n float64) float64 { return n }
	require.Equal(t, 2.0, median([]float64{90, 1, 2}, same))
	require.Equal(t, 2.5, median([]float64{90, 1, 3, 2}, same))
}
