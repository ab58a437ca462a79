package storetest

import (
	"time"

	"github.com/agentmesh/agentmesh/run"
)

// furnish creates a run with an entry and a document, both named like it.
func (s suite) furnish(id string, status run.Status, ttl time.Duration) run.Lease {
	s.t.Helper()
	lease, doc := newLease(id, ttl), document(id, 1, "v")
	doc.RunID = id
	s.commit(run.Batch{Lease: lease, Acquire: true, Create: newRun(id, status), Entries: entries(id), Documents: []run.Document{doc}})
	return lease
}

// gone checks that nothing of a run is left for the next one of that id.
func (s suite) gone(id string) {
	s.t.Helper()
	s.noRun(id)
	s.noDocument(id)
	s.start(id, long)
	s.Empty(s.journal(id))
}

func (s suite) testDelete() {
	ctx := s.t.Context()
	s.ErrorIs(s.store.Delete(ctx, "none"), run.ErrNotFound)
	s.commit(writing(document("shared", 1, "v")))
	s.furnish("kept", run.Completed, brief)

	lease := s.furnish("r", run.Running, long)
	s.ErrorIs(s.store.Delete(ctx, "r"), run.ErrBusy)
	s.Equal([]string{"r"}, s.journalKeys("r"))
	s.stored("r")
	s.commit(run.Batch{Lease: lease, Release: true})
	s.NoError(s.store.Delete(ctx, "r"))
	s.ErrorIs(s.store.Delete(ctx, "r"), run.ErrNotFound)
	s.gone("r")

	lease = s.furnish("orphan", run.Running, brief)
	s.tick()
	s.NoError(s.store.Delete(ctx, "orphan"))
	s.fencedOut(lease)
	s.gone("orphan")

	s.Equal([]string{"kept", "shared"}, s.documentKeys(run.DocumentFilter{}))
	s.Equal([]string{"kept"}, s.journalKeys("kept"))
}

func (s suite) testPrune() {
	prune := func(before time.Time) int {
		n, err := s.store.Prune(s.t.Context(), before)
		s.NoError(err)
		return n
	}
	s.commit(writing(document("shared", 1, "v")))
	late := s.furnish("late", run.Running, long)
	s.furnish("leased", run.Failed, long)
	for _, status := range statuses {
		s.furnish(string(status), status, brief)
	}
	s.tick()
	s.commit(run.Batch{Lease: late, Release: true, Progress: &run.Progress{Status: run.Completed}})
	ended := s.info("late").Updated

	s.Zero(prune(time.Time{}))
	s.Zero(prune(moment))
	s.Equal(3, prune(ended), "it is the end that counts, and not the creation")
	s.Zero(prune(ended))
	s.ElementsMatch([]string{"late", "leased", "running", "paused", "suspended"}, s.ids(run.Filter{}))
	s.Equal(1, prune(ended.Add(time.Millisecond)))
	s.Equal([]string{"leased", "paused", "running", "shared", "suspended"}, s.documentKeys(run.DocumentFilter{}))
	for _, id := range []string{"completed", "failed", "cancelled", "late"} {
		s.gone(id)
	}
}
