package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"reflect"
	"sync"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/run"
)

// change edits a balance and returns true, or leaves it as it is and returns false.
// It may be called on another goroutine, and again after a conflict.
type change func(*balance) bool

// batch is the changes to one balance that have come while it was being written. They
// share one read and one commit, whose cost grows with the calls in flight.
type batch struct {
	to      destination
	changes []change // nil where one was withdrawn
	callers int      // that have not withdrawn

	done chan struct{}
	err  error
}

type destination struct {
	store run.Store
	key   string
}

// gathering holds the batches that can still be joined, and guards their changes.
var gathering = struct {
	sync.Mutex
	batches map[destination]*batch
}{batches: map[destination]*batch{}}

// turns lets the batches of one process change a budget one after another, instead of
// all trying again after each conflict.
var turns = func() (locks [64]chan struct{}) {
	for i := range locks {
		locks[i] = make(chan struct{}, 1)
	}
	return locks
}()

var turnSeed = maphash.MakeSeed()

var errStorePanicked = errors.New("the store panicked while it wrote for another call")

// update applies c to the stored balance, atomically. Whichever caller of a batch gets
// the turn writes for them all.
func (b NamedBudget) update(ctx context.Context, key string, c change) error {
	waiting, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	joined, place := join(b.Store, key, c)
	turn := turns[maphash.String(turnSeed, key)%uint64(len(turns))]
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		if joined.seal() {
			defer close(joined.done)
			joined.err = errStorePanicked // unless write returns
			joined.err = b.write(ctx, key, joined.changes)
			return joined.err
		}
	case <-waiting.Done():
		if joined.withdraw(place) {
			return cmp.Or(ctxerr.Of(ctx), waiting.Err())
		}
	case <-joined.done:
	}
	<-joined.done
	return joined.err
}

func join(store run.Store, key string, c change) (joined *batch, place int) {
	if !reflect.ValueOf(store).Comparable() {
		store = &struct{ run.Store }{store} // it cannot be told from another, so c goes alone
	}
	to := destination{store, key}
	gathering.Lock()
	defer gathering.Unlock()
	if joined = gathering.batches[to]; joined == nil {
		joined = &batch{to: to, done: make(chan struct{})}
		gathering.batches[to] = joined
	}
	joined.changes = append(joined.changes, c)
	joined.callers++
	return joined, len(joined.changes) - 1
}

// seal ends the gathering, and returns false if somebody else has.
func (b *batch) seal() bool {
	gathering.Lock()
	defer gathering.Unlock()
	if gathering.batches[b.to] != b {
		return false
	}
	delete(gathering.batches, b.to)
	return true
}

// withdraw takes a change back, and returns false if it is too late for that.
func (b *batch) withdraw(place int) bool {
	gathering.Lock()
	defer gathering.Unlock()
	if gathering.batches[b.to] != b {
		return false
	}
	b.changes[place] = nil
	if b.callers--; b.callers == 0 {
		delete(gathering.batches, b.to)
	}
	return true
}

// write applies the changes in order, and commits all of them or none.
func (b NamedBudget) write(ctx context.Context, key string, changes []change) error {
	// A write that is cancelled may have happened or not.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	for {
		state, version, err := b.read(ctx, key)
		if err != nil {
			return err
		}
		changed := false
		for _, c := range changes {
			if c != nil && c(state) {
				changed = true
			}
		}
		if !changed {
			return nil
		}
		data, err := json.Marshal(state)
		if err == nil {
			err = b.Store.Commit(ctx, run.Batch{Documents: []run.Document{{Space: budgetSpace, Key: key, Version: version + 1, Data: data, RunID: state.Run}}})
		}
		if !errors.Is(err, run.ErrConflict) {
			return err
		}
	}
}
