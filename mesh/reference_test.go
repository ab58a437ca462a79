package mesh_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

// reference runs a plan one node after another, with no scheduler, no copies
// and no diffs: a state is the list of the visits that it includes.
type reference struct {
	visits   int
	attempts int
	failures []string
	stops    []string
}

type visit struct {
	id   int
	name string
}

type carried struct {
	rank     []int // the branch taken at each fork
	log      []visit
	skipping bool
}

func (ref *reference) run(p plan, first carried) carried {
	inputs := make([][]carried, len(p)+1)
	inputs[0] = []carried{first}
	for i, n := range p {
		if len(inputs[i]) == 0 {
			continue
		}
		c := joinCarried(inputs[i])
		for again := n.loop != nil; again; {
			c = ref.visit(n.tail, ref.run(n.loop, c))
			again = !c.skipping && countVisits(c.log)[n.tail.name]%n.passes != 0
		}
		c = ref.visit(n, c)
		chosen := n.chosen
		if len(chosen) == 0 || c.skipping && (n.exit == conditional || n.exit == conditionalFork) {
			chosen = []int{p.rejoin(i)}
		}
		for branch, to := range chosen {
			inputs[to] = append(inputs[to], carried{append(slices.Clip(c.rank), branch), c.log, c.skipping})
		}
	}
	return joinCarried(inputs[len(p)])
}

func joinCarried(inputs []carried) carried {
	slices.SortFunc(inputs, func(a, b carried) int { return slices.Compare(a.rank, b.rank) })
	joined := carried{rank: inputs[0].rank}
	for _, in := range inputs {
		joined.skipping = joined.skipping || in.skipping
		for _, v := range in.log {
			if !slices.Contains(joined.log, v) {
				joined.log = append(joined.log, v)
			}
		}
	}
	return joined
}

func (ref *reference) visit(n *planned, c carried) carried {
	if c.skipping && !n.collector {
		ref.failures = append(ref.failures, n.name+" skipped")
		return c
	}
	for c.skipping = false; ; n = n.recovery {
		ref.attempts += min(n.attempts, n.failures+1)
		if n.failures < n.attempts {
			ref.visits++
			c.log = append(slices.Clip(c.log), visit{ref.visits, n.name})
			return c
		}
		ref.failures = append(ref.failures, n.name)
		if n.recovery == nil {
			if c.skipping = n.mode == mesh.SkipDependents; n.mode == mesh.Stop {
				ref.stops = append(ref.stops, n.name)
			}
			return c
		}
	}
}

func countVisits(log []visit) map[string]int {
	counts := map[string]int{}
	for _, v := range log {
		counts[v.name]++
	}
	return counts
}

func TestRandomGraphsAgreeWithASequentialReference(t *testing.T) {
	finished := 0
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 0))
		p := randomPlan(r, "n", 0)
		var ref reference
		log := ref.run(p, carried{}).log
		want := tally{Visits: countVisits(log), Total: len(log)}
		for _, v := range log {
			want.Log, want.Last = append(want.Log, v.name), v.name
		}

		var w witness
		g := mesh.NewGraph[tally]()
		g.AddEdge(mesh.Start, p.entry(0, ""))
		p.declare(g, mesh.End, &w)
		pipeline, err := g.Compile("p", mesh.WithMaxConcurrency(1+r.IntN(6)))
		require.NoError(t, err, "seed %d", seed)
		where := fmt.Sprintf("seed %d\n%s", seed, pipeline.Mermaid())

		var res mesh.Result[tally]
		synctest.Test(t, func(t *testing.T) { res, err = pipeline.Run(t.Context(), tally{Visits: map[string]int{}}) })
		if len(ref.stops) > 0 {
			var failed *mesh.Error
			require.ErrorAs(t, err, &failed, where)
			require.Contains(t, ref.stops, failed.Node, where)
			require.ElementsMatch(t, w.done, w.undone, where)
			continue
		}
		finished++
		require.NoError(t, err, where)
		require.Equal(t, want, res.State, where)
		require.Equal(t, ref.attempts, res.Usage.ModelCalls, where)
		require.Empty(t, w.undone, where)
		var failures []string
		for _, f := range res.Failures {
			failures = append(failures, f.Node+map[bool]string{true: " skipped"}[f.Skipped])
		}
		require.ElementsMatch(t, ref.failures, failures, where)
	}
	require.Greater(t, finished, 450, "too few graphs ran to their end to test the merging")
}
