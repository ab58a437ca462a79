package harness

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

const (
	budgetSpace = "budget"
	// storeTimeout bounds one write to a named budget, with the wait for its turn.
	storeTimeout = time.Minute
	// maxUnpriced bounds the calls that a named budget remembers to look up, and
	// maxLookUps how often it asks about one, so that hopeless ones make way.
	maxUnpriced = 200
	maxLookUps  = 10
)

// balance is the document of a named budget in one period. Its JSON is stored, and so
// cannot change without a migration.
type balance struct {
	// ID is random. It shows that two handles lead to one store.
	ID        string      `json:"id"`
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
	// Busy is how long others wait for the look-up that is under way.
	Busy  time.Time `json:"busy,omitzero"`
	Tries int       `json:"tries,omitempty"`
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
	// A write that is cancelled may have happened or not.
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	turn := turns[maphash.String(turnSeed, key)%uint64(len(turns))]
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctxerr.Of(ctx)
	case <-writing.Done():
		return writing.Err()
	}
	for {
		state := balance{ID: run.NewID(), InFlight: map[string]stake{}, Unpriced: map[string]unpriced{}}
		version, err := journal.ReadDocument(writing, b.Store, budgetSpace, key, &state)
		if err != nil {
			return err
		}
		if state.expire(); !change(&state) {
			return nil
		}
		data, err := json.Marshal(state)
		if err == nil {
			err = b.Store.Commit(writing, run.Batch{Documents: []run.Document{{Space: budgetSpace, Key: key, Version: version + 1, Data: data}}})
		}
		if !errors.Is(err, run.ErrConflict) {
			return err
		}
	}
}

// claimLookUps returns the calls of unknown cost that are due to be looked up, and
// whether any look-up is now under way, in whatever process.
func (b *balance) claimLookUps(ctx context.Context) (due map[string]unpriced, underWay bool) {
	_, able := catalog.FromContext(ctx).(biller)
	due, now := map[string]unpriced{}, time.Now()
	for generation, u := range b.Unpriced {
		if able && !now.Before(u.NotBefore) {
			u.NotBefore, u.Busy = now.Add(lookUpPause), now.Add(lookUpTimeout)
			b.Unpriced[generation], due[generation] = u, u
		}
		underWay = underWay || now.Before(u.Busy)
	}
	return due, underWay
}

// lookUp settles the claimed calls whose bills can be found. The others stay held.
func (s *share) lookUp(caller context.Context, due map[string]unpriced) {
	source, _ := catalog.FromContext(caller).(biller)
	ctx, cancel := context.WithTimeout(caller, lookUpTimeout)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(lookUpsAtOnce)
	for generation, u := range due {
		asking.Go(func() error {
			p := pending{source: source, generation: generation, known: u.Known, held: u.Held}
			billed, err := p.ask(ctx)
			found := err == nil && billed.UnpricedCalls == 0
			_, difference := p.found(billed)
			return s.update(context.WithoutCancel(ctx), s.key, func(state *balance) bool {
				u, open := state.Unpriced[generation]
				switch u.Busy = (time.Time{}); {
				case found:
					state.Usage = state.Usage.Add(difference)
					state.Held.add(p.held, -1)
				case caller.Err() != nil: // which says nothing of the look-up, so another may try
					u.NotBefore = time.Time{}
				default:
					u.Tries++
				}
				if state.Unpriced[generation] = u; found || u.Tries >= maxLookUps {
					delete(state.Unpriced, generation)
				}
				return open
			})
		})
	}
	_ = asking.Wait() // a claim that cannot be given back runs out
}
