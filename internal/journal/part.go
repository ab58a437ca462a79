package journal

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
)

// recallPoll is about how late a part learns that it has been called back.
const recallPoll = 500 * time.Millisecond

// ErrElsewhere holds work that is for the run's owner to do, such as all that a guest's replay
// comes to beside the way to its place.
var ErrElsewhere = &run.PausedError{What: "the owner of the run"}

// Visit reads a run for a guest: a worker that replays it as far as the place of some parts, to
// get the code and the context for those. It records nothing, and so no call can be made.
func Visit(ctx context.Context, store run.Store, id, place string) (*Journal, error) {
	j, err := Read(ctx, store, id)
	j.destination = place
	return j, err
}

// IsGuest reports whether s is in the replay of a guest. It takes a nil slot.
func (s *Slot) IsGuest() bool { return s != nil && s.journal.destination != "" }

// IsDestination reports whether s is the place that a guest has come for.
func (s *Slot) IsDestination() bool { return s.IsGuest() && s.journal.destination == s.key }

// Astray returns the signal for a guest to whose place s does not lead, or nil.
func (s *Slot) Astray(ctx context.Context) error {
	if s.IsGuest() && !strings.HasPrefix(s.journal.destination+"/", s.key+"/") {
		return engine.Raise(ctx, ErrElsewhere)
	}
	return nil
}

// Part is a worker's time with a part of a run.
type Part struct {
	offer
	journal *Journal
	id      string
	// tenure is the version of the offer, which each claim has raised.
	tenure int64
	relay  *Relay
}

// Claim takes the part that a lane has out, or returns nil if there is none. cancel stops its work
// if it can record no more. The caller must call [Part.Leave].
func Claim(ctx context.Context, store run.Store, runID, lane string, ttl time.Duration, cancel context.CancelCauseFunc) (*Part, error) {
	for {
		next, err := store.Documents(ctx, run.DocumentFilter{Space: partSpace, RunID: runID, After: lane, Limit: 1})
		if err != nil || len(next) == 0 || !strings.HasPrefix(next[0].Key, lane) {
			return nil, err
		}
		p := &Part{journal: newJournal(store, runID, cancel), id: next[0].Key, tenure: next[0].Version + 1}
		if err := json.Unmarshal(next[0].Data, &p.offer); err != nil || p.Recall != "" {
			return nil, err
		}
		claim := run.Batch{Documents: []run.Document{p.document(runID, p.id, p.tenure)}}
		if p.journal.lease, err = acquire(ctx, store, run.Lease{RunID: runID, Path: p.id, TTL: ttl}, 0, claim, p.journal.lost); err == nil {
			return p, nil
		} else if !errors.Is(err, run.ErrConflict) {
			return nil, err
		}
	}
}

// Await returns once ctx has ended. Meanwhile it does as the owner says, if that calls the part back.
func (p *Part) Await(ctx context.Context, suspend, cancel func()) {
	for ctxerr.Sleep(ctx, recallPoll) == nil {
		var now offer
		_, _ = ReadDocument(ctx, p.journal.Store, partSpace, p.id, &now) // the lease notices a store that has failed
		switch now.Recall {
		case suspending:
			suspend()
			// The run cannot be cancelled until the part is back, so that waits for no call then.
			if wish, _ := LookUp(ctx, p.journal.Store, CancelSpace, p.journal.RunID); wish.Open {
				p.journal.cancel(&run.SuspendedError{Err: run.ErrStopped})
			}
		case cancelling:
			cancel()
		}
	}
}

func (p *Part) key() string {
	if p.Item == "" {
		return p.Place
	}
	return p.Place + "/" + p.Item
}

// newRoot returns the part's slot with nothing in it.
func (p *Part) newRoot() *Slot {
	key := p.key()
	slash := strings.LastIndexByte(key, '/')
	return (&Slot{journal: p.journal, key: key[:slash]}).newChild(key[slash+1:])
}

// Open returns the part's slot, for its work in scope. guest is the replay that has come to its place.
func (p *Part) Open(scope *engine.Scope, guest *Journal) (_ *Slot, err error) {
	j := p.journal
	if p.tenure > claimed { // another worker has had it, perhaps since the guest was read
		if guest, err = Read(scope, j.Store, j.RunID); err != nil {
			return nil, Suspend(err)
		}
	}
	j.Root, j.slots, j.Spread = p.newRoot(), guest.slots, true
	if recorded := guest.slots[p.key()]; recorded != nil {
		recorded.parent, j.Root = j.Root.parent, recorded
	}
	j.Root.KeepWhole()
	j.Root.walk(func(s *Slot) { s.journal, j.calls = j, append(j.calls, s.calls...) })
	j.calls = inOrder(j.calls)
	j.Restore(scope)
	j.expectJobs(j.calls)
	if p.Watched {
		p.relay = j.newRelay(partEventSpace, p.id, p.tenure)
		scope.Listen(p.relay.Add)
	}
	return j.Root, nil
}

// Return gives the part back to the run's owner.
func (p *Part) Return(ctx context.Context, back Return) error {
	p.relay.Close()
	j := p.journal
	for version := p.tenure; ; {
		err := j.flush(run.Batch{
			Entries:   []run.Entry{p.newRoot().entry(KindReturned, back)},
			Documents: []run.Document{Deletion(run.Document{Space: partSpace, Key: p.id, Version: version})}, Release: true,
		})
		if !errors.Is(err, run.ErrConflict) {
			return err
		}
		// It has been called back just now.
		if version, err = ReadDocument(ctx, j.Store, partSpace, p.id, new(offer)); err != nil || version == 0 {
			return err
		}
	}
}

// Leave lets go of the part, with all that has been noted, unless it has been returned.
func (p *Part) Leave() {
	p.relay.Close()
	_ = p.journal.flush(run.Batch{}) // nothing is lost but work that is safe to do again
	p.journal.Abandon()
}
