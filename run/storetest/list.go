package storetest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentmesh/agentmesh/run"
)

var statuses = []run.Status{run.Running, run.Paused, run.Suspended, run.Completed, run.Failed, run.Cancelled}

func (s suite) testFilters() {
	s.Empty(s.ids(run.Filter{}))
	for _, info := range []run.Info{
		{ID: "d", Pipeline: "p", Subject: "ann", Status: run.Failed},
		{ID: "a", Pipeline: "q", Subject: "ann", Status: run.Paused},
		{ID: "c", Pipeline: "p", Subject: "bob", Status: run.Paused},
		{ID: "b", Pipeline: "p", Status: run.Completed},
	} {
		s.commit(adding(&info))
		s.tick()
	}
	a, c := s.info("a"), s.info("c")
	s.commit(run.Batch{Lease: newLease("d", long), Acquire: true, Progress: &run.Progress{Status: run.Failed}})
	for _, want := range []struct {
		run.Filter
		ids []string
	}{
		{run.Filter{}, []string{"b", "c", "a", "d"}},
		{run.Filter{Limit: 2}, []string{"b", "c"}},
		{run.Filter{Pipeline: "p"}, []string{"b", "c", "d"}},
		{run.Filter{Pipeline: "none"}, nil},
		{run.Filter{SubjectPrefix: "an"}, []string{"a", "d"}},
		{run.Filter{SubjectPrefix: "ann", Pipeline: "p"}, []string{"d"}},
		{run.Filter{SubjectPrefix: "a%"}, nil},
		{run.Filter{Subject: "ann"}, []string{"a", "d"}},
		{run.Filter{Subject: "ann", Pipeline: "p"}, []string{"d"}},
		{run.Filter{Statuses: []run.Status{run.Failed, run.Paused, run.Failed}}, []string{"c", "a", "d"}},
		{run.Filter{Statuses: []run.Status{run.Paused}, Pipeline: "p"}, []string{"c"}},
		{run.Filter{Statuses: []run.Status{run.Running}}, nil},
		{run.Filter{CreatedAfter: a.Created}, []string{"b", "c"}},
		{run.Filter{CreatedBefore: c.Created}, []string{"a", "d"}},
		{run.Filter{CreatedAfter: a.Created, CreatedBefore: c.Created}, nil},
		{run.Filter{CreatedAfter: a.Created.Add(-time.Millisecond), CreatedBefore: c.Created.Add(time.Millisecond)}, []string{"c", "a"}},
		{run.Filter{After: &c, Pipeline: "p"}, []string{"d"}},
	} {
		s.Equal(want.ids, s.ids(want.Filter), "%+v", want.Filter)
	}
}

func (s suite) testPages() {
	// Created at once, some are likely to share a time.
	const total = 120
	s.NoError(errors.Join(together(total, func(i int) error {
		return s.try(adding(newRun(fmt.Sprint("r", i), statuses[i%len(statuses)])))
	})...))
	all := s.runs(run.Filter{Limit: 1000})
	s.Len(all, total)
	s.True(slices.IsSortedFunc(all, func(a, b run.Info) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID))
	}), "the newest first, and of those the highest id")
	s.Equal(all[:100], s.runs(run.Filter{}))

	filter := run.Filter{Limit: 7}
	for want := range slices.Chunk(all, filter.Limit) {
		s.Equal(want, s.runs(filter))
		// A page does not depend on the one before being still there.
		filter.After = &want[len(want)-1]
		s.NoError(s.store.Delete(s.t.Context(), filter.After.ID))
	}
	s.Empty(s.runs(filter))
}

func (s suite) testDue() {
	waiting := func(runID, key string, due time.Time) run.Document {
		return run.Document{Space: "space", Key: runID + key, Version: 1, Data: []byte("v"), RunID: runID, Due: due}
	}
	for _, status := range statuses {
		id := string(status)
		s.commit(adding(newRun(id, status)))
		s.commit(adding(newRun(id+" due", status), waiting(id+" due", "1", moment), waiting(id+" due", "2", moment)))
		s.commit(run.Batch{Lease: newLease(id+" leased", long), Acquire: true, Create: newRun(id+" leased", status),
			Documents: []run.Document{waiting(id+" leased", "", moment)}})
	}
	s.commit(adding(newRun("later", run.Paused), waiting("later", "1", moment.AddDate(200, 0, 0)), waiting("later", "2", time.Time{})))
	s.start("orphan", brief)
	s.tick()

	due := s.runs(run.Filter{Due: true})
	s.ElementsMatch([]string{"running", "running due", "suspended", "suspended due", "paused due", "orphan"}, s.ids(run.Filter{Due: true}))
	s.Equal("orphan", due[0].ID)
	s.Equal(due[2:5], s.runs(run.Filter{Due: true, After: &due[1], Limit: 3}))
	s.Equal([]string{"paused due"}, s.ids(run.Filter{Due: true, Pipeline: "pipeline", Statuses: []run.Status{run.Paused, run.Failed}}))
	s.Empty(s.ids(run.Filter{Due: true, Pipeline: "other"}))
	s.Empty(s.ids(run.Filter{Due: true, Statuses: []run.Status{run.Failed}}))

	decided := waiting("later", "1", moment)
	decided.Version++
	s.commit(writing(decided))
	s.Contains(s.ids(run.Filter{Due: true}), "later")
	decided.Version, decided.Due = 3, time.Time{}
	s.commit(writing(decided))
	s.NotContains(s.ids(run.Filter{Due: true}), "later")
}
