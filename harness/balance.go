package harness

import (
	"context"
	"maps"
	"time"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

const (
	budgetSpace = "budget"
	// storeTimeout bounds one write to a named budget, and the wait for its turn.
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
	// Jobs is by hold, which was the id of the stake.
	Jobs map[string]storedJob `json:"jobs,omitempty"`

	// Seeded says that a pooled budget has what its account had spent before. Run is the run that
	// it is deleted with, as long as only one has used it.
	Seeded bool   `json:"seeded,omitempty"`
	Run    string `json:"run,omitempty"`

	// reserved is the sum of InFlight, which only place and remove may change.
	reserved amount
	calls    int
}

// stake is a reservation. Its process puts Until off for as long as the call lasts.
type stake struct {
	Amount amount    `json:"amount"`
	Until  time.Time `json:"until"`
	// JobCalls is set for the start of a job.
	JobCalls int `json:"job_calls,omitempty"`
}

func (s stake) calls() int { return max(s.JobCalls, 1) }

type unpriced struct {
	Known     model.Usage `json:"known"`
	Held      amount      `json:"held"`
	NotBefore time.Time   `json:"not_before,omitzero"`
	// Busy is how long others wait for the look-up that is under way.
	Busy  time.Time `json:"busy,omitzero"`
	Tries int       `json:"tries,omitempty"`
}

// read returns the stored balance and its version. It takes the stakes of dead
// processes for calls of unknown cost, so that nobody waits for them.
func (b NamedBudget) read(ctx context.Context, key string) (*balance, int64, error) {
	state := &balance{ID: run.NewID(), Run: b.runID, InFlight: map[string]stake{}, Unpriced: map[string]unpriced{}, Jobs: map[string]storedJob{}}
	version, err := journal.ReadDocument(ctx, b.Store, budgetSpace, key, state)
	if err != nil {
		return nil, 0, err
	}
	now := time.Now()
	for id, s := range state.InFlight {
		state.calls += s.calls()
		if state.reserved.add(s.Amount, +1); now.After(s.Until) {
			state.abandon(id)
		}
	}
	return state, version, nil
}

// abandon counts a stake that nobody will settle as of unknown cost.
func (b *balance) abandon(id string) {
	s := b.InFlight[id]
	b.remove(id)
	b.Usage = b.Usage.Add(jobs.Unpriced(s.calls()))
	if b.Held.add(s.Amount, +1); s.JobCalls > 0 {
		b.Jobs[id] = storedJob{Counted: jobs.Unpriced(s.JobCalls), Reserved: s.Amount}
	}
}

// place adds a stake, which lasts for stakeTTL.
func (b *balance) place(id string, s stake) {
	s.Until = time.Now().Add(stakeTTL)
	b.InFlight[id] = s
	b.reserved.add(s.Amount, +1)
	b.calls += s.calls()
}

// remove takes a stake out, and reports whether it was there.
func (b *balance) remove(id string) bool {
	s, alive := b.InFlight[id]
	if alive {
		b.reserved.add(s.Amount, -1)
		b.calls -= s.calls()
	}
	delete(b.InFlight, id)
	return alive
}

// account returns the balance as an account, so that it is judged by the same rules.
func (b *balance) account(limits Budget) *account {
	a := newAccount(nil, limits, 0)
	a.usage, a.held, a.inFlight = b.Usage, b.Held, b.reserved
	a.toolCalls, a.modelCalls = b.ToolCalls, b.Usage.ModelCalls+b.calls
	return a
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
	askEach(caller, maps.All(due), func(ctx context.Context, generation string, u unpriced) {
		p := pending{source: source, generation: generation, known: u.Known, held: u.Held}
		billed, err := p.ask(ctx)
		found := err == nil && billed.UnpricedCalls == 0
		_, difference := p.found(billed)
		// A claim that cannot be given back runs out.
		_ = s.update(context.WithoutCancel(ctx), s.key, func(state *balance) bool {
			u, open := state.Unpriced[generation]
			if !open {
				return false
			}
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
			return true
		})
	})
}
