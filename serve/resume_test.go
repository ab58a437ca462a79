package serve_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool"
)

// hookedStore lets a test come between a server and its commits.
type hookedStore struct {
	run.Store
	hook atomic.Pointer[func(b run.Batch, commit func() error) error]
}

func (w *world) hookStore() *hookedStore {
	s := &hookedStore{Store: w.store}
	w.store = s
	return s
}

func (s *hookedStore) on(hook func(b run.Batch, commit func() error) error) { s.hook.Store(&hook) }

func (s *hookedStore) Commit(ctx context.Context, b run.Batch) error {
	if hook := s.hook.Load(); hook != nil {
		return (*hook)(b, func() error { return s.Store.Commit(ctx, b) })
	}
	return s.Store.Commit(ctx, b)
}

// beforeAcquiring has meanwhile happen just before the next resume takes its lease.
func (s *hookedStore) beforeAcquiring(meanwhile func()) {
	var taken atomic.Bool
	s.on(func(b run.Batch, commit func() error) error {
		if b.Acquire && !taken.Swap(true) {
			meanwhile()
		}
		return commit()
	})
}

func TestAResumeThatComesLateSetsNoEndedRunGoing(t *testing.T) {
	for late, end := range map[string]run.Status{"decision": run.Failed, "resume": run.Cancelled} {
		w := newWorld(t)
		store := w.hookStore()
		var tries atomic.Int32
		node := func(ctx context.Context, s ticket) (ticket, error) {
			if _, err := harness.Ask[bool](ctx, "Sure?", 0); err != nil {
				return s, err
			}
			tries.Add(1)
			return s, errors.New("broken")
		}
		slow, quick := w.serve(serving(w.single(node))), w.serve(serving(w.single(node)))
		id := quick.start("ann", "x")
		pause := quick.pause("ann", id)
		store.beforeAcquiring(func() {
			quick.ask[serve.Run]("ann", "POST /runs/"+id+map[run.Status]string{run.Failed: "/resume", run.Cancelled: "/cancel"}[end], "")
			quick.until(end, "ann", id)
		})
		request := map[string]string{"decision": decision(pause), "resume": "POST /runs/" + id + "/resume"}[late]
		slow.ask[serve.Run]("ann", request, `{"approved": true}`)
		require.Equal(t, 1, count(slow.until(end, "ann", id), serve.RunResumed), late)
		require.LessOrEqual(t, tries.Load(), int32(1))
	}
}

func TestResumingARunThatIsAtWorkElsewhereLeavesIt(t *testing.T) {
	w := newWorld(t)
	here, there := w.serve(), w.serve()
	id := here.start("bob", "wait")
	require.Equal(t, run.Running, there.ask[serve.Run]("bob", "POST /runs/"+id+"/resume", "").Status)
}

func TestGovernHoldsAtEachResume(t *testing.T) {
	w := newWorld(t)
	var barred atomic.Bool
	ready := make(chan struct{})
	s := w.serve(func(c *serve.Config) {
		c.Ready = ready
		c.Govern = func(ctx context.Context, id harness.Identity) context.Context {
			if barred.Load() && id.Subject == "bob" {
				return harness.WithBudget(ctx, harness.Budget{MaxCost: model.MustUSD("0")})
			}
			return ctx
		}
	})
	decided, adopted := s.start("bob", "sure"), s.start("bob", "sure")
	first, second := s.pause("bob", decided), s.pause("bob", adopted)
	barred.Store(true)
	s.ask[serve.Run]("boss", decision(first), `{"approved": true}`)
	s.until(run.Failed, "bob", decided)
	s.ask[serve.Run]("bob", "POST /runs/"+decided+"/resume", "")
	s.until(run.Failed, "bob", decided)
	require.NoError(t, harness.Decide(t.Context(), w.store, second.ID, harness.Decision{By: "boss", Answer: []byte("true")}))
	close(ready)
	s.until(run.Failed, "bob", adopted)
	require.Empty(t, w.models.Requests())
}

func TestARunKeepsItsBudgetThroughResumes(t *testing.T) {
	w := newWorld(t)
	s := w.serve(func(c *serve.Config) { c.Budget.MaxModelCalls, c.Govern = 1, nil })
	id := s.start("bob", "refund")
	for _, by := range []*site{s, w.serve()} {
		s.until(run.Failed, "bob", id)
		by.ask[serve.Run]("boss", "POST /runs/"+id+"/resume", "")
	}
	s.until(run.Failed, "bob", id)
	require.Len(t, w.models.Requests(), 1)
}

func TestAnUndoMayWaitForAPerson(t *testing.T) {
	w := newWorld(t)
	g := mesh.NewGraph[ticket]()
	g.AddFunc("book", func(_ context.Context, s ticket) (ticket, error) { return s, nil })
	g.AddUndo("book", func(ctx context.Context, _ ticket) error {
		_, err := harness.Ask[bool](ctx, "Undo?", 0)
		return err
	})
	booked := make(chan struct{})
	g.AddFunc("wait", func(ctx context.Context, s ticket) (ticket, error) {
		close(booked)
		<-ctx.Done()
		return s, ctx.Err()
	})
	g.AddEdge(mesh.Start, "book")
	g.AddEdge("book", "wait")
	g.AddEdge("wait", mesh.End)
	p, err := g.Compile("desk", mesh.WithStore(w.store))
	require.NoError(t, err)
	s := w.serve(serving(p))

	id := s.start("ann", "x")
	<-booked
	s.ask[serve.Run]("ann", "POST /runs/"+id+"/cancel", "")
	s.pause("ann", id)
	s.ask[serve.Run]("ann", "POST /runs/"+id+"/resume", "") // as an adopter would
	pause := s.pause("ann", id)
	due, err := w.store.Runs(t.Context(), run.Filter{Due: true})
	require.NoError(t, err)
	require.Empty(t, due)
	s.ask[serve.Run]("ann", decision(pause), `{"approved": true, "answer": null}`)
	s.until(run.Cancelled, "ann", id)
}

