package harness_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/tool"
)

var usd = model.MustUSD

// The ceilings for paid are $1 and $10 for a million tokens, and "hi" is bounded
// by 1,090 tokens. With an output limit of 1,000, a call reserves $0.01109.
var (
	paid   = listing("test/paid", "0.0000005", "0.000005")
	prices = catalog.Static(paid, listing("test/free", "0", "0"))
)

func listing(id, prompt, completion string) catalog.Model {
	return catalog.Model{ID: id, ContextLength: 100_000, Pricing: catalog.Pricing{Prompt: catalog.MustPrice(prompt), Completion: catalog.MustPrice(completion)}}
}

func hi(limit int) model.Request {
	return model.Request{Model: paid.ID, Messages: []model.Message{model.User("hi")}, MaxTokens: limit}
}

func capped(ctx context.Context, dollars string) context.Context {
	return harness.WithBudget(ctx, harness.Budget{MaxCost: usd(dollars)})
}

// inRun returns the scope of a node in a new run.
func inRun(ctx context.Context, t *testing.T) *engine.Scope {
	t.Helper()
	scope, err := engine.Begin(ctx, engine.Node, "node", engine.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { scope.End(nil) })
	return scope
}

// flight is an attempt as an adapter holds it, with the request as it would be sent.
type flight struct {
	model.Attempt
	req model.Request
}

func begin(ctx context.Context, req model.Request) (flight, error) {
	if catalog.FromContext(ctx) == nil {
		ctx = catalog.NewContext(ctx, prices)
	}
	attempt, err := model.BeginAttempt(ctx, &req)
	return flight{attempt, req}, err
}

func mustBegin(ctx context.Context, t *testing.T, limit int) flight {
	t.Helper()
	f, err := begin(ctx, hi(limit))
	require.NoError(t, err)
	return f
}

func (f flight) bill(dollars string) error {
	return f.Settle(&model.Response{Usage: model.Usage{ModelCalls: 1, Cost: usd(dollars)}}, nil)
}

func (f flight) lose(id string) error {
	return f.Settle(&model.Response{Usage: model.Usage{ModelCalls: 1, UnpricedCalls: 1}, ID: id}, nil)
}

// waiter is a call that has been begun within a synctest bubble.
type waiter struct {
	flight
	err  error
	done atomic.Bool
}

func await(ctx context.Context, limit int) *waiter {
	w := new(waiter)
	go func() {
		w.flight, w.err = begin(ctx, hi(limit))
		w.done.Store(true)
	}()
	synctest.Wait()
	return w
}

func (w *waiter) waits() bool {
	synctest.Wait()
	return !w.done.Load()
}

// records is a catalog that can also look up what a call was billed.
type records struct {
	catalog.Catalog
	find func(ctx context.Context, id string) (model.Usage, error)
}

func (r records) Billed(ctx context.Context, id string) (model.Usage, error) { return r.find(ctx, id) }

func exhausted(t *testing.T, err error, limit harness.Limit) harness.BudgetError {
	t.Helper()
	var e *harness.BudgetError
	require.ErrorAs(t, err, &e)
	require.Equal(t, limit, e.Limit, "%v", err)
	return *e
}

// probe returns a tool, and how often it has run.
func probe(name string, options ...tool.Option) (tool.Tool, *atomic.Int64) {
	ran := new(atomic.Int64)
	return tool.New(name, "", func(context.Context, target) (int64, error) { return ran.Add(1), nil }, options...), ran
}

type target struct {
	Name string `json:"name,omitempty"`
}

var touchesTarget = tool.Touches(func(_ context.Context, in target) ([]string, error) { return []string{in.Name}, nil })

func use(ctx context.Context, t tool.Tool, resource string) error {
	_, err := harness.CallTool(ctx, t, tool.Call{Arguments: fmt.Sprintf(`{"name":%q}`, resource)})
	return err
}

func newAgent(t *testing.T, chat model.Chat, cfg agent.Config) *agent.Agent {
	t.Helper()
	a, err := agent.New(chat, cfg)
	require.NoError(t, err)
	return a
}

var work = agent.Task{Description: "Work."}

// eager calls the first tool that it is offered, once, and then answers.
func eager(req openroutertest.Request) openroutertest.Reply {
	if len(req.Tools) == 0 || len(req.ToolResults()) > 0 {
		return openroutertest.Say("Done.")
	}
	if name := req.Tools[0].Name; !strings.HasPrefix(name, "delegate_to_") {
		return openroutertest.Call(name, "{}")
	}
	return openroutertest.Call(req.Tools[0].Name, `{"task":"Help."}`)
}
