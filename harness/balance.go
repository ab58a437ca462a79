package harness

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

const (
	budgetSpace = "budget"
	// storeTimeout bounds one write to a named budget.
	storeTimeout = time.Minute
	// maxUnpriced bounds the calls that a named budget remembers to look up.
	maxUnpriced = 200
)

// balance is the document of a named budget in one period. Its JSON is stored, and so
// cannot change without a migration.
type balance struct {
	Usage     model.Usage `json:"usage"`
	ToolCalls int         `json:"tool_calls,omitempty"`
	Held      amount      `json:"held"`
	// InFlight is by a random id, and Unpriced by generation.
	InFlight map[string]stake    `json:"in_flight,omitempty"`
	Unpriced map[string]unpriced `json:"unpriced,omitempty"`
}

// stake is a reservation. Its process puts Until off for as long as the call lasts.
type stake struct {
	Amount amount    `json:"amount"`
	Until  time.Time `json:"until"`
}

type unpriced struct {
	Known     model.Usage `json:"known"`
	Held      amount      `json:"held"`
	NotBefore time.Time   `json:"not_before,omitzero"`
}

// lostCall is what a stake that nobody settled counts as.
var lostCall = model.Usage{ModelCalls: 1, UnpricedCalls: 1}

// expire takes the stakes of dead processes for calls of unknown cost, so that nobody
// waits for them.
func (b *balance) expire() {
	for id, s := range b.InFlight {
		if time.Now().After(s.Until) {
			b.Usage = b.Usage.Add(lostCall)
			b.Held.add(s.Amount, +1)
			delete(b.InFlight, id)
		}
	}
}

// account returns the balance as an account, so that it is judged by the same rules.
func (b *balance) account(limits Budget) *account {
	a := newAccount(nil, limits, 0)
	a.usage, a.held, a.toolCalls, a.modelCalls = b.Usage, b.Held, b.ToolCalls, b.Usage.ModelCalls+len(b.InFlight)
	for _, s := range b.InFlight {
		a.inFlight.add(s.Amount, +1)
	}
	return a
}

// turns lets the calls of one process change a budget one after another, instead of
// all trying again after each conflict.
var turns = func() (locks [64]chan struct{}) {
	for i := range locks {
		locks[i] = make(chan struct{}, 1)
	}
	return locks
}()

var turnSeed = maphash.MakeSeed()

// update applies change to the stored balance, atomically, and writes that back if
// change returns true. change may be called again after a conflict.
func (b NamedBudget) update(ctx context.Context, key string, change func(*balance) bool) error {
	turn := turns[maphash.String(turnSeed, key)%uint64(len(turns))]
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctxerr.Of(ctx)
	}
	// A write that is cancelled may have happened or not.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	for {
		state := balance{InFlight: map[string]stake{}, Unpriced: map[string]unpriced{}}
		doc, err := b.Store.Document(ctx, budgetSpace, key)
		if err == nil {
			err = json.Unmarshal(doc.Data, &state)
		}
		if err != nil && !errors.Is(err, run.ErrNotFound) {
			return err
		}
		if state.expire(); !change(&state) {
			return nil
		}
		data, err := json.Marshal(state)
		if err == nil {
			err = b.Store.Commit(ctx, run.Batch{Documents: []run.Document{{Space: budgetSpace, Key: key, Version: doc.Version + 1, Data: data}}})
		}
		if !errors.Is(err, run.ErrConflict) {
			return err
		}
	}
}
