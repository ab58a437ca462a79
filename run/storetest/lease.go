package storetest

import "github.com/agentmesh/agentmesh/run"

// fencedOut checks that lease can commit nothing of any kind.
func (s suite) fencedOut(lease run.Lease) {
	s.t.Helper()
	for _, b := range []run.Batch{
		{},
		{Release: true},
		{Progress: &run.Progress{Status: run.Failed}},
		{Entries: entries("stale")},
		writing(document("stale", 1, "v")),
	} {
		b.Lease = lease
		s.ErrorIs(s.try(b), run.ErrLeaseLost, "%+v", b)
	}
	s.noDocument("stale")
}

func (s suite) busy(runID string) {
	s.t.Helper()
	s.ErrorIs(s.try(run.Batch{Lease: newLease(runID, long), Acquire: true}), run.ErrBusy)
}

func (s suite) testFencing() {
	owner := s.start("r", long)
	s.busy("r")
	s.fencedOut(newLease("r", long))
	s.fencedOut(run.Lease{RunID: "r"})
	s.start("other", long)
	s.fencedOut(run.Lease{RunID: "other", Token: owner.Token, TTL: long})
	s.Error(s.try(run.Batch{Entries: entries("no lease")}))
	s.Error(s.try(run.Batch{Progress: &run.Progress{Status: run.Failed}}))
	s.ErrorIs(s.try(run.Batch{Lease: newLease("new", long), Create: newRun("new", run.Running)}), run.ErrLeaseLost)
	s.noRun("new")

	s.commit(run.Batch{Lease: owner, Entries: entries("mine")})
	s.Equal([]string{"mine"}, s.journalKeys("r"))
	s.Equal(run.Running, s.info("r").Status)
}

func (s suite) testTakeover() {
	old := s.start("r", brief)
	s.tick()
	s.NoError(s.try(run.Batch{Lease: old, Entries: entries("late")}), "a lease holds until somebody else acquires it")
	s.tick()
	next := newLease("r", brief)
	s.commit(run.Batch{Lease: next, Acquire: true, Entries: entries("next")})
	s.fencedOut(old)
	s.tick()
	s.fencedOut(old)
	s.commit(run.Batch{Lease: next, Release: true})
	s.fencedOut(old)
	s.Equal([]string{"late", "next"}, s.journalKeys("r"))
}

func (s suite) testRenewal() {
	for id, b := range map[string]run.Batch{"bare": {}, "entry": {Entries: entries("a")}, "document": writing(document("k", 1, "v"))} {
		b.Lease = s.start(id, brief)
		s.tick()
		b.Lease.TTL = long
		s.commit(b)
		s.tick()
		s.busy(id)
	}

	lease := s.start("refused", brief)
	lease.TTL = long
	s.ErrorIs(s.try(run.Batch{Lease: lease, Documents: []run.Document{document("k", 9, "v")}}), run.ErrConflict)
	s.tick()
	s.NoError(s.try(run.Batch{Lease: newLease("refused", long), Acquire: true}), "a refused batch renews nothing")
}

func (s suite) testRelease() {
	lease := s.start("r", long)
	s.commit(run.Batch{Lease: lease, Release: true, Entries: entries("last"), Progress: &run.Progress{Status: run.Paused}})
	s.fencedOut(lease)

	once := newLease("r", long)
	s.commit(run.Batch{Lease: once, Acquire: true, Release: true, Entries: entries("once")})
	s.fencedOut(once)
	s.commit(run.Batch{Lease: newLease("r", long), Acquire: true})
	s.ErrorIs(s.try(run.Batch{Lease: newLease("r", long), Acquire: true, Release: true, Entries: entries("no")}), run.ErrBusy)
	s.busy("r")
	s.Equal([]string{"last", "once"}, s.journalKeys("r"))
	s.Equal(run.Paused, s.info("r").Status)
}

func (s suite) testPaths() {
	part := func(path string) run.Lease {
		lease := newLease("r", long)
		lease.Path = path
		return lease
	}
	whole, a, b := s.start("r", long), part("a"), part("b")
	s.commit(run.Batch{Lease: a, Acquire: true, Entries: entries("a")})
	s.commit(run.Batch{Lease: b, Acquire: true, Entries: entries("b")})
	s.ErrorIs(s.try(run.Batch{Lease: part("a"), Acquire: true}), run.ErrBusy)
	s.fencedOut(run.Lease{RunID: "r", Path: "b", Token: a.Token, TTL: long})

	s.commit(run.Batch{Lease: a, Release: true})
	s.commit(run.Batch{Lease: whole, Release: true, Entries: entries("whole")})
	s.commit(run.Batch{Lease: b, Entries: entries("b again")})
	s.Equal([]string{"a", "b", "whole", "b again"}, s.journalKeys("r"))
	s.Empty(s.ids(run.Filter{Due: true}), "a part is leased")
	s.ErrorIs(s.store.Delete(s.t.Context(), "r"), run.ErrBusy)
}
