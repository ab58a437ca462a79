package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

const (
	// keySpace has a document for each business key. It belongs to no run, and so
	// outlives the one that made it.
	keySpace = "key"
	// keyPatience is how long a call waits for another run's call with its key.
	keyPatience = 30 * time.Second
)

// claim is the stored state of a business key: who is making the call, or its result.
type claim struct {
	Owner  string        `json:"owner,omitempty"`
	RunID  string        `json:"run,omitempty"`
	Result *storedResult `json:"result,omitempty"`
}

// businessKey is a tool's key within one run. Only the call that has locked it uses
// it. Its methods take a nil key, which is that of a tool with none.
type businessKey struct {
	name string
	lock chan struct{}
	// release is set while it is locked against the other workers of a run too.
	release func()
	// version is that of the key's document, in a durable run.
	version int64
	// result and doubtful are what came of the key, in any other.
	result   *tool.Result
	doubtful bool
}

type keyName string

// lockKey waits for any other call of the run that has the same business key.
func (c *toolCall) lockKey() error {
	own, err := c.spec.Key(c.scope, c.call)
	if err != nil {
		return err
	}
	if own == "" {
		return errors.New("the call's business key is empty")
	}
	name := journal.DigestOf(c.spec.Name, []byte(own)).String()
	key := engine.Shared(c.scope, keyName(name), func() *businessKey { return &businessKey{name: name, lock: make(chan struct{}, 1)} })
	select {
	case key.lock <- struct{}{}:
	case <-c.scope.Done():
		return ctxerr.Of(c.scope)
	}
	if c.slot != nil && c.slot.Journal().Spread && !c.slot.IsGuest() {
		if key.release, err = c.slot.Journal().Lock(c.scope, keySpace+" "+name); err != nil {
			key.unlock()
			return storeFailed(c.scope, err)
		}
	}
	c.key = key
	return nil
}

func (k *businessKey) unlock() {
	if k == nil {
		return
	}
	if k.release != nil {
		k.release()
		k.release = nil
	}
	<-k.lock
}

func (k *businessKey) remember(result tool.Result, err error, doubtful bool) {
	switch {
	case k == nil || k.result != nil:
	case err == nil:
		k.result = new(result)
		k.result.Evidence = nil
	case doubtful:
		k.doubtful = true
	}
}

// lookUp returns the result of an earlier call with this key. If there was one whose
// outcome is unknown, it names that instead.
func (k *businessKey) lookUp(c *toolCall) (earlier *tool.Result, doubt string, err error) {
	if c.slot == nil {
		if k.doubtful {
			doubt = "earlier"
		}
		return k.result, doubt, nil
	}
	store := c.slot.Journal().Store
	for began := time.Now(); ; {
		stored, err := k.read(c.scope, store)
		switch {
		case err != nil:
			return nil, "", storeFailed(c.scope, err)
		case stored.Result != nil:
			return new(stored.Result.result()), "", nil
		// Its own claim is judged by its intent, unless that was forgotten as the run failed.
		case stored.Owner == "" || stored.Owner == c.slot.ID() && c.slot.Last(journal.KindIntent) != nil:
			return nil, "", nil
		}
		owner, err := store.Run(c.scope, stored.RunID)
		if err != nil && !errors.Is(err, run.ErrNotFound) {
			return nil, "", storeFailed(c.scope, err)
		}
		if stored.RunID == c.scope.ID() || owner.Status != run.Running || time.Since(began) > keyPatience {
			// It may have finished between the two reads.
			if again, err := k.read(c.scope, store); err != nil || again != stored {
				continue
			}
			return nil, fmt.Sprint("/", stored.Owner, "/", k.version), nil
		}
		if err := ctxerr.Sleep(c.scope, min(time.Since(began)+5*time.Millisecond, time.Second)); err != nil {
			return nil, "", err
		}
	}
}

func (k *businessKey) read(ctx context.Context, store run.Store) (stored claim, err error) {
	k.version, err = journal.ReadDocument(ctx, store, keySpace, k.name, &stored)
	return stored, err
}

// commit stores an entry together with the key's new state.
func (k *businessKey) commit(slot *journal.Slot, kind string, outcome journal.Outcome, state *claim) error {
	if k == nil {
		return slot.Commit(kind, outcome)
	}
	// A key that is freed keeps its document, so that its versions never repeat.
	if state == nil {
		state = &claim{}
	}
	data, err := journal.Marshal(state)
	if err == nil {
		err = slot.Commit(kind, outcome, run.Document{Space: keySpace, Key: k.name, Version: k.version + 1, Data: data})
	}
	if err == nil {
		k.version++
	}
	return err
}

// storeFailed raises the signal for a store that a durable run could not read.
func storeFailed(ctx context.Context, err error) error {
	if ended := ctxerr.Of(ctx); ended != nil {
		return ended
	}
	return engine.Raise(ctx, journal.Suspend(err))
}
