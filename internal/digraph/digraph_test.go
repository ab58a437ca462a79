package digraph

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentmesh/agentmesh/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed()
	m.Run()
}

func TestAgainstTheDefinitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 10).Draw(t, "vertices")
		g := make(Graph, n)
		for v := range n {
			g[v] = append(g[v], rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 2).Draw(t, "edges")...)
			if v > 0 {
				from := rapid.IntRange(0, v-1).Draw(t, "from")
				g[from] = append(g[from], v)
			}
		}
		groupOf, _ := g.Components(0)
		tree := g.Dominators(0)
		for a := range n {
			cut := slices.Clone(g)
			cut[a] = nil
			for b := range n {
				require.Equal(t, g.Reach(a)[b] && g.Reach(b)[a], groupOf[a] == groupOf[b])
				require.False(t, g.Reach(a)[b] && groupOf[a] > groupOf[b])
				require.Equal(t, a == b || !cut.Reach(0)[b], tree.Common([]int{a, b}) == a)
			}
		}
	})
}
