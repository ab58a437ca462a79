// Package journal records a durable run as it goes, and answers from that record
// when the run is resumed.
//
// The record is a tree of slots. A slot is one visit of a node, one item of a map,
// one attempt, or one call, and its key says which: a name with its pass, or a
// digest of the request with its occurrence. Code that runs again asks for the
// same slots, and finds in each what came of it before.
package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/watch"
	"github.com/agentmesh/agentmesh/run"
)

// Journal is one process's time with a durable run.
type Journal struct {
	Root  *Slot
	Store run.Store
	RunID string
	// Elapsed is how long the run has been at work before.
	Elapsed time.Duration
	// Sessions counts the times that a process has had the run before.
	Sessions int
	// Stalls counts the latest sessions that neither got any further nor ended.
	Stalls int
	// Spread says that the run began on a cluster, and so may be at work in several processes at once.
	Spread bool
	// Dispatch, which a worker sets, has the cluster find a worker for a lane of parts.
	Dispatch func(ctx context.Context, lane string) error

	lease  *Lease
	scope  *engine.Scope
	cancel context.CancelCauseFunc
	slots  map[string]*Slot // that were recorded, by key
	// calls are all that were recorded, in order.
	calls []*Call
	// due are the pauses that called for this resume.
	due   []run.Document
	asked *asking
	// answered is the status with which a run that this process has asked for has come back.
	answered run.Status
	crew     crew
	// destination is the key of the place that a guest has come for.
	destination string

	mu sync.Mutex
	// size counts the entries that have been read, and written those of this process.
	size, written int
	openJobs      int
	pending       []run.Entry
	hasPauses     bool
	watches       []*watch.Watch
}

func newJournal(store run.Store, id string, cancel context.CancelCauseFunc) *Journal {
	j := &Journal{Store: store, RunID: id, cancel: cancel}
	j.Root = &Slot{journal: j}
	return j
}

// New returns the journal of the run that scope begins. Nothing is stored before
// [Journal.Create]. cancel stops the run if it can record no more.
// It begins with the entries of seed.
func New(scope *engine.Scope, store run.Store, cancel context.CancelCauseFunc, seed []run.Entry) (*Journal, error) {
	j := newJournal(store, scope.ID(), cancel)
	j.scope, j.pending = scope, seed
	return j, j.build(seed)
}

// Load returns a journal of these entries, to be read only.
func Load(entries []run.Entry) (*Journal, error) {
	j := newJournal(nil, "", nil)
	return j, j.build(entries)
}

// Slot returns the recorded slot with this key, or nil.
func (j *Journal) Slot(key string) *Slot {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.slots[key]
}

// Create stores the run, with its rules, what has been noted so far, and these documents. One
// that is spread is left to a worker, as by [Journal.Ask].
func (j *Journal) Create(pipeline string, ttl time.Duration, documents ...run.Document) error {
	rules, err := j.snapshot(j.scope, j.Spread)
	if err != nil {
		return err
	}
	rules.Spread = j.Spread
	if j.Root.Note(KindSession, rules); j.Spread {
		j.noteAsking(j.scope, Rules{})
	}
	info := &run.Info{ID: j.RunID, Pipeline: pipeline, Subject: rules.Subject, Status: run.Running}
	j.lease, err = Acquire(j.scope, j.Store, j.RunID, ttl, 0, run.Batch{Create: info, Entries: j.take(), Documents: documents, Release: j.Spread}, j.lost)
	return err
}

// Open takes a stored run over, waiting for up to patience for its owner, and
// reads its journal. The caller must call Finish or Abandon.
func Open(ctx context.Context, store run.Store, id string, ttl, patience time.Duration, cancel context.CancelCauseFunc) (*Journal, error) {
	j := newJournal(store, id, cancel)
	var err error
	if j.lease, err = Acquire(ctx, store, id, ttl, patience, run.Batch{}, j.lost); err != nil {
		return nil, err
	}
	if err = j.callBackAll(ctx); err == nil {
		err = j.load(ctx)
	}
	if err == nil && j.hasPauses {
		j.due, err = j.pauses(ctx, func(d run.Document) bool { return !d.Due.IsZero() && !d.Due.After(time.Now()) })
	}
	if err != nil {
		j.Abandon()
		return nil, err
	}
	return j, nil
}

