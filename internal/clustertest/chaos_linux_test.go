package clustertest_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

// chaos is a deployment of three worker processes, and what the world has seen of it.
type chaos struct {
	*testing.T
	*require.Assertions
	site
	service  *openroutertest.Server
	pipeline *mesh.Pipeline[batch]
	store    run.Store
	workers  []*process
	refunded tally
	// The answers of the model and of the bank pass these.
	answers, receipts gate
}

// gate lets only so many pass, so that each blow finds calls in flight however fast the machine is.
type gate struct {
	tickets chan struct{}
	waiting atomic.Int32
}

// plenty is more tickets than a batch needs.
const plenty = 2000

func (g *gate) pass(ctx context.Context) {
	g.waiting.Add(1)
	defer g.waiting.Add(-1)
	select {
	case <-g.tickets:
	case <-ctx.Done():
	}
}

func (g *gate) allow(n int) {
	for range n {
		g.tickets <- struct{}{}
	}
}

// jam returns once the tickets are used up, and each of the three workers waits at g.
func (c *chaos) jam(g *gate) {
	c.Eventually(func() bool {
		if len(g.tickets) > 0 {
			return false
		}
		time.Sleep(time.Second)
		full := int(g.waiting.Load()) > 2*c.Slots
		if !full {
			g.allow(1) // a new owner may be waiting for the calls of the last one's parts
		}
		return full
	}, patience, 10*time.Millisecond)
}

// stage is how many of the 1,000 answers come between two blows.
const stage = 130

func TestWorkersAreKilledAndFrozenAndTheServerRestarts(t *testing.T) {
	t.Parallel()
	const items, slots = 500, 8
	server := testenv.StartTemporal(t)
	c := newChaos(t, server, slots)
	// The cap is a third more than the first batch needs.
	tenant := harness.NamedBudget{Store: c.store, Name: "acme", MaxCost: model.MustUSD("0.3")}
	ctx, cancel := context.WithTimeout(harness.WithNamedBudget(t.Context(), tenant), 4*patience)
	defer cancel()

	first := c.start(ctx, "first", numbers(items))
	c.answers.allow(stage)
	c.jam(&c.receipts)
	c.replace(c.other())
	c.receipts.allow(plenty)

	c.jam(&c.answers)
	c.replace(c.owner())
	c.answers.allow(stage)

	c.jam(&c.answers)
	c.freeze(c.other())

	c.jam(&c.answers)
	server.Restart()
	c.answers.allow(stage)

	c.jam(&c.answers)
	c.freeze(c.owner())
	c.answers.allow(plenty)
	res, err := first()
	c.ErrorIs(err, run.ErrPaused, "for the refunds that were cut off")
	for errors.Is(err, run.ErrPaused) {
		c.settleDoubts(ctx)
		res, err = c.resume(ctx, "first")
	}
	c.NoError(err)
	for i, receipt := range res.State.Receipts {
		c.Equal(fmt.Sprint("done ", i), receipt)
	}
	c.ElementsMatch(numbers(items), c.refunded.all(), "each order is refunded once")
	answered, lost := c.audit("first")
	c.Equal(2*items, answered)
	c.LessOrEqual(len(c.service.Requests()), answered+lost, "a call is sent again only if its answer was lost")
	c.Positive(lost)
	c.LessOrEqual(lost, 4*slots, "and that only with a worker")
	c.Equal(lost, res.Usage.UnpricedCalls)
	t.Logf("%d answers were recorded, %d lost; the bill is $%v of the $%v that was charged", answered, lost, res.Usage.Cost, c.service.Billed().Cost)

	// The tenant's next batch comes to the cap, and a worker dies on the way.
	for len(c.answers.tickets) > 10 {
		<-c.answers.tickets
	}
	second := c.start(ctx, "second", numbers(2 * items)[items:])
	c.jam(&c.answers)
	c.replace(c.other())
	c.answers.allow(plenty)
	_, err = second()
	c.ErrorAs(err, new(*harness.BudgetError))
	c.audit("second")
	c.Len(slices.Compact(slices.Sorted(slices.Values(c.refunded.all()))), len(c.refunded.all()))
	billed := c.service.Billed().Cost
	c.LessOrEqual(billed.Cmp(tenant.MaxCost), 0, billed)
	spent, err := tenant.Spent(ctx)
	c.NoError(err)
	c.GreaterOrEqual(spent.Usage.Add(model.Usage{Cost: spent.Held}).Add(model.Usage{Cost: spent.Reserved}).Cost.Cmp(billed), 0, "the budget knows of all that may have been billed")
	t.Logf("$%v of the tenant's $%v was charged", billed, tenant.MaxCost)
}

