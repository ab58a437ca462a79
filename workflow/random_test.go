package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

// In a random graph with loops, each node runs once for each pass of the loops around it,
// and sees the outputs of all that it depends on. Some graphs pause for approvals on the way.
func TestRandomGraphs(t *testing.T) {
	looped, store := 0, openStore(t)
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		n := 2 + r.IntN(9)
		upstream, needs, want, lines := make([]uint, n), make([][]string, n), map[string]int{}, make([]string, n)
		for i := range n {
			upstream[i], want[fmt.Sprint("n", i)] = 1<<i, 1
			for j := range i {
				if r.IntN(3) == 0 {
					upstream[i], needs[i] = upstream[i]|upstream[j], append(needs[i], fmt.Sprint("n", j))
				}
			}
			loop := ""
			if to := r.IntN(i + 1); r.IntN(2) == 0 && upstream[i]>>to&1 == 1 {
				loop = fmt.Sprintf(", loop: {to: n%d, maxPasses: 2}", to)
				for j := range i + 1 {
					if upstream[j]>>to&1 == 1 && upstream[i]>>j&1 == 1 {
						want[fmt.Sprint("n", j)] *= 2
					}
				}
			}
			if seed%8 == 0 && r.IntN(2) == 0 {
				loop += ", approval: Sure"
			}
			task := fmt.Sprint("n", i)
			for _, need := range needs[i] {
				task += " {{ outputs." + need + " }}"
			}
			lines[i] = fmt.Sprintf("\n  n%d: {node: count, task: '%s', dependsOn: [%s]%s}", i, task, strings.Join(needs[i], ", "), loop)
		}
		r.Shuffle(n, func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
		text := file(strings.Join(lines, "") + "\nsettings: {maxSteps: 1024}")

		var mu sync.Mutex
		got := map[string]int{}
		w, err := workflow.Load([]byte(text), workflow.Host{Nodes: map[string]workflow.Node{
			"count": workflow.NewNode(func(_ context.Context, c workflow.Call) (string, error) {
				mu.Lock()
				defer mu.Unlock()
				got[strings.Fields(c.Task)[0]]++
				return "done", nil
			}),
		}})
		if err != nil {
			for _, fault := range faults(t, w, err) {
				require.Regexp(t, "overlaps another|wait for each other, since", fault, text)
			}
			continue
		}
		var options []mesh.Option
		if strings.Contains(text, "approval") {
			options = append(options, mesh.WithStore(store))
		}
		p, err := w.Compile(options...)
		require.NoError(t, err, text)
		res, err := p.Run(t.Context(), workflow.State{})
		for errors.Is(err, run.ErrPaused) {
			pauses, listing := harness.Pauses(t.Context(), store, harness.PauseFilter{})
			require.NoError(t, listing)
			require.NoError(t, harness.Decide(t.Context(), store, pauses[0].ID, harness.Decision{By: "ops", Answer: []byte("true")}))
			res, err = p.Resume(t.Context(), res.RunID)
		}
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
		require.Len(t, res.State.Outputs, n, text)
		looped += min(strings.Count(text, "loop"), 2) / 2
	}
	require.Greater(t, looped, 50, "graphs with several loops")
}
