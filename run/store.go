package run

import (
	"context"
	"errors"
	"time"

	"github.com/agentmesh/agentmesh/model"
)

// What a [Store] reports. Match them with errors.Is.
var (
	ErrNotFound = errors.New("not found")
	// ErrExists refuses a run under an id that is taken.
	ErrExists = errors.New("a run with this id exists")
	// ErrBusy refuses a lease, or a deletion, while somebody else's lease lasts.
	ErrBusy = errors.New("another process is working on it")
	// ErrLeaseLost refuses a commit under a lease that somebody else has taken over.
	ErrLeaseLost = errors.New("another process has taken it over")
	// ErrConflict refuses a document that somebody else has written meanwhile.
	ErrConflict = errors.New("somebody else has changed it meanwhile")
)

// Store keeps runs across processes. Package sqlstore has one for SQLite and
// PostgreSQL, and package storetest the suite that any other must pass.
//
// A store must be safe for concurrent use, also by several processes. It keeps
// times to the millisecond at least, and judges leases by a clock of its own.
type Store interface {
	// Commit writes all of b or, with an error, none of it. When it returns nil,
	// the batch survives a crash. Where a store cannot tell whether it was written,
	// as after a lost connection, its error says so.
	Commit(ctx context.Context, b Batch) error

	// Run returns one run, or [ErrNotFound].
	Run(ctx context.Context, id string) (Info, error)
	// Runs lists runs, the newest first and of those the highest id.
	Runs(ctx context.Context, f Filter) ([]Info, error)
	// Entries returns a run's journal in the order in which it was committed: all of it
	// after 0, and else what follows the entry with that Position. That of a run which is
	// not stored is empty.
	Entries(ctx context.Context, runID string, after int64) ([]Entry, error)

	// Document returns one document, or [ErrNotFound].
	Document(ctx context.Context, space, key string) (Document, error)
	// Documents lists documents in the order of the bytes of their keys.
	Documents(ctx context.Context, f DocumentFilter) ([]Document, error)

	// Delete removes a run with its journal and its documents. It fails with
	// [ErrNotFound], or with [ErrBusy] while a lease on the run lasts. A lease that
	// has run out is lost.
	Delete(ctx context.Context, runID string) error
	// Prune deletes the runs that ended before a time, by [Info.Updated], and returns
	// how many.
	Prune(ctx context.Context, endedBefore time.Time) (int, error)
}

// Status is the state of a stored run.
type Status string

// The states of a run. The last three have ended.
const (
	// Running is also the state of a run whose process has died.
	Running Status = "running"
	// Paused waits for a person.
	Paused Status = "paused"
	// Suspended was stopped by its process, for any other to resume.
	Suspended Status = "suspended"
	Completed Status = "completed"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Ended reports whether nothing will resume the run by itself.
func (s Status) Ended() bool { return s == Completed || s == Failed || s == Cancelled }

// Info describes a stored run.
type Info struct {
	ID       string
	Pipeline string
	// Subject is that of the run's identity.
	Subject string
	// Created and Updated are set by the store: Updated with each [Progress].
	Created, Updated time.Time
	Progress
}

// Progress is the part of an [Info] that changes.
type Progress struct {
	Status Status
	// Error is the text of what ended or stopped the run.
	Error string
	// Usage is as of the last change of status.
	Usage model.Usage
}

// Filter selects runs. A field that is not set selects all.
type Filter struct {
	Pipeline, Subject string
	// SubjectPrefix selects the subjects that begin with it, such as those of a tenant.
	SubjectPrefix string
	Statuses      []Status
	// CreatedAfter and CreatedBefore are exclusive.
	CreatedAfter, CreatedBefore time.Time
	// Due selects the runs that a host should take up: those with no lease that
	// lasts, which are running or suspended, or paused with a document that is due.
	Due bool

	// After is the last run of the page before. Limit is 100 by default.
	After *Info
	Limit int
}

// Entry is one line of a run's journal. A store keeps it as it is.
type Entry struct {
	// Key names a place in the run, and Parent the place around that.
	Key, Parent string
	Kind        string
	At          time.Time
	Data        []byte
	// Position is set by the store. It is above 0, and above that of each entry that was
	// committed to the run before.
	Position int64
}

// Document is a small value that several runs or processes share, such as an
// open approval, a business key or a named budget.
type Document struct {
	Space, Key string
	// Version counts the writes from 1. A document is written only if the stored
	// one has the version before, which for 1 means that there is none.
	Version int64
	// Data is nil to delete the document.
	Data []byte

	// RunID, if set, is the run that the document is deleted with.
	RunID string
	// Open marks the document for [DocumentFilter].
	Open bool
	// Due, if set, is when the run is to be taken up again; see [Filter].
	Due time.Time
}

// DocumentFilter selects the documents of a space.
type DocumentFilter struct {
	Space string
	// RunID and OnlyOpen narrow the selection if they are set.
	RunID    string
	OnlyOpen bool
	// After is the last key of the page before. Limit is 100 by default.
	After string
	Limit int
}

// Lease is the right to commit to a run, or to a part of it. It lasts for its TTL
// after each commit, and beyond that until somebody else acquires it. Leases on
// different paths are independent, and one that lasts keeps its run from being
// deleted, pruned or due.
type Lease struct {
	// RunID need not name a stored run. Path is empty for the whole run.
	RunID, Path string
	// Token is random, and different for each time that a lease is acquired.
	Token string
	TTL   time.Duration
}

// Batch is one atomic write. One with nothing but a lease renews it.
type Batch struct {
	// Lease fences the batch: unless it is held, the commit fails with
	// [ErrLeaseLost]. A batch with nothing but documents needs none.
	Lease Lease
	// Acquire takes the lease first, or fails with [ErrBusy] if it lasts under another
	// token. Release gives it up afterwards.
	Acquire, Release bool

	// Create adds the lease's run, or fails with [ErrExists], also if it is busy.
	Create *Info
	// Progress changes the lease's run, and Entries are added to its journal, or the
	// commit fails with [ErrNotFound]. A status that is none of the known is refused.
	Progress *Progress
	Entries  []Entry
	// Documents are written, or the commit fails with [ErrConflict].
	Documents []Document
}