func newChaos(t *testing.T, server *testenv.Temporal, slots int) *chaos {
	c := &chaos{T: t, Assertions: require.New(t), service: openroutertest.Start(t)}
	c.answers.tickets, c.receipts.tickets = make(chan struct{}, 2*plenty), make(chan struct{}, 2*plenty)
	c.service.Handle(func(r openroutertest.Request) (reply openroutertest.Reply) {
		if reply = openroutertest.Say("done " + r.LastUserText()); len(r.ToolResults()) == 0 {
			reply = openroutertest.Call("refund", `{"id":"`+r.LastUserText()+`"}`)
		}
		c.answers.pass(t.Context())
		reply.CompletionTokens = 100
		return reply
	})
	bank := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if order, err := io.ReadAll(r.Body); err == nil {
			c.refunded.add(string(order))
			c.receipts.pass(t.Context())
		}
	}))
	t.Cleanup(bank.Close)
	c.site = newSite(t, server, c.service, slots)
	c.Bank, c.Lease = bank.URL, 4*time.Second
	c.pipeline, c.store = c.front(t)
	for range 3 {
		c.workers = append(c.workers, c.spawn(t))
	}
	return c
}

func (c *chaos) start(ctx context.Context, id string, orders []string) (wait func() (mesh.Result[batch], error)) {
	wait = sync.OnceValues(func() (mesh.Result[batch], error) {
		return c.pipeline.Run(ctx, batch{Orders: orders, Spread: true}, mesh.WithRunID(id))
	})
	go func() { _, _ = wait() }()
	return wait
}

// resume waits for a run that its decisions may have woken already.
func (c *chaos) resume(ctx context.Context, id string) (mesh.Result[batch], error) {
	for {
		if res, err := c.pipeline.Resume(ctx, id); !errors.Is(err, run.ErrBusy) {
			return res, err
		}
	}
}

func (c *chaos) owner() *process {
	return slices.MaxFunc(c.workers, func(a, b *process) int { return cmp.Compare(a.owned.Load(), b.owned.Load()) })
}

func (c *chaos) other() *process {
	return c.workers[(slices.Index(c.workers, c.owner())+1)%len(c.workers)]
}

func (c *chaos) replace(p *process) {
	c.NoError(p.Kill())
	c.workers[slices.Index(c.workers, p)] = c.spawn(c.T)
}

// freeze stops a process until its leases have run out, and the others have gone on for a stage. It
// wakes with the answers to its calls.
func (c *chaos) freeze(p *process) {
	c.NoError(p.Signal(syscall.SIGSTOP))
	time.Sleep(c.Lease * 3 / 2)
	c.answers.allow(stage)
	c.Eventually(func() bool { return len(c.answers.tickets) == 0 && c.owner() != p }, patience, 10*time.Millisecond)
	c.NoError(p.Signal(syscall.SIGCONT))
}

// settleDoubts is the person who looks at the bank's books for the refunds that were cut off.
func (c *chaos) settleDoubts(ctx context.Context) {
	time.Sleep(c.Lease) // a refund that a frozen worker had begun arrives late
	pauses, err := harness.Pauses(ctx, c.store, harness.PauseFilter{})
	c.NoError(err)
	for _, p := range pauses {
		c.Equal(harness.PauseUnknown, p.Kind)
		var order struct{ ID string }
		c.NoError(json.Unmarshal([]byte(p.Arguments), &order))
		decision := harness.Decision{By: "ops", Approved: true}
		if slices.Contains(c.refunded.all(), order.ID) {
			decision = harness.Decision{By: "ops", Answer: []byte(`"refunded"`)}
		}
		c.NoError(harness.Decide(ctx, c.store, p.ID, decision))
	}
	c.Logf("%d refunds were in doubt", len(pauses))
}

// audit requires that no call of a run was begun again once it had a result. It counts the model calls
// that have one, and the attempts that were never billed.
func (c *chaos) audit(id string) (answered, lost int) {
	entries, err := c.store.Entries(c.Context(), id, 0)
	c.NoError(err)
	done := map[string]bool{}
	for _, e := range entries {
		switch slot := e.Parent + "/" + e.Key; e.Kind {
		case journal.KindAttempt, journal.KindIntent, journal.KindResult, journal.KindNode:
			c.False(done[slot], "%s at %s comes after its result", e.Kind, slot)
			done[slot] = e.Kind == journal.KindResult || e.Kind == journal.KindNode
		}
		switch {
		case e.Kind == journal.KindAttempt:
			lost++
		case e.Kind == journal.KindBilled:
			lost--
		case e.Kind == journal.KindResult && strings.HasPrefix(e.Key, "model@"):
			answered++
		}
	}
	return answered, lost
}