// Read reads the journal of a run without taking it over.
func Read(ctx context.Context, store run.Store, id string) (*Journal, error) {
	j := newJournal(store, id, nil)
	return j, j.load(ctx)
}

// Resume marks the run as running in scope, which gets all that it has spent and seen.
func (j *Journal) Resume(scope *engine.Scope) error {
	j.Restore(scope)
	j.expectJobs(j.calls)
	j.Root.Note(KindSession, Rules{})
	return j.flush(run.Batch{Progress: &run.Progress{Status: run.Running, Usage: scope.Bill().Total()}})
}

// Abandon leaves the run as it was found, unless it has been finished. It takes a nil
// journal.
func (j *Journal) Abandon() {
	if j != nil && j.lease != nil {
		j.lease.Release()
	}
}

// Finish records how this process's time with the run ended, and lets go of it. ending is
// as in [End].
func (j *Journal) Finish(status run.Status, cause error, ending json.RawMessage) error {
	progress := &run.Progress{Status: status, Usage: j.scope.Bill().Total()}
	if cause != nil {
		progress.Error = cause.Error()
	}
	end := []run.Entry{j.Root.entry(KindEnd, End{status, ending})}
	for {
		documents, err := j.tidyPauses(status)
		if err != nil {
			j.Abandon()
			return Suspend(err)
		}
		// A conflict is a decision that came just now.
		if err = j.flush(run.Batch{Progress: progress, Entries: end, Documents: documents, Release: true}); !errors.Is(err, run.ErrConflict) {
			return err
		}
	}
}

// Lock keeps other workers of the run from what has this name, until unlock is called or the
// process is lost.
func (j *Journal) Lock(ctx context.Context, name string) (unlock func(), err error) {
	l, err := acquire(ctx, j.Store, run.Lease{RunID: j.RunID, Path: name, TTL: j.lease.lease.TTL}, math.MaxInt64, run.Batch{}, func(error) {})
	if err != nil {
		return nil, err
	}
	return l.Release, nil
}

// CommitDocuments writes documents under the run's lease.
func (j *Journal) CommitDocuments(documents ...run.Document) error {
	return j.lease.Commit(func() (run.Batch, bool) { return run.Batch{Documents: documents}, len(documents) > 0 })
}

func (j *Journal) take() []run.Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries := j.pending
	j.pending, j.written = nil, j.written+len(entries)
	return entries
}

// flush commits b behind all that has been noted. Parallel branches share commits:
// whoever comes to its turn takes the notes of all.
func (j *Journal) flush(b run.Batch) error {
	if j.destination != "" {
		return ErrElsewhere
	}
	// Notes must not share the fate of documents, which can be refused.
	if len(b.Documents) > 0 {
		if err := j.flush(run.Batch{}); err != nil {
			return err
		}
	}
	err := j.lease.Commit(func() (run.Batch, bool) {
		if len(b.Documents) == 0 {
			b.Entries = append(j.take(), b.Entries...)
		}
		return b, len(b.Entries)+len(b.Documents) > 0 || b.Progress != nil
	})
	if err == nil || errors.Is(err, run.ErrConflict) {
		return err
	}
	return Suspend(err)
}

func (j *Journal) lost(err error) { j.cancel(Suspend(err)) }

// Suspend makes a signal of what keeps this process from going on with a run.
func Suspend(err error) *run.SuspendedError {
	if !errors.Is(err, run.ErrLeaseLost) {
		err = fmt.Errorf("the store failed: %w", err)
	}
	return &run.SuspendedError{Err: err}
}
