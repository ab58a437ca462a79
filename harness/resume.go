package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/internal/portable"
	"github.com/agentmesh/agentmesh/run"
)

// ErrNoProvider refuses to resume, without a [PolicyProvider], a run that began under one.
var ErrNoProvider = errors.New("the run began under a policy provider, and there is none now")

func init() {
	journal.Govern, journal.Narrow = govern, narrow
	portable.Register(&BudgetError{}, &DeniedError{}, &VerificationError{})
}

// storedRules is what governed a durable run as it began. Its JSON is stored, and so
// cannot change without a migration.
type storedRules struct {
	Identity *Identity  `json:"identity,omitempty"`
	Roles    [][]string `json:"roles,omitempty"`
	Policies []Policy   `json:"policies,omitempty"`
	// Provided is what the providers granted the identity, if there were any.
	Providers bool     `json:"providers,omitempty"`
	Provided  []Policy `json:"provided,omitempty"`
	// Budget is what was left of all the budgets that have no name.
	Budget Budget        `json:"budget,omitzero"`
	Named  []NamedBudget `json:"named,omitempty"`
	// Pooled stand for those with no name in a run that is spread.
	Pooled []NamedBudget `json:"pooled,omitempty"`
}

// Snapshot is asked by the journal as a durable run begins, or is left to a worker.
func (r *rules) Snapshot(ctx context.Context, j *journal.Journal, spread bool) (_ journal.Rules, err error) {
	stored := storedRules{Identity: r.identity, Roles: r.roles, Policies: grant(r.policies).policies(), Providers: len(r.providers) > 0}
	if stored.Providers && r.identity != nil {
		stored.Provided = r.provided(ctx)
	}
	if r.account != nil {
		stored.Budget = r.account.left()
	}
	for _, b := range r.shared {
		if _, err := b.key(); err != nil {
			return journal.Rules{}, err
		}
		if b.Store != j.Store {
			return journal.Rules{}, fmt.Errorf("the budget %q is kept in another store than the run, where a resume would not find it", b.Name)
		}
		stored.Named = append(stored.Named, b)
	}
	if spread {
		if stored.Pooled, err = r.account.pool(ctx, j.Store, j.RunID); err != nil {
			return journal.Rules{}, err
		}
	}
	data, err := json.Marshal(stored)
	return journal.Rules{Subject: cmp.Or(r.identity, &Identity{}).Subject, Harness: data}, err
}

func (g grant) policies() (all []Policy) {
	for _, p := range g {
		all = append(all, *p.rule)
	}
	return all
}

// provided returns what the providers grant the run's own identity. One that knows
// only particular agents may fail, and then there is nothing to compare.
func (r *rules) provided(ctx context.Context) []Policy {
	g, _ := consult(ctx, r.providers, *r.identity, r.roles)
	return g.policies()
}

// left returns the budget that is left of a and the accounts around it.
func (a *account) left() (b Budget) {
	a.books.Lock()
	defer a.books.Unlock()
	rest := func(limit, used int) int {
		if limit == 0 {
			return 0
		}
		return cmp.Or(limit-used, -1)
	}
	for a := range a.chain() {
		own := Budget{MaxModelCalls: rest(a.MaxModelCalls, a.modelCalls), MaxToolCalls: rest(a.MaxToolCalls, a.toolCalls), MaxDepth: a.MaxDepth}
		if a.capped[tokens] {
			own.MaxTokens = cmp.Or(int(a.room(tokens)), -1)
		}
		if a.capped[cost] {
			own.MaxCost = money.FromPico(a.room(cost))
		}
		b = b.narrow(own)
	}
	if a.late != nil {
		b.MaxDuration = cmp.Or(time.Until(a.deadline), -1)
	}
	return b
}

func readRules(data json.RawMessage) (stored storedRules, err error) {
	if err := json.Unmarshal(data, &stored); data != nil && err != nil {
		return stored, fmt.Errorf("its stored rules cannot be read: %w", err)
	}
	return stored, nil
}

// withStoredBudgets returns ctx under those of the budgets that are in the store, and the limits
// that are left for a budget of this process to keep.
func (s *storedRules) withStoredBudgets(ctx context.Context, store run.Store) (context.Context, Budget) {
	for i, named := range slices.Concat(s.Named, s.Pooled) {
		named.Store, named.MaxDuration, named.pooled = store, 0, i >= len(s.Named) // the duration is in s.Budget
		ctx = WithNamedBudget(ctx, named)
	}
	if len(s.Pooled) > 0 {
		return ctx, s.Budget.local()
	}
	return ctx, s.Budget
}

