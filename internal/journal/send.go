package journal

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/portable"
	"github.com/agentmesh/agentmesh/run"
)

// A part is a slot whose work the run's owner has sent to another worker. That one records it in
// the same journal, under a lease on the part's id. A part lasts no longer than its owner's
// time with the run: whoever opens a run calls back the parts that are out.

// partSpace has an offer for each part that is out. It is deleted as the part returns.
const partSpace = "part"

// offer is the document of a part. Its JSON is stored, and so cannot change without a migration.
type offer struct {
	// Place is the key of a node or of a map, and Item names one of that map's items.
	Place string `json:"place"`
	Item  string `json:"item,omitempty"`
	// Owner is different for each time that a run is opened, also if its id has been used before.
	Owner string `json:"owner"`
	// More says that another item is likely to follow in its lane.
	More    bool   `json:"more,omitempty"`
	Watched bool   `json:"watched,omitempty"`
	Recall  recall `json:"recall,omitempty"`
}

// recall is how an owner wants a part back before its time.
type recall string

const (
	// suspending has it finish the calls that it is making, which are paid for.
	suspending recall = "suspend"
	cancelling recall = "cancel"
)

// Return is the data of [KindReturned].
type Return struct {
	// Declined says that the part is left to the owner, as when a replay does not come to it.
	Declined bool            `json:"declined,omitempty"`
	Err      *portable.Error `json:"error,omitempty"`
	// Stays says that the worker waits a moment for the next part of its lane.
	Stays bool `json:"stays,omitempty"`
	// From is the Seq of the first entry that the part has added.
	From int `json:"-"`
}

// KeepWhole has all the work of s done by one worker.
func (s *Slot) KeepWhole() { s.whole = true }

// Divisible reports whether some of the work in ctx, whose slot is s, could be sent out. It is the
// same in every process. It takes a nil slot.
func (s *Slot) Divisible(ctx context.Context) bool {
	if s == nil || !s.journal.Spread {
		return false
	}
	for at := s; at != nil; at = at.parent {
		if at.whole {
			return false
		}
	}
	// A worker could come to a part within these only by doing their work again.
	scope := engine.From(ctx)
	return scope.Tool() == nil && len(scope.Agents()) == 0 && !scope.Undoing()
}

// maxReading is how many entries a worker may have to read for each part at a place. Without a bound,
// the work of a run with many places would grow with the square of their number.
const maxReading = 10_000

func (j *Journal) tenure() string { return DigestOf(j.lease.lease.Token).String() }

