package mesh_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

// blurry has what JSON gives back as something equal, and not as it was.
type blurry struct {
	Open    map[string]int `json:",omitempty"`
	Empty   map[string]int `json:",omitempty"`
	None    []int          `json:",omitempty"`
	Now     time.Time
	Abroad  time.Time
	Entries []blurry `json:",omitempty"`
}

func TestAReplayedForkMergesAsTheFirstDid(t *testing.T) {
	first := func() blurry {
		abroad := time.Date(2026, 1, 1, 0, 0, 0, 0, time.FixedZone("", 5*3600+1800))
		one := blurry{Empty: map[string]int{}, None: []int{}, Now: time.Now(), Abroad: abroad}
		one.Entries, one.Open = []blurry{one}, map[string]int{"a": 1}
		return one
	}
	for _, inner := range []bool{false, true} {
		store, err := sqlstore.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"))
		require.NoError(t, err)
		defer store.Close()

		g, broken := mesh.NewGraph[blurry](), true
		g.AddFunc("close", func(_ context.Context, s blurry) (blurry, error) {
			delete(s.Open, "a")
			s.Entries = append(s.Entries, blurry{None: []int{1}})
			return s, nil
		})
		g.AddFunc("open", func(_ context.Context, s blurry) (blurry, error) {
			s.Open["b"], s.Entries = 2, append(s.Entries, blurry{None: []int{2}})
			return s, nil
		})
		g.AddFunc("join", func(_ context.Context, s blurry) (blurry, error) {
			if broken {
				return s, errBroken
			}
			return s, nil
		})
		fanOut(g, mesh.Start, "join", "close", "open")
		g.AddEdge("join", mesh.End)
		p, given := compile(t, g, mesh.WithStore(store)), first()
		if inner {
			forking, outer := p, mesh.NewGraph[blurry]()
			outer.AddFunc("call", func(ctx context.Context, s blurry) (blurry, error) {
				s.Empty, s.None, s.Now = map[string]int{}, []int{}, given.Now
				res, err := forking.Run(ctx, s)
				return res.State, err
			})
			chain(outer, mesh.Start, "call", mesh.End)
			p = compile(t, outer, mesh.WithStore(store))
		}
		failed, err := p.Run(t.Context(), given)
		require.ErrorIs(t, err, errBroken)

		broken = false
		res, err := p.Resume(t.Context(), failed.RunID)
		require.NoError(t, err)
		require.Equal(t, map[string]int{"b": 2}, res.State.Open)
		added, err := json.Marshal([][]int{res.State.Entries[1].None, res.State.Entries[2].None})
		require.NoError(t, err)
		require.JSONEq(t, "[[1],[2]]", string(added))
	}
}
