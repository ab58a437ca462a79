package agent_test

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
)

func openStore(t *testing.T, dsn string) *sqlstore.Store {
	t.Helper()
	store, err := sqlstore.Open(t.Context(), dsn)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func sqliteFile(t testing.TB) string { return filepath.Join(t.TempDir(), "runs.db") }

func newConversation(t *testing.T) agent.Conversation {
	return agent.Conversation{Store: openStore(t, sqliteFile(t)), ID: "c"}
}

func texts(messages []model.Message) (list []string) {
	for _, m := range messages {
		list = append(list, m.Text())
	}
	return list
}

func said(t *testing.T, c agent.Conversation) []string {
	t.Helper()
	messages, err := c.Messages(t.Context())
	require.NoError(t, err)
	return texts(messages)
}

func tell(t *testing.T, a *agent.Agent, c agent.Conversation, text string) agent.Result {
	t.Helper()
	res, err := a.Run(t.Context(), agent.Task{Description: text, Conversation: c})
	require.NoError(t, err)
	return res
}

// durable returns a pipeline in store whose one node is step.
func durable(t *testing.T, store run.Store, step func(context.Context) (agent.Result, error)) *mesh.Pipeline[string] {
	t.Helper()
	g := mesh.NewGraph[string]()
	g.AddFunc("step", func(ctx context.Context, _ string) (string, error) {
		res, err := step(ctx)
		return res.Output, err
	})
	g.AddEdge(mesh.Start, "step")
	g.AddEdge("step", mesh.End)
	p, err := g.Compile("p", mesh.WithStore(store))
	require.NoError(t, err)
	return p
}

// watchedStore counts the bytes that are written, and can lose its leases.
type watchedStore struct {
	run.Store
	written atomic.Int64
	lose    atomic.Bool
}

func (s *watchedStore) Commit(ctx context.Context, b run.Batch) error {
	if s.lose.Load() {
		return run.ErrLeaseLost
	}
	for _, d := range b.Documents {
		s.written.Add(int64(len(d.Data)))
	}
	for _, e := range b.Entries {
		s.written.Add(int64(len(e.Data)))
	}
	return s.Store.Commit(ctx, b)
}

func TestConversationRemembersUntilItIsDeleted(t *testing.T) {
	c, chat := newConversation(t), replies(say("A"), say("B"), say("C"))
	a := build(t, chat, agent.Config{Instructions: "Be brief."})
	first, second := tell(t, a, c, "a"), tell(t, a, c, "b")
	require.Equal(t, []string{"Be brief.", "a", "A", "b"}, texts(chat.requests[1].Messages))
	require.Equal(t, []string{"b", "B"}, texts(second.Messages))
	require.Equal(t, []string{"a", "A", "b", "B"}, said(t, c))
	require.Len(t, first.SessionID, 32)
	require.Equal(t, first.SessionID, chat.requests[1].SessionID)

	other := agent.Conversation{Store: c.Store, ID: "c\x00\xff"}
	tell(t, a, other, "x")
	for range 2 {
		require.NoError(t, c.Delete(t.Context()))
		require.Empty(t, said(t, c))
	}
	require.NotEqual(t, first.SessionID, tell(t, a, c, "c").SessionID)
	require.Equal(t, []string{"c", "C"}, said(t, c))
	require.Equal(t, []string{"x", "C"}, said(t, other))
}

func TestConcurrentTurnsGoOneAfterAnother(t *testing.T) {
	for name, dsn := range map[string]func(testing.TB) string{"sqlite": sqliteFile, "postgres": testenv.Postgres} {
		t.Run(name, func(t *testing.T) {
			dsn := dsn(t)
			stores := []run.Store{openStore(t, dsn), openStore(t, dsn)}
			a := build(t, model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
				return model.Response{Message: say(fmt.Sprint(len(req.Messages), req.Messages[len(req.Messages)-1].Text(), req.SessionID))}, nil
			}), agent.Config{})
			const turns = 12
			var all errgroup.Group
			for i := range turns {
				all.Go(func() error {
					_, err := a.Run(t.Context(), agent.Task{Description: fmt.Sprint("q", i), Conversation: agent.Conversation{Store: stores[i%2], ID: "c"}})
					return err
				})
			}
			require.NoError(t, all.Wait())
			c := agent.Conversation{Store: stores[0], ID: "c"}
			history, asked := said(t, c), map[string]bool{}
			session := tell(t, a, c, "last").SessionID
			for i := 0; i < len(history); i += 2 {
				require.Equal(t, fmt.Sprint(i+1, history[i], session), history[i+1])
				asked[history[i]] = true
			}
			require.Len(t, asked, turns)
		})
	}
}

func TestFailedTurnIsKeptOnlyIfItCalledTools(t *testing.T) {
	c := newConversation(t)
	down := model.ChatFunc(func(context.Context, model.Request) (model.Response, error) { return model.Response{}, errBoom })
	_, err := build(t, down, agent.Config{}).Run(t.Context(), agent.Task{Description: "a", Conversation: c})
	require.ErrorIs(t, err, errBoom)
	require.Empty(t, said(t, c))

	ctx, cancel := context.WithCancel(t.Context())
	count, _ := counter()
	stop := does("stop", func(ctx context.Context) (int, error) { cancel(); return 0, ctx.Err() })
	_, err = build(t, replies(call("count", "stop")), with(count, stop)).Run(ctx, agent.Task{Description: "b", Conversation: c})
	require.ErrorIs(t, err, context.Canceled)
	messages, err := c.Messages(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{":1", interrupted}, results(messages))
	requirePaired(t, messages)
}

