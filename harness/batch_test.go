package harness

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
)

// slowStore keeps one document. Each commit waits to be told what it is to do first.
type slowStore struct {
	run.Store
	doc     run.Document
	entered chan struct{}
	outcome chan func() error
}

func (s *slowStore) Document(context.Context, string, string) (run.Document, error) {
	if s.doc.Version == 0 {
		return s.doc, run.ErrNotFound
	}
	return s.doc, nil
}

func (s *slowStore) Commit(_ context.Context, b run.Batch) error {
	s.entered <- struct{}{}
	err := (<-s.outcome)()
	if err == nil {
		s.doc = b.Documents[0]
	}
	return err
}

func (s *slowStore) awaitCallers(n int) {
	for gathered := 0; gathered != n; runtime.Gosched() {
		gathering.Lock()
		if b := gathering.batches[destination{s, "k"}]; b != nil {
			gathered = b.callers
		}
		gathering.Unlock()
	}
}

func TestWaitingChangesShareOneCommit(t *testing.T) {
	const callers = 100
	succeed, down := func() error { return nil }, errors.New("down")
	for name, c := range map[string]struct {
		commits        []func() error
		failed, stakes int
	}{
		"success":  {[]func() error{succeed}, 0, 1 + callers},
		"conflict": {[]func() error{func() error { return run.ErrConflict }, succeed}, 0, 1 + callers},
		"failure":  {[]func() error{func() error { return down }}, callers, 1},
		"panic":    {[]func() error{func() error { panic(down) }}, callers, 1},
	} {
		t.Run(name, func(t *testing.T) {
			store := &slowStore{entered: make(chan struct{}), outcome: make(chan func() error)}
			b := NamedBudget{Store: store}
			place := func(ctx context.Context, id string) (err error) {
				defer engine.Recover(&err)
				return b.update(ctx, "k", func(state *balance) bool {
					state.place(id, stake{Amount: amount{1, 2}})
					return true
				})
			}
			var all sync.WaitGroup
			first, cancelFirst := context.WithCancel(t.Context())
			all.Go(func() { assert.NoError(t, place(first, "first"), "it is too late to withdraw") })
			<-store.entered
			cancelFirst()
			require.ErrorIs(t, place(first, "withdrawn alone"), context.Canceled)

			failures := make(chan error, callers)
			for i := range callers {
				all.Go(func() {
					if err := place(t.Context(), strconv.Itoa(i)); err != nil {
						failures <- err
					}
				})
			}
			store.awaitCallers(callers)
			require.ErrorIs(t, place(first, "withdrawn from a batch"), context.Canceled)
			store.outcome <- succeed
			for _, commit := range c.commits {
				<-store.entered
				store.outcome <- commit
			}
			all.Wait()

			require.Len(t, failures, c.failed)
			state, _, err := b.read(t.Context(), "k")
			require.NoError(t, err)
			require.Len(t, state.InFlight, c.stakes)
			require.Equal(t, amount{int64(c.stakes), 2 * int64(c.stakes)}, state.reserved)
			require.Empty(t, gathering.batches)
		})
	}
}
