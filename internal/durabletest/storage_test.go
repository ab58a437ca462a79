package durabletest_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// scale takes the place of a database where only the size of a journal matters.
type scale struct {
	run.Store
	mu      sync.Mutex
	entries []run.Entry
}

func (s *scale) Commit(_ context.Context, b run.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = append(s.entries, b.Entries...)
	return nil
}

func (*scale) Run(context.Context, string) (run.Info, error) {
	return run.Info{Pipeline: "p", Status: run.Suspended}, nil
}

func (s *scale) Entries(context.Context, string, int64) ([]run.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.entries), nil
}

// requireLinear runs and resumes the graph at two sizes, the first a tenth of n.
func requireLinear(t *testing.T, n, mostPerUnit int, graph func(n int) *mesh.Graph[state], check func(n int, res mesh.Result[state])) {
	t.Parallel()
	perUnit := func(n int) (size int) {
		store := new(scale)
		p := compile(t, store, graph(n), mesh.WithMaxSteps(n))
		start(t.Context(), t, p, run.ErrSuspended)
		check(n, resume(t, p, nil))
		for _, e := range store.entries {
			size += len(e.Key) + len(e.Parent) + len(e.Kind) + len(e.Data)
		}
		return size / n
	}
	small, large := perUnit(n/10), perUnit(n)
	t.Logf("bytes for each: %d of %d, %d of %d", small, n/10, large, n)
	require.LessOrEqual(t, large, min(small*11/10, mostPerUnit))
}

func TestAnAgentsStorageGrowsWithItsTurns(t *testing.T) {
	calls := 0
	requireLinear(t, 1000, 1500, func(turns int) *mesh.Graph[state] {
		calls = 0
		chat := model.ChatFunc(func(context.Context, model.Request) (model.Response, error) {
			if calls++; calls == turns {
				return model.Response{Message: model.Assistant("done")}, nil
			}
			next := model.ToolCall{ID: strconv.Itoa(calls), Name: "refund", Arguments: fmt.Sprintf(`{"id":"%d"}`, calls)}
			return model.Response{Message: model.Message{Parts: []model.Part{next}}}, nil
		})
		return chain(within(work(newAgent(t, chat, agent.Config{Tools: []tool.Tool{new(tally).refund(nil)}, MaxTurns: turns}), "go"), do(cutOff())))
	}, func(turns int, res mesh.Result[state]) {
		require.Equal(t, turns, calls)
		require.Equal(t, turns-1, res.Metrics.ToolCalls)
	})
}

func TestALoopsStorageGrowsWithWhatItAppends(t *testing.T) {
	t.Parallel()
	line := func(i int) string { return fmt.Sprintf("line %04d of the notes that the loop keeps", i) }
	grow := func(_ context.Context, s state) (state, error) { return s.with(line(len(s.Log))), nil }
	for name, c := range map[string]struct {
		passes int
		body   step
	}{"node": {1000, grow}, "inner pipeline": {200, node.Call(inner(t, chain(grow)))}} {
		t.Run(name, func(t *testing.T) {
			requireLinear(t, c.passes, 1000, func(passes int) *mesh.Graph[state] {
				g := mesh.NewGraph[state]()
				g.AddFunc("grow", c.body)
				g.AddFunc("last", do(cutOff()))
				g.AddEdge(mesh.Start, "grow")
				g.AddConditionalEdge("grow", func(s state) string {
					if len(s.Log) < passes {
						return "grow"
					}
					return "last"
				}, "grow", "last")
				g.AddEdge("last", mesh.End)
				return g
			}, func(passes int, res mesh.Result[state]) {
				require.Len(t, res.State.Log, passes)
				require.Equal(t, line(passes-1), res.State.Log[passes-1])
			})
		})
	}
}

func TestAnInnerPipelineIsResumedFromChangesToItsFirstState(t *testing.T) {
	store, did := begin(t), new(tally)
	long := strings.Repeat("long enough to be stored as changes ", 20)
	p := compile(t, store, chain(did.step(long), node.Call(inner(t, chain(did.step("1"), did.step("2"), do(cutOff()))))))
	start(t.Context(), t, p, run.ErrSuspended)
	require.Equal(t, []string{long, "1", "2"}, resume(t, p, nil).State.Log)
	require.Len(t, did.all(), 3)
}

func (s *scale) Documents(context.Context, run.DocumentFilter) ([]run.Document, error) {
	return nil, nil
}
