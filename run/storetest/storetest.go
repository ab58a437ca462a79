// Package storetest is the conformance suite for a [run.Store]. If you write a
// store of your own, call [Run] from one of its tests.
//
// The suite sees a store from one process, and through its interface alone. That
// a commit survives a crash is left for you to test.
package storetest

import (
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/run"
)

// Run tests everything that [run.Store] promises. It calls open once for each of
// its subtests. The store must be empty, and open must see to closing it, with
// t.Cleanup.
func Run(t *testing.T, open func(t *testing.T) run.Store) {
	for _, c := range []struct {
		name string
		test func(suite)
	}{
		{"Create", suite.testCreate},
		{"Progress", suite.testProgress},
		{"Entries", suite.testEntries},
		{"Text", suite.testText},
		{"Atomicity", suite.testAtomicity},
		{"EndedContext", suite.testEndedContext},
		{"Fencing", suite.testFencing},
		{"Takeover", suite.testTakeover},
		{"Renewal", suite.testRenewal},
		{"Release", suite.testRelease},
		{"Paths", suite.testPaths},
		{"Versions", suite.testVersions},
		{"Documents", suite.testDocuments},
		{"Filters", suite.testFilters},
		{"Pages", suite.testPages},
		{"Due", suite.testDue},
		{"Delete", suite.testDelete},
		{"Prune", suite.testPrune},
		{"OneWinner", suite.testOneWinner},
		{"Counter", suite.testCounter},
		{"Neighbours", suite.testNeighbours},
		{"CommitOrder", suite.testCommitOrder},
		{"DeleteOrAcquire", suite.testDeleteOrAcquire},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(suite{t, require.New(t), open(t)}) })
	}
}

const (
	// A lease of one lasts throughout a test, and one of the other runs out at once.
	long  = time.Hour
	brief = time.Millisecond

	patience = 30 * time.Second
)

// moment is a time that every store can keep exactly.
var moment = time.Date(2020, 2, 3, 4, 5, 6, 789e6, time.UTC)

// suite is one subtest with its store.
type suite struct {
	t *testing.T
	*require.Assertions
	store run.Store
}

func newLease(runID string, ttl time.Duration) run.Lease {
	return run.Lease{RunID: runID, Token: rand.Text(), TTL: ttl}
}

func newRun(id string, status run.Status) *run.Info {
	return &run.Info{ID: id, Pipeline: "pipeline", Status: status}
}

func document(key string, version int64, data string) run.Document {
	return run.Document{Space: "space", Key: key, Version: version, Data: []byte(data)}
}

func writing(docs ...run.Document) run.Batch { return run.Batch{Documents: docs} }

func entries(keys ...string) []run.Entry {
	return each(keys, func(key string) run.Entry { return run.Entry{Key: key, At: moment} })
}

// each returns nil for none, however the store says none.
func each[A, B any](all []A, f func(A) B) (out []B) {
	for _, a := range all {
		out = append(out, f(a))
	}
	return out
}

// together calls f n times at once, and returns the errors.
func together(n int, f func(i int) error) []error {
	errs := make([]error, n)
	start := make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			<-start
			errs[i] = f(i)
		})
	}
	close(start)
	wg.Wait()
	return errs
}

func (s suite) try(b run.Batch) error { return s.store.Commit(s.t.Context(), b) }

func (s suite) commit(b run.Batch) {
	s.t.Helper()
	s.NoError(s.try(b))
}

// start creates a running run, and keeps its lease.
func (s suite) start(id string, ttl time.Duration) run.Lease {
	s.t.Helper()
	lease := newLease(id, ttl)
	s.commit(run.Batch{Lease: lease, Acquire: true, Create: newRun(id, run.Running)})
	return lease
}

// adding is the batch that creates a run and leaves no lease on it.
func adding(info *run.Info, docs ...run.Document) run.Batch {
	return run.Batch{Lease: newLease(info.ID, long), Acquire: true, Release: true, Create: info, Documents: docs}
}

// tick returns once the store's own clock has moved on, and so every brief lease
// has run out.
func (s suite) tick() {
	s.t.Helper()
	id := "tick " + rand.Text()
	s.commit(run.Batch{Lease: newLease(id, 2*brief), Acquire: true})
	for deadline := time.Now().Add(patience); ; {
		time.Sleep(brief)
		err := s.try(run.Batch{Lease: newLease(id, long), Acquire: true, Release: true})
		if err == nil {
			return
		}
		s.ErrorIs(err, run.ErrBusy)
		s.True(time.Now().Before(deadline), "a lease does not run out")
	}
}

func (s suite) info(id string) run.Info {
	s.t.Helper()
	info, err := s.store.Run(s.t.Context(), id)
	s.NoError(err)
	return info
}

func (s suite) noRun(id string) {
	s.t.Helper()
	_, err := s.store.Run(s.t.Context(), id)
	s.ErrorIs(err, run.ErrNotFound)
}

func (s suite) runs(f run.Filter) []run.Info {
	s.t.Helper()
	found, err := s.store.Runs(s.t.Context(), f)
	s.NoError(err)
	return found
}

func (s suite) ids(f run.Filter) []string {
	s.t.Helper()
	return each(s.runs(f), func(info run.Info) string { return info.ID })
}

func (s suite) journal(id string) []run.Entry {
	s.t.Helper()
	found, err := s.store.Entries(s.t.Context(), id, 0)
	s.NoError(err)
	return each(found, func(e run.Entry) run.Entry {
		e.At, e.Position = e.At.UTC(), 0
		return e
	})
}

func (s suite) journalKeys(id string) []string {
	s.t.Helper()
	return each(s.journal(id), func(e run.Entry) string { return e.Key })
}

func (s suite) stored(key string) run.Document {
	s.t.Helper()
	doc, err := s.store.Document(s.t.Context(), "space", key)
	s.NoError(err)
	doc.Due = doc.Due.UTC()
	return doc
}

func (s suite) noDocument(key string) {
	s.t.Helper()
	_, err := s.store.Document(s.t.Context(), "space", key)
	s.ErrorIs(err, run.ErrNotFound)
}

// documentKeys lists the usual space.
func (s suite) documentKeys(f run.DocumentFilter) []string {
	s.t.Helper()
	f.Space = "space"
	found, err := s.store.Documents(s.t.Context(), f)
	s.NoError(err)
	return each(found, func(d run.Document) string { return d.Key })
}