// CanSend reports whether this process is to send out the parts at s, of which there are so many.
func (s *Slot) CanSend(ctx context.Context, parts int) bool {
	j := s.journal
	if j.Dispatch == nil || !s.Divisible(ctx) {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	// The end of a job is news within one process, where its cost must be expected.
	return j.openJobs == 0 && !s.declined && (j.size+j.written)/parts < maxReading
}

// Send has another worker do the work of s, which is place or an item of that, and returns once
// that has come back or been called back. s then has what was recorded in it, as if it had been
// loaded with that. more is as in an offer. The error is a signal.
func (s *Slot) Send(ctx context.Context, place *Slot, more bool) (Return, error) {
	j, scope := s.journal, engine.From(ctx)
	o := offer{Place: place.key, Owner: j.tenure(), More: more, Watched: scope.Streamed()}
	if s != place {
		o.Item = s.name
	}
	l := place.takeLane()
	away := j.crew.add(j, l.nextPart(), s.key, scope, more)
	defer j.crew.remove(away)
	if err := j.flush(run.Batch{Documents: []run.Document{o.document(j.RunID, away.id, 1)}}); err != nil {
		return Return{}, err
	}

	wanted, release := scope.UntilHandOver(ctx)
	defer release()
	stopDispatching := l.keepDispatching(wanted, j, away.id)
	select {
	case <-away.returned:
		stopDispatching()
	case <-wanted.Done():
		stopDispatching()
		how := suspending
		if ended := ctxerr.Of(ctx); ended != nil {
			if ended = scope.Conclude(ended); engine.Suspends(ctx, ended) {
				return Return{}, ended // it goes on until the next owner calls it back
			}
			how = cancelling
		}
		detached := context.WithoutCancel(ctx)
		err := callBack(detached, j.Store, j.RunID, away.id, how)
		if err == nil {
			_, err = j.crew.read(detached, j)
		}
		if err != nil {
			return Return{}, Suspend(err)
		}
	}
	j.crew.remove(away)
	back, err := s.graft(ctx, away.entries)
	place.leaveLane(l, back)
	return back, err
}

func (o offer) document(runID, id string, version int64) run.Document {
	data, _ := json.Marshal(o)
	return run.Document{Space: partSpace, Key: id, Version: version, RunID: runID, Data: data}
}

// graft adds to s what a part has recorded, and charges the run with that.
func (s *Slot) graft(ctx context.Context, entries []run.Entry) (back Return, err error) {
	j := s.journal
	j.mu.Lock()
	added := &Journal{Root: s, size: j.size}
	j.size += len(entries)
	j.mu.Unlock()

	from, parent := added.size, s.parent
	s.parent = &Slot{key: parent.key} // the replay has come to s, so its writes are no news above it
	err = added.build(entries)
	if s.parent = parent; err != nil {
		return back, err
	}
	if e := s.Last(KindReturned); e != nil && e.Seq >= from {
		back, err = e.Decode[Return]()
	}
	back.From = from

	j.mu.Lock()
	maps.Copy(j.slots, added.slots)
	j.hasPauses = j.hasPauses || added.hasPauses
	j.mu.Unlock()
	added.Restore(j.scope)
	j.expectJobs(added.calls)
	if g := guardOf(ctx); g != nil {
		g.Absorb(added.calls)
	}
	return back, err
}

// callBack returns once no worker can record anything more of a part.
func callBack(ctx context.Context, store run.Store, runID, id string, how recall) error {
	doc, err := markRecalled(ctx, store, runID, id, how)
	if err != nil || doc.Version == 0 {
		return err
	}
	// Taking the lease fences a worker that is frozen.
	_, err = acquire(ctx, store, run.Lease{RunID: runID, Path: id, TTL: DefaultTTL}, math.MaxInt64, run.Batch{Release: true, Documents: []run.Document{Deletion(doc)}}, nil)
	if errors.Is(err, run.ErrConflict) { // it has returned meanwhile
		return callBack(ctx, store, runID, id, how)
	}
	return err
}

// markRecalled returns the offer as it then is, or the zero document if the part is not out.
func markRecalled(ctx context.Context, store run.Store, runID, id string, how recall) (run.Document, error) {
	for {
		var o offer
		version, err := ReadDocument(ctx, store, partSpace, id, &o)
		if err != nil || version == 0 {
			return run.Document{}, err
		}
		if o.Recall != "" {
			return o.document(runID, id, version), nil
		}
		o.Recall = how
		doc := o.document(runID, id, version+1)
		if err := store.Commit(ctx, run.Batch{Documents: []run.Document{doc}}); !errors.Is(err, run.ErrConflict) {
			return doc, err
		}
	}
}

// callBackAll ends the parts that an earlier owner has left out. They all learn of it before any is waited for.
func (j *Journal) callBackAll(ctx context.Context) error {
	var out []string
	for doc, err := range Documents(ctx, j.Store, run.DocumentFilter{Space: partSpace, RunID: j.RunID}) {
		if err == nil {
			_, err = markRecalled(ctx, j.Store, j.RunID, doc.Key, suspending)
		}
		if err != nil {
			return err
		}
		out = append(out, doc.Key)
	}
	for _, id := range out {
		if err := callBack(ctx, j.Store, j.RunID, id, suspending); err != nil {
			return err
		}
	}
	return nil
}