// narrow returns ctx as a worker gets it from the caller who has resumed a run.
func narrow(ctx context.Context, j *journal.Journal, data json.RawMessage) (context.Context, error) {
	stored, err := readRules(data)
	if err != nil {
		return nil, err
	}
	ctx = with(ctx, func(r *rules) { r.identity, r.roles, r.needsProvider = stored.Identity, stored.Roles, stored.Providers })
	for _, p := range stored.Policies {
		ctx = WithPolicy(ctx, p)
	}
	ctx, budget := stored.withStoredBudgets(ctx, j.Store)
	return WithBudget(ctx, budget), nil
}

// govern returns ctx under the stored rules as well as its own.
func govern(ctx context.Context, j *journal.Journal, data json.RawMessage) (context.Context, context.CancelFunc, error) {
	stored, err := readRules(data)
	if err != nil {
		return nil, nil, err
	}
	ctx = with(ctx, func(r *rules) {
		// Somebody else who resumes it, such as an approver, lends it nothing.
		id, resumer := stored.Identity, r.identity
		r.identity, r.roles, r.named = id, stored.Roles, 0
		if id != nil && resumer != nil && resumer.Subject == id.Subject {
			id.Roles = slices.DeleteFunc(id.Roles, func(role string) bool { return !resumer.HasRole(role) })
			r.roles = append(r.roles, id.Roles)
		}
		for _, p := range stored.Policies {
			r.policies = place(ctx, r.policies, &p)
		}
		if stored.Providers {
			r.began = &firstGrant{identity: stored.Identity, roles: stored.Roles, policies: stored.Provided}
		}
	})
	ctx, budget := stored.withStoredBudgets(ctx, j.Store)
	if budget = budget.narrow(Budget{MaxCost: journal.CostCap(ctx)}); budget == (Budget{}) && len(stored.Pooled) == 0 {
		return ctx, func() {}, nil
	}
	if budget.MaxDuration > 0 {
		budget.MaxDuration = cmp.Or(budget.MaxDuration-j.Elapsed, -1)
	}
	ctx, release := openBudget(ctx, budget, 0)
	a := accountOf(ctx)
	a.books.Lock()
	defer a.books.Unlock()
	a.recall(j.Calls())
	return ctx, release, nil
}

// firstGrant is what the providers granted a run as it began.
type firstGrant struct {
	identity *Identity
	roles    [][]string
	policies []Policy

	compared sync.Once
	binding  grant
}

// bind returns the first grant if the providers no longer give the same, so that
// other providers, or changed ones, can only narrow it. Otherwise it returns none: what
// they give each agent is theirs to say, as it was before.
func (f *firstGrant) bind(ctx context.Context, providers []placed[PolicyProvider]) grant {
	f.compared.Do(func() {
		first := rules{identity: f.identity, roles: f.roles, providers: providers}
		now, _ := json.Marshal(first.provided(ctx))
		then, _ := json.Marshal(f.policies)
		if !bytes.Equal(now, then) {
			for i := range f.policies {
				f.binding = append(f.binding, placed[*Policy]{rule: &f.policies[i]})
			}
		}
	})
	return f.binding
}

// Recall is told by the journal of calls that are replayed. Budgets from outside the
// run have them already.
func (r *rules) Recall(calls []*journal.Call) { r.charge(calls, true) }

// Absorb is told of calls that another process has made. Budgets from within the run get them
// as they are replayed.
func (r *rules) Absorb(calls []*journal.Call) { r.charge(calls, false) }

func (r *rules) charge(calls []*journal.Call, withinRun bool) {
	if r.account == nil {
		return
	}
	r.account.books.Lock()
	defer r.account.books.Unlock()
	for a := range r.account.chain() {
		if a.withinRun == withinRun {
			a.recall(calls)
		}
	}
}

func (a *account) recall(calls []*journal.Call) {
	for _, c := range calls {
		a.usage = a.usage.Add(c.Line.Usage)
		a.modelCalls += c.Line.Usage.ModelCalls
		a.held.add(amount{money.Pico(c.Held.Cost), int64(c.Held.Tokens)}, +1)
		if c.Hold != "" {
			ticket, reserved := c.Ticket()
			a.holdJob(c.Hold, &heldJob{ticket: ticket}, c.Line.Usage, amount{money.Pico(reserved.Cost), int64(reserved.Tokens)})
		}
		if c.Ran && !c.Step {
			a.toolCalls++
		}
	}
}

// Reserved tells the journal the bound of an attempt, which stays held if a crash
// loses the attempt.
func (a *attempt) Reserved() journal.Amount {
	if a.reserved == nil {
		return journal.Amount{}
	}
	return journal.Amount{Cost: money.FromPico(a.reserved.amount[cost]), Tokens: int(a.reserved.amount[tokens])}
}
