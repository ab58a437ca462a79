package agent

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func TestViewIsWhatAScanOfTheHistoryKeeps(t *testing.T) {
	roles := []model.Role{model.RoleUser, model.RoleAssistant, model.RoleAssistant, model.RoleSystem, model.RoleDeveloper}
	kept := 0
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		j := &job{Agent: &Agent{system: []model.Message{model.System("Work.")}}, first: 1}
		j.history = append(slices.Clone(j.system), model.User("Begin."))
		grow := func() {
			for range random.IntN(10) {
				m := model.User(strconv.Itoa(len(j.history)))
				m.Role = roles[random.IntN(len(roles))]
				j.history = append(j.history, m)
			}
		}
		grow()
		c := j.newCompactor()
		j.compactor = c
		for range 10 {
			grow()
			j.req.Messages = j.view()
			_, err := j.compact(j.size(), j.size()-random.IntN(100))
			require.NoError(t, err)

			want := slices.Clone(j.system)
			for i := j.first; i < c.cut; i++ {
				if i != c.task && j.pinned(i) {
					want = append(want, j.history[i])
				}
			}
			if c.task < c.cut {
				want = append(want, j.history[c.task])
			}
			require.Equal(t, append(want, j.history[c.cut:]...), j.view(), "seed %d", seed)
		}
		kept += len(c.kept)
	}
	require.Positive(t, kept)
}
