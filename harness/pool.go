package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// A budget with no name is counted in one process. Where the work under it goes to others, it is
// pooled: a named budget in the run's store stands for it, and every process reserves there.

// local returns the limits that each process can keep by itself.
func (b Budget) local() Budget { return Budget{MaxDuration: b.MaxDuration, MaxDepth: b.MaxDepth} }

// poolWithin returns the pool for a budget that the code in slot sets. Each process that comes by
// there finds the same.
func poolWithin(slot *journal.Slot, b Budget) NamedBudget {
	j := slot.Journal()
	return NamedBudget{Store: j.Store, Name: "pool " + slot.Child("budget").ID(), Budget: b, pooled: true, runID: j.RunID}
}

// pool pools a and the accounts around it for a run. It takes a nil account.
func (a *account) pool(ctx context.Context, store run.Store, runID string) (pools []NamedBudget, err error) {
	for a := range a.chain() {
		if a.Budget == a.local() {
			continue
		}
		limits := a.Budget
		limits.MaxDuration, limits.MaxDepth = 0, 0
		a.pooled.CompareAndSwap(nil, &NamedBudget{Store: store, Name: "pool " + run.NewID(), Budget: limits, pooled: true})
		pool := *a.pooled.Load()
		if pool.Store != store {
			return nil, errors.New("its budget is shared with a cluster's run in another store; give each store's runs a budget of their own")
		}
		if err := pool.updatePool(ctx, func(state *balance) bool { return a.admitToPool(state, runID) }); err != nil {
			return nil, err
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

// Outlast is told by the journal that a run goes on with nobody waiting for it. Only the pools will
// know what it spends, so they must not be deleted with it.
func (r *rules) Outlast(ctx context.Context) error {
	for a := range r.account.chain() {
		if pool := a.pooled.Load(); pool != nil {
			if err := pool.updatePool(ctx, (*balance).untie); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b NamedBudget) updatePool(ctx context.Context, c change) error {
	key, _ := b.key() // a pool has a store and a name, and no period
	if err := b.update(ctx, key, c); err != nil {
		return fmt.Errorf("its budget cannot be stored: %w", err)
	}
	return nil
}

func (b *balance) untie() (changed bool) {
	changed, b.Run = b.Run != "", ""
	return changed
}

func (a *account) admitToPool(state *balance, runID string) (changed bool) {
	if state.Seeded {
		return state.Run != runID && state.untie()
	}
	a.books.Lock()
	defer a.books.Unlock()
	state.Seeded, state.Run, state.Usage, state.ToolCalls, state.Held = true, runID, a.usage, a.toolCalls, a.held
	// The calls that were in flight before will settle here only, so their bounds stay held there.
	state.Usage.ModelCalls = max(a.modelCalls-state.calls, 0)
	for measure := range state.Held {
		state.Held[measure] += max(a.inFlight[measure]-state.reserved[measure], 0)
	}
	return true
}

// stored returns the budgets in which a call is reserved beside the accounts of this process.
func (r *rules) stored() []NamedBudget {
	all := r.shared
	for a := range r.account.chain() {
		if pool := a.pooled.Load(); pool != nil {
			all = append(slices.Clip(all), *pool)
		}
	}
	return all
}
