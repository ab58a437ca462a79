package storetest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/agentmesh/agentmesh/run"
)

const rivals = 8

// race commits a batch for each rival at once, and returns the name of the one
// that won. All others must fail with refusal.
func (s suite) race(refusal error, batch func(name string) run.Batch) string {
	s.t.Helper()
	var winners []string
	for i, err := range together(rivals, func(i int) error { return s.try(batch(strconv.Itoa(i))) }) {
		if err == nil {
			winners = append(winners, strconv.Itoa(i))
		} else {
			s.ErrorIs(err, refusal)
		}
	}
	s.Len(winners, 1)
	return winners[0]
}

func (s suite) testOneWinner() {
	for round := range 5 {
		id := fmt.Sprint("r", round)
		creator := s.race(run.ErrExists, func(name string) run.Batch {
			return run.Batch{Lease: newLease(id, brief), Acquire: true, Create: newRun(id, run.Running), Entries: entries(name)}
		})
		s.tick()
		heir := s.race(run.ErrBusy, func(name string) run.Batch {
			return run.Batch{Lease: newLease(id, long), Acquire: true, Entries: entries(name)}
		})
		s.Equal([]string{creator, heir}, s.journalKeys(id))
		s.race(run.ErrBusy, func(string) run.Batch { return run.Batch{Lease: newLease(id+" bare", long), Acquire: true} })

		for version := int64(1); version <= 2; version++ {
			writer := s.race(run.ErrConflict, func(name string) run.Batch {
				docs := []run.Document{document(id+"a", version, name), document(id+"b", version, name)}
				if name < "4" {
					slices.Reverse(docs) // which must not deadlock
				}
				return writing(docs...)
			})
			s.Equal(document(id+"a", version, writer), s.stored(id+"a"))
			s.Equal(document(id+"b", version, writer), s.stored(id+"b"))
		}
	}
}

// No update is lost, as a budget that runs share requires.
func (s suite) testCounter() {
	const turns = 5
	s.commit(writing(document("count", 1, "")))
	s.NoError(errors.Join(together(rivals, func(int) error {
		for done := 0; done < turns; {
			doc, err := s.store.Document(s.t.Context(), "space", "count")
			if err != nil {
				return err
			}
			switch err := s.try(writing(document("count", doc.Version+1, string(doc.Data)+"x"))); {
			case err == nil:
				done++
			case !errors.Is(err, run.ErrConflict):
				return err
			}
		}
		return nil
	})...))
	s.Len(s.stored("count").Data, rivals*turns)
}

// Commits may share a transaction, but not a fate.
func (s suite) testNeighbours() {
	for i, err := range together(60, func(i int) error {
		id := strconv.Itoa(i)
		b := adding(newRun(id, run.Running), document(id, int64(1+i%2), "v"))
		b.Entries = entries(id)
		return s.try(b)
	}) {
		id := strconv.Itoa(i)
		if i%2 == 1 {
			s.ErrorIs(err, run.ErrConflict)
			s.gone(id)
			continue
		}
		s.NoError(err)
		s.Equal([]string{id}, s.journalKeys(id))
		s.stored(id)
	}
}

// A journal only grows at its end, and by whole batches, also with several writers.
func (s suite) testCommitOrder() {
	const turns = 5
	s.commit(adding(newRun("r", run.Running)))
	seen := make([][]run.Entry, rivals*turns)
	s.NoError(errors.Join(together(rivals, func(i int) (err error) {
		lease := newLease("r", long)
		lease.Path = strconv.Itoa(i)
		for turn := 0; turn < turns && err == nil; turn++ {
			key := fmt.Sprint(i, "/", turn)
			if err = s.try(run.Batch{Lease: lease, Acquire: turn == 0, Entries: entries(key, key, key)}); err == nil {
				seen[i*turns+turn], err = s.store.Entries(s.t.Context(), "r", 0)
			}
		}
		return err
	})...))
	final := s.journalKeys("r")
	s.Len(final, 3*rivals*turns)
	for _, journal := range seen {
		s.Zero(len(journal) % 3)
		s.Equal(final[:len(journal)], each(journal, func(e run.Entry) string { return e.Key }))
		// Whoever follows a journal from where it ended misses nothing.
		rest, err := s.store.Entries(s.t.Context(), "r", journal[len(journal)-1].Position)
		s.NoError(err)
		s.Equal(final, each(slices.Concat(journal, rest), func(e run.Entry) string { return e.Key }))
	}
	s.Len(slices.Compact(final), rivals*turns)
}

func (s suite) testDeleteOrAcquire() {
	for round := range 20 {
		id := strconv.Itoa(round)
		s.commit(adding(newRun(id, run.Suspended)))
		errs := together(2, func(i int) error {
			if i == round%2 {
				return s.store.Delete(s.t.Context(), id)
			}
			return s.try(run.Batch{Lease: newLease(id, long), Acquire: true, Progress: &run.Progress{Status: run.Running}, Entries: entries(id)})
		})
		deleted, resumed := errs[round%2], errs[1-round%2]
		if deleted == nil {
			s.ErrorIs(resumed, run.ErrNotFound)
			s.gone(id)
			continue
		}
		s.ErrorIs(deleted, run.ErrBusy)
		s.NoError(resumed)
		s.Equal([]string{id}, s.journalKeys(id))
	}
}