func TestACancelledRunIsCancelledWhateverItsNodeReturns(t *testing.T) {
	w, begun := newWorld(t), make(chan struct{})
	s := w.serve(serving(w.single(func(ctx context.Context, s ticket) (ticket, error) {
		close(begun)
		<-ctx.Done()
		return s, errors.New("signal: killed")
	})))
	id := s.start("bob", "x")
	<-begun
	s.ask[serve.Run]("bob", "POST /runs/"+id+"/cancel", "")
	s.until(run.Cancelled, "bob", id)
}

func TestARunTakesAPlaceOfItsOwnSubjectAndOnlyWhileItIsAtWork(t *testing.T) {
	w := newWorld(t)
	store := w.hookStore()
	s := w.serve(func(c *serve.Config) { c.MaxRunsPerSubject = 1 }, serving(w.single(func(ctx context.Context, s ticket) (_ ticket, err error) {
		if s.Ask == "sure" {
			if _, err = harness.Ask[bool](ctx, "Sure?", 0); err == nil {
				<-ctx.Done()
			}
		}
		return s, err
	})))
	s.ask[serve.Run]("boss", decision(s.pause("bob", s.start("bob", "sure"))), `{"approved": true}`)
	s.refused(http.StatusTooManyRequests, "bob", startDesk, order("hi"))

	ended, seen := make(chan struct{}, 2), make(chan struct{})
	defer close(seen)
	store.on(func(b run.Batch, commit func() error) error {
		err := commit()
		if b.Progress != nil && b.Progress.Status == run.Completed {
			ended <- struct{}{}
			<-seen
		}
		return err
	})
	s.start("boss", "hi")
	<-ended
	s.start("boss", "hi")
}

func TestAKeyIsBoundToItsRequestAsSoonAsItHasARun(t *testing.T) {
	w := newWorld(t)
	store := w.hookStore()
	s := w.serve()
	created, checked := make(chan struct{}), make(chan struct{})
	store.on(func(b run.Batch, commit func() error) error {
		err := commit()
		if b.Create != nil {
			close(created)
			<-checked
		}
		return err
	})
	var first sync.WaitGroup
	defer first.Wait()
	defer close(checked)
	first.Go(func() { s.ask[serve.Run]("bob", startDesk, order("hi"), "Idempotency-Key", "k") })
	<-created
	s.refused(http.StatusUnprocessableEntity, "bob", startDesk, order("other"), "Idempotency-Key", "k")
}

func TestReadersFollowARunWhoseStoreFailedUnderANodeThatHangs(t *testing.T) {
	onEachStore(t, func(t *testing.T, w *world) {
		hung, broken := make(chan struct{}), errors.New("the disk is full")
		defer close(hung)
		var paid atomic.Int32
		node := func(hangs bool) *mesh.Pipeline[ticket] {
			return w.single(func(ctx context.Context, s ticket) (ticket, error) {
				_, err := harness.Once(ctx, "pay", 1, func(context.Context, int) (int32, error) { return paid.Add(1), nil }, tool.Idempotent())
				if hangs {
					close(w.open)
					<-hung
				}
				return s, err
			}, mesh.WithLease(time.Second))
		}
		healthy := w.store
		store := w.hookStore()
		first := w.serve(serving(node(true)))
		id := first.start("bob", "x")
		<-w.open
		store.on(func(run.Batch, func() error) error { return broken })
		w.store = healthy
		second := w.serve(serving(node(false)), adopting)

		events := first.until(run.Completed, "bob", id)
		require.Equal(t, events, second.until(run.Completed, "bob", id))
		for i, e := range events {
			require.EqualValues(t, i+1, e.ID)
		}
		require.Positive(t, count(events, run.ToolFinished))
		require.EqualValues(t, 1, paid.Load())
	})
}

func TestNothingIsLeftOfADeletedRun(t *testing.T) {
	onEachStore(t, func(t *testing.T, w *world) {
		var spaces sync.Map
		w.hookStore().on(func(b run.Batch, commit func() error) error {
			for _, doc := range b.Documents {
				spaces.Store(doc.Space, true)
			}
			return commit()
		})
		s := w.serve()
		id := s.ask[serve.Run]("bob", startDesk, order("refund"), "Idempotency-Key", "k").ID
		s.pause("bob", id)
		s.ask[serve.Run]("bob", "POST /runs/"+id+"/cancel", "")
		s.until(run.Cancelled, "bob", id)
		require.NoError(t, w.store.Delete(t.Context(), id))
		for space := range spaces.Range {
			left, err := w.store.Documents(t.Context(), run.DocumentFilter{Space: space.(string)})
			require.NoError(t, err)
			require.Empty(t, left)
		}
		s.until(run.Completed, "bob", s.ask[serve.Run]("bob", startDesk, order("hi"), "Idempotency-Key", "k").ID)
	})
}
