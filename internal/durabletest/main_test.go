package durabletest_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(jobVariable); job != "" {
		os.Exit(childMain(job))
	}
	goleak.VerifyTestMain(m)
}

var errBoom = errors.New("boom")

func sqlite(t *testing.T) string { return filepath.Join(t.TempDir(), "runs.db") }

func onBothDatabases(t *testing.T, test func(t *testing.T, dsn string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, sqlite(t)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, testenv.Postgres(t)) })
}

func open(t *testing.T, dsn string) *sqlstore.Store {
	store, err := sqlstore.Open(t.Context(), dsn, sqlstore.WithoutSync())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// begin gives a parallel test a store of its own.
func begin(t *testing.T) *sqlstore.Store {
	t.Parallel()
	return open(t, sqlite(t))
}

type state struct {
	Log []string
}

func (s state) with(lines ...string) state { return state{append(slices.Clip(s.Log), lines...)} }

type step = func(context.Context, state) (state, error)

// chain declares the steps as nodes "a", "b" and so on, one after another.
func chain(steps ...step) *mesh.Graph[state] {
	g, last := mesh.NewGraph[state](), mesh.Start
	for i, fn := range steps {
		name := string(rune('a' + i))
		g.AddFunc(name, fn)
		g.AddEdge(last, name)
		last = name
	}
	g.AddEdge(last, mesh.End)
	return g
}

func compile[S any](t *testing.T, store run.Store, g *mesh.Graph[S], options ...mesh.Option) *mesh.Pipeline[S] {
	p, err := g.Compile("p", append(options, mesh.WithStore(store))...)
	require.NoError(t, err)
	return p
}

// inner compiles a pipeline with no store. Undos are found by its name, which is
// therefore the test's.
func inner[S any](t *testing.T, g *mesh.Graph[S], options ...mesh.Option) *mesh.Pipeline[S] {
	p, err := g.Compile(t.Name(), options...)
	require.NoError(t, err)
	return p
}

// start begins the run "r", which must stop with want.
func start(ctx context.Context, t *testing.T, p *mesh.Pipeline[state], want error) mesh.Result[state] {
	t.Helper()
	res, err := p.Run(ctx, state{}, mesh.WithRunID("r"))
	require.ErrorIs(t, err, want)
	return res
}

// resume resumes the run "r", which must stop with want.
func resume(t *testing.T, p *mesh.Pipeline[state], want error) mesh.Result[state] {
	t.Helper()
	res, err := p.Resume(t.Context(), "r")
	require.ErrorIs(t, err, want)
	return res
}

func requireStatus(t *testing.T, store run.Store, id string, want run.Status) {
	t.Helper()
	info, err := store.Run(t.Context(), id)
	require.NoError(t, err)
	require.Equal(t, want, info.Status, info.Error)
}

func openPauses(t *testing.T, store run.Store, want int) []harness.Pause {
	t.Helper()
	pauses, err := harness.Pauses(t.Context(), store, harness.PauseFilter{})
	require.NoError(t, err)
	require.Len(t, pauses, want)
	slices.SortFunc(pauses, func(a, b harness.Pause) int { return strings.Compare(a.Arguments, b.Arguments) })
	return pauses
}

func decide(t *testing.T, store run.Store, p harness.Pause, d harness.Decision) {
	t.Helper()
	d.By = "ops"
	require.NoError(t, harness.Decide(t.Context(), store, p.ID, d))
}

var (
	approved = harness.Decision{Approved: true}
	// approveWrites allows every tool.
	approveWrites = harness.Policy{Tools: []string{"*"}, Approve: tool.Write}
)

// tally notes what really happened.
type tally struct {
	mu    sync.Mutex
	lines []string
}

func (l *tally) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line)
}

func (l *tally) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

// step returns a node that adds name both to the tally and to the state.
func (l *tally) step(name string) step {
	return func(_ context.Context, s state) (state, error) {
		l.add(name)
		return s.with(name), nil
	}
}

type order struct {
	ID string `json:"id"`
}

var byOrder = tool.Keyed(func(o order) string { return o.ID })

// refund returns a tool that pays, and then does as after does, if that is set.
func (l *tally) refund(after func(context.Context) error, options ...tool.Option) tool.Tool {
	return tool.New("refund", "", func(ctx context.Context, o order) (string, error) {
		if l.add(o.ID); after != nil {
			return "paid " + o.ID, after(ctx)
		}
		return "paid " + o.ID, nil
	}, options...)
}

func call(t tool.Tool, id string) step {
	return func(ctx context.Context, s state) (state, error) {
		result, err := harness.CallTool(ctx, t, tool.Call{Arguments: `{"id":"` + id + `"}`})
		return s.with(result.Text), err
	}
}

func work(a *agent.Agent, task string) step {
	return func(ctx context.Context, s state) (state, error) {
		res, err := a.Run(ctx, agent.Task{Description: task})
		return s.with(res.Output), err
	}
}

func newAgent(t *testing.T, chat model.Chat, cfg agent.Config) *agent.Agent {
	a, err := agent.New(chat, cfg)
	require.NoError(t, err)
	return a
}

// within runs the steps as one node.
func within(steps ...step) step {
	return func(ctx context.Context, s state) (_ state, err error) {
		for i := 0; i < len(steps) && err == nil; i++ {
			s, err = steps[i](ctx, s)
		}
		return s, err
	}
}

// firstTime returns a function that fails with err when it is first called.
func firstTime(err error) func(context.Context) error {
	var called atomic.Bool
	return func(context.Context) error {
		if called.Swap(true) {
			return nil
		}
		return err
	}
}

// cutOff leaves in the journal what a crash would, the first time that it is called.
func cutOff() func(context.Context) error { return firstTime(&run.SuspendedError{Err: errBoom}) }

func do(fn func(context.Context) error) step {
	return func(ctx context.Context, s state) (state, error) { return s, fn(ctx) }
}

func fail(_ context.Context, s state) (state, error) { return s, errBoom }

func ask(chat model.Chat, question string) step {
	return func(ctx context.Context, s state) (state, error) {
		resp, err := chat.Complete(ctx, model.Request{Messages: []model.Message{model.User(question)}})
		return s.with(resp.Message.Text()), err
	}
}

// echo starts a stand-in that says what it was told.
func echo(t *testing.T) *openroutertest.Server {
	srv := openroutertest.Start(t)
	srv.Handle(func(r openroutertest.Request) openroutertest.Reply { return openroutertest.Say(r.LastUserText()) })
	return srv
}

func refunds(ids ...string) (r openroutertest.Reply) {
	for _, id := range ids {
		r.ToolCalls = append(r.ToolCalls, model.ToolCall{Name: "refund", Arguments: `{"id":"` + id + `"}`})
	}
	return r
}