func TestConversationRefusesMisuse(t *testing.T) {
	c := newConversation(t)
	inner := build(t, replies(say("no")), agent.Config{})
	_, err := inner.Run(t.Context(), agent.Task{Description: "a", Conversation: agent.Conversation{ID: "c"}})
	require.ErrorContains(t, err, "needs a Store and an ID")
	again := does("again", func(ctx context.Context) (string, error) {
		_, err := inner.Run(ctx, agent.Task{Description: "b", Conversation: c})
		return "", err
	})
	res := tell(t, build(t, replies(call("again"), say("A")), with(again)), c, "a")
	require.Contains(t, results(res.Messages)[0], "would wait for itself")
}

func TestTurnThatLostItsLeaseStoresNothing(t *testing.T) {
	store := &watchedStore{Store: openStore(t, sqliteFile(t))}
	c := agent.Conversation{Store: store, ID: "c"}
	freeze := does("freeze", func(context.Context) (int, error) { store.lose.Store(true); return 0, nil })
	res, err := build(t, replies(call("freeze"), say("A")), with(freeze)).Run(t.Context(), agent.Task{Description: "a", Conversation: c})
	require.ErrorIs(t, err, run.ErrLeaseLost)
	require.Empty(t, res.Output)
	require.Empty(t, said(t, c))
}

func TestAnotherModelGetsNoForeignSignatures(t *testing.T) {
	c, chat := newConversation(t), replies(model.Assistant("A", model.Reasoning{Details: "[1]"}))
	for i, id := range []string{"a/one", "a/one", "b/two"} {
		tell(t, build(t, chat, agent.Config{Model: id}), c, fmt.Sprint(i))
	}
	require.Equal(t, []model.Reasoning{{Details: "[1]"}}, model.PartsOf[model.Reasoning](chat.requests[1].Messages[1]))
	require.Equal(t, []model.Reasoning{{}}, model.PartsOf[model.Reasoning](chat.requests[2].Messages[1]))
}

func TestPausedTurnKeepsItsHistoryAndHoldsNobodyUp(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		c, chat := newConversation(t), replies(say("A"), call("count"), say("C"), say("B"))
		count, counted := counter()
		a := build(t, chat, with(count))
		tell(t, a, c, "a")
		p := durable(t, c.Store, func(ctx context.Context) (agent.Result, error) {
			return a.Run(ctx, agent.Task{Description: "b", Conversation: c})
		})
		res, err := p.Run(harness.WithPolicy(t.Context(), harness.Policy{Tools: []string{"count"}, Approve: tool.Write}), "")
		paused := new(run.PausedError)
		require.ErrorAs(t, err, &paused)
		tell(t, a, c, "c")
		require.NoError(t, harness.Decide(t.Context(), c.Store, paused.ID, harness.Decision{By: "ops", Approved: true}))
		if deleted {
			require.NoError(t, c.Delete(t.Context()))
			_, err = p.Resume(t.Context(), res.RunID)
			require.ErrorContains(t, err, "was deleted")
			require.Empty(t, said(t, c))
			continue
		}
		_, err = p.Resume(t.Context(), res.RunID)
		require.NoError(t, err)
		require.Len(t, chat.requests, 4)
		require.Equal(t, []string{"a", "A", "b", "", "1"}, texts(chat.requests[3].Messages))
		require.Equal(t, []string{"a", "A", "c", "C", "b", "", "1", "B"}, said(t, c))
		require.Equal(t, 1, *counted)
	}
}

func TestResumedTurnIsStoredOnce(t *testing.T) {
	c, chat := newConversation(t), replies(call("count"), say("A"))
	count, counted := counter()
	attempt := 0
	a := build(t, model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) {
		if attempt == 1 && len(req.Messages) > 1 {
			return model.Response{}, errBoom
		}
		return chat.Complete(ctx, req)
	}), with(count))
	p := durable(t, c.Store, func(ctx context.Context) (agent.Result, error) {
		attempt++
		res, err := a.Run(ctx, agent.Task{Description: "a", Conversation: c})
		if attempt == 2 {
			err = &run.SuspendedError{Err: run.ErrStopped}
		}
		return res, err
	})
	res, err := p.Run(t.Context(), "")
	require.ErrorIs(t, err, errBoom)
	require.Equal(t, []string{"a", "", "1"}, said(t, c))
	for _, want := range []error{run.ErrSuspended, nil} {
		_, err = p.Resume(t.Context(), res.RunID)
		require.ErrorIs(t, err, want)
		require.Equal(t, []string{"a", "", "1", "A"}, said(t, c))
	}
	require.Len(t, chat.requests, 2)
	require.Equal(t, 1, *counted)
}

func TestEachTurnStoresAsMuchAsTheLast(t *testing.T) {
	store := &watchedStore{Store: openStore(t, sqliteFile(t))}
	a := build(t, replies(say("A")), agent.Config{})
	p := durable(t, store, func(ctx context.Context) (agent.Result, error) {
		return a.Run(ctx, agent.Task{Description: "a", Conversation: agent.Conversation{Store: store, ID: "c"}})
	})
	var written []int64
	for range 30 {
		_, err := p.Run(t.Context(), "")
		require.NoError(t, err)
		written = append(written, store.written.Swap(0))
	}
	require.InDelta(t, written[1], written[29], 10)
}
