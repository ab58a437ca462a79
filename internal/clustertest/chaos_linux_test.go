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
}

func TestWorkersAreKilledAndFrozenAndTheServerRestarts(t *testing.T) {
	const items, slots = 500, 8
	server := testenv.StartTemporal(t)
	c := newChaos(t, server, slots)
	// The cap is a third more than the first batch needs.
	tenant := harness.NamedBudget{Store: c.store, Name: "acme", MaxCost: model.MustUSD("0.3")}
	ctx, cancel := context.WithTimeout(harness.WithNamedBudget(t.Context(), tenant), 4*patience)
	defer cancel()

	first := c.start(ctx, "first", numbers(items))
	c.afterRefunds(40)
	c.replace(c.other())
	c.afterRefunds(110)
	c.replace(c.owner())
	c.afterRefunds(180)
	c.freeze(c.other(), "first")
	c.afterRefunds(260)
	server.Restart()
	c.afterRefunds(340)
	c.freeze(c.owner(), "first")
	res, err := first()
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
	c.LessOrEqual(lost, 4*slots, "and that only with a worker")
	c.Equal(lost, res.Usage.UnpricedCalls)
	t.Logf("%d answers were recorded, %d lost; the bill is $%v of the $%v that was charged", answered, lost, res.Usage.Cost, c.service.Billed().Cost)

	// The tenant's next batch comes to the cap, and a worker dies on the way.
	before := len(c.refunded.all())
	second := c.start(ctx, "second", numbers(2 * items)[items:])
	c.afterRefunds(before + 10)
	c.replace(c.other())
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
	c.service.Handle(func(r openroutertest.Request) (reply openroutertest.Reply) {
		if reply = openroutertest.Say("done " + r.LastUserText()); len(r.ToolResults()) == 0 {
			reply = openroutertest.Call("refund", `{"id":"`+r.LastUserText()+`"}`)
		}
		reply.Delay, reply.CompletionTokens = 30*time.Millisecond, 100
		return reply
	})
	bank := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if order, err := io.ReadAll(r.Body); err == nil {
			c.refunded.add(string(order))
			time.Sleep(20 * time.Millisecond) // for some workers to die before they hear of it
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

func (c *chaos) afterRefunds(n int) {
	c.Eventually(func() bool { return len(c.refunded.all()) >= n }, patience, 5*time.Millisecond)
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

// freeze stops a process until its leases have run out, and others have gone on with the run.
func (c *chaos) freeze(p *process, id string) {
	owner := c.owner()
	c.NoError(p.Signal(syscall.SIGSTOP))
	time.Sleep(c.Lease * 3 / 2)
	if p == owner {
		c.Eventually(func() bool {
			info, _ := c.store.Run(c.Context(), id)
			return c.owner() != p || info.Status != run.Running
		}, patience, 10*time.Millisecond)
	}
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
