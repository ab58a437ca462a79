//go:build !race

package alloctest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

const units = 100

func TestAllocationsOfEachUnitOfWork(t *testing.T) {
	for _, c := range []struct {
		unit          string
		prepare       func(t *testing.T, units int) (work func() error)
		allocs, bytes float64
	}{
		{"a node of a chain", chain, 1, 80},
		{"a node under a host that takes no events", hostedChain, 1, 80},
		{"a streamed node", streamedChain, 3, 100},
		{"a node that is compiled", compilation, 1, 750},
		{"a branch of a fork", fork, 7, 600},
		{"an item of a map", items, 3, 220},
		{"a turn of an agent", turns, 6, 600},
		{"a chunk of a stream", chunks, 3, 350},
		// Far less than the history, which is 100 KB on average.
		{"a turn with a 2 KB result on the wire", wireTurns, 88, 14_000},
	} {
		t.Run(c.unit, func(t *testing.T) {
			// The difference of two sizes leaves out what a run costs once.
			fewAllocs, fewBytes := count(t, c.prepare(t, 2))
			allocs, bytes := count(t, c.prepare(t, 2+units))
			allocs, bytes = (allocs-fewAllocs)/units, (bytes-fewBytes)/units
			t.Logf("%.1f allocations, %.0f bytes", allocs, bytes)
			require.LessOrEqual(t, allocs, c.allocs+0.5)
			require.LessOrEqual(t, bytes, c.bytes)
		})
	}
}

// count is testing.AllocsPerRun with bytes.
func count(t *testing.T, work func() error) (allocs, bytes float64) {
	const runs = 10
	require.NoError(t, work())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	allocs = testing.AllocsPerRun(runs, func() { require.NoError(t, work()) })
	runtime.ReadMemStats(&after)
	return allocs, float64(after.TotalAlloc-before.TotalAlloc) / (runs + 1)
}

func names(n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = strconv.Itoa(i)
	}
	return all
}

func increment(_ context.Context, n int) (int, error) { return n + 1, nil }

func compileChain(nodes []string, options ...mesh.Option) (*mesh.Pipeline[int], error) {
	g, last := mesh.NewGraph[int](), mesh.Start
	for _, name := range nodes {
		g.AddFunc(name, increment)
		g.AddEdge(last, name)
		last = name
	}
	g.AddEdge(last, mesh.End)
	return g.Compile("chain", options...)
}

func compilation(_ *testing.T, n int) func() error {
	nodes := names(n)
	return func() error { return errorOf(compileChain(nodes)) }
}

func chain(t *testing.T, n int) func() error {
	p, err := compileChain(names(n))
	require.NoError(t, err)
	return func() error { return errorOf(p.Run(t.Context(), 0)) }
}

func hostedChain(t *testing.T, n int) func() error {
	host := run.NewHost(run.Hooks{Prepare: func(ctx context.Context) context.Context { return ctx }})
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		require.NoError(t, host.Drain(ctx), "the host was not told that the runs ended")
	})
	p, err := compileChain(names(n), mesh.WithHost(host))
	require.NoError(t, err)
	return func() error { return errorOf(p.Run(t.Context(), 0)) }
}

func streamedChain(t *testing.T, n int) func() error {
	p, err := compileChain(names(n))
	require.NoError(t, err)
	return func() (err error) {
		for _, err = range p.Stream(t.Context(), 0) { //nolint:revive // the last event has the error
		}
		return err
	}
}

func fork(t *testing.T, n int) func() error {
	type state struct{ Values []int }
	g := mesh.NewGraph[state]()
	g.AddFork(mesh.Start, names(n)...)
	for i, name := range names(n) {
		g.AddFunc(name, func(_ context.Context, s state) (state, error) { return state{append(s.Values, i)}, nil })
		g.AddEdge(name, mesh.End)
	}
	p, err := g.Compile("fork")
	require.NoError(t, err)
	return func() error { return errorOf(p.Run(t.Context(), state{})) }
}

func items(t *testing.T, n int) func() error {
	inputs := make([]int, n)
	return func() error { return errorOf(mesh.Map(t.Context(), inputs, 0, increment)) }
}

type pageRequest struct {
	Page int `json:"page"`
}

const arguments = `{"page":1}`

// reader returns the work of an agent that may read n pages.
func reader(t *testing.T, chat model.Chat, n int) func() error {
	page := strings.Repeat("x", 2048)
	read := tool.New("read", "", func(context.Context, pageRequest) (string, error) { return page, nil })
	a, err := agent.New(chat, agent.Config{Model: "a/b", Tools: []tool.Tool{read}, MaxTurns: n + 1})
	require.NoError(t, err)
	return func() error {
		res, err := a.Run(t.Context(), agent.Task{Description: "Read."})
		require.Equal(t, n, res.Metrics.ToolCalls)
		return err
	}
}

func turns(t *testing.T, n int) func() error {
	call, answer := model.Assistant("", model.ToolCall{ID: "1", Name: "read", Arguments: arguments}), model.Assistant("Done.")
	return reader(t, model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
		if len(req.Messages)/2 < n {
			return model.Response{Message: call}, nil
		}
		return model.Response{Message: answer}, nil
	}), n)
}

func wireTurns(t *testing.T, n int) func() error {
	call := fmt.Sprintf(`{"choices":[{"message":{"tool_calls":[{"id":"1","function":{"name":"read","arguments":%q}}]},"finish_reason":"tool_calls"}]}`, arguments)
	asked := 0
	return reader(t, client(t, "application/json", func() string {
		if asked++; asked%(n+1) != 0 {
			return call
		}
		return `{"choices":[{"message":{"content":"Done."},"finish_reason":"stop"}]}`
	}), n)
}

func chunks(t *testing.T, n int) func() error {
	stream := strings.Repeat(`data: {"id":"gen-1","model":"a/b","choices":[{"delta":{"content":"word "}}]}`+"\n\n", n) +
		`data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
	c := client(t, "text/event-stream", func() string { return stream })
	req := model.Request{Model: "a/b", Messages: []model.Message{model.User("Hi")}}
	return func() error { return errorOf(model.Collect(c.Stream(t.Context(), req))) }
}

// service answers in memory, so that only the client's allocations count.
type service struct {
	contentType string
	reply       func() string
}

func (s service) RoundTrip(req *http.Request) (*http.Response, error) {
	header := http.Header{"Content-Type": {s.contentType}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(s.reply()))}, req.Body.Close()
}

func client(t *testing.T, contentType string, reply func() string) *openrouter.Client {
	c, err := openrouter.New(openrouter.Config{APIKey: "not-a-key", Transport: service{contentType, reply}})
	require.NoError(t, err)
	return c
}

func errorOf[T any](_ T, err error) error { return err }
