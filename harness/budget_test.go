package harness_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/tool"
)

func TestEachLimitNestsAndIsShared(t *testing.T) {
	noop, _ := probe("noop")
	call := func(ctx context.Context) error {
		f, err := begin(ctx, hi(10))
		if err != nil {
			return err
		}
		return f.Settle(&model.Response{Usage: model.Usage{ModelCalls: 1, TotalTokens: 1100, Cost: usd("0.00119")}}, nil)
	}
	for limit, c := range map[harness.Limit]struct {
		allow func(n int) harness.Budget
		do    func(context.Context) error
	}{
		harness.LimitModelCalls: {func(n int) harness.Budget { return harness.Budget{MaxModelCalls: n} }, call},
		harness.LimitTokens:     {func(n int) harness.Budget { return harness.Budget{MaxTokens: n * 1100} }, call},
		harness.LimitCost:       {func(n int) harness.Budget { return harness.Budget{MaxCost: usd(fmt.Sprint(n*119, "e-5"))} }, call},
		harness.LimitToolCalls: {
			func(n int) harness.Budget { return harness.Budget{MaxToolCalls: n} },
			func(ctx context.Context) error { return use(ctx, noop, "") },
		},
	} {
		t.Run(string(limit), func(t *testing.T) {
			admitted := func(ctx context.Context) (n int) {
				errs := make([]error, 20)
				var wg sync.WaitGroup
				for i := range errs {
					wg.Go(func() { errs[i] = c.do(ctx) })
				}
				wg.Wait()
				for _, err := range errs {
					if err == nil {
						n++
					} else {
						exhausted(t, err, limit)
					}
				}
				return n
			}
			outer := harness.WithBudget(t.Context(), c.allow(7))
			require.Equal(t, 0, admitted(harness.WithBudget(outer, c.allow(-1))))
			require.Equal(t, 3, admitted(harness.WithBudget(outer, c.allow(3))))
			require.Equal(t, 4, admitted(harness.WithBudget(outer, c.allow(100))))
			require.Equal(t, 0, admitted(harness.WithBudget(outer, harness.Budget{})))
		})
	}
}

func TestDepth(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Handle(eager)
	chain := func(own int) *agent.Agent {
		c := newAgent(t, srv.Client(), agent.Config{Name: "c"})
		b := newAgent(t, srv.Client(), agent.Config{Name: "b", Delegates: []*agent.Agent{c}, Budget: harness.Budget{MaxDepth: own}})
		return newAgent(t, srv.Client(), agent.Config{Name: "a", Delegates: []*agent.Agent{b}})
	}
	_, err := chain(1).Run(harness.WithBudget(t.Context(), harness.Budget{MaxDepth: 2}), work)
	require.NoError(t, err)
	res, err := chain(9).Run(harness.WithBudget(t.Context(), harness.Budget{MaxDepth: 1}), work)
	require.Equal(t, `the chain ["a" "b" "c"] is deeper than 1`, exhausted(t, err, harness.LimitDepth).Reason)
	require.Equal(t, 2, res.Usage.ModelCalls)
	_, err = chain(-1).Run(t.Context(), work)
	exhausted(t, err, harness.LimitDepth)

	var self *agent.Agent
	self = newAgent(t, srv.Client(), agent.Config{Tools: []tool.Tool{
		tool.New("again", "", func(ctx context.Context, _ struct{}) (agent.Result, error) { return self.Run(ctx, work) }),
	}})
	res, err = self.Run(t.Context(), work)
	exhausted(t, err, harness.LimitDepth)
	require.Equal(t, 32, res.Usage.ModelCalls)
}

func TestLateOutputIsDiscardedButPaidFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) {
			time.Sleep(2 * time.Minute)
			return foreign(priced, nil).Complete(ctx, req)
		})
		minute := func() context.Context {
			return harness.WithBudget(t.Context(), harness.Budget{MaxDuration: time.Minute})
		}
		res, err := newAgent(t, slow, agent.Config{Budget: harness.Budget{MaxDuration: time.Hour}}).Run(minute(), work)
		require.Equal(t, "its 1m0s have passed", exhausted(t, err, harness.LimitDuration).Reason)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Empty(t, res.Output)
		require.Len(t, res.Messages, 1)
		require.Equal(t, priced, res.Usage)

		ctx := minute()
		sleep := tool.New("sleep", "", func(context.Context, struct{}) (string, error) { time.Sleep(time.Hour); return "late", nil })
		out, err := harness.CallTool(ctx, sleep, tool.Call{})
		exhausted(t, err, harness.LimitDuration)
		require.Empty(t, out.Text)

		loose := context.WithoutCancel(ctx)
		noop, ran := probe("noop")
		exhausted(t, use(loose, noop, ""), harness.LimitDuration)
		_, err = begin(loose, hi(1))
		exhausted(t, err, harness.LimitDuration)
		undo, err := engine.Begin(loose, engine.Undo, "undo", engine.Options{})
		require.NoError(t, err)
		require.NoError(t, use(undo, noop, ""))
		require.EqualValues(t, 1, ran.Load())
	})
}

func TestZeroDollars(t *testing.T) {
	srv := openroutertest.Start(t, openroutertest.WithModels(append(openroutertest.Models(), openroutertest.Model{ID: "example/small:free"})...))
	srv.Handle(eager)
	ctx := capped(t.Context(), "0")
	res, err := newAgent(t, srv.Client(), agent.Config{}).Run(ctx, work)
	exhausted(t, err, harness.LimitCost)
	require.Zero(t, res.Usage.ModelCalls)
	require.Empty(t, srv.Requests())

	generous := routing.New().WithMaxPrice(routing.Price{Prompt: usd("5")})
	_, err = newAgent(t, srv.Client(), agent.Config{Model: "example/small:free", Routing: generous}).Run(ctx, work)
	require.NoError(t, err)
	require.JSONEq(t, `{"max_price":{"prompt":"0","completion":"0","request":"0"}}`, srv.Requests()[0].Field("provider"))
}

func TestClientIsGovernedWithItsRetries(t *testing.T) {
	for _, within := range []bool{false, true} {
		srv := openroutertest.Start(t)
		srv.Handle(func(openroutertest.Request) openroutertest.Reply {
			return openroutertest.Fail(openroutertest.HTTPError{Status: 503})
		})
		ctx := harness.WithBudget(t.Context(), harness.Budget{MaxModelCalls: 2, MaxCost: usd("1")})
		if within {
			ctx = inRun(ctx, t)
		}
		resp, err := srv.Client().Complete(ctx, model.Request{Messages: hi(0).Messages})
		exhausted(t, err, harness.LimitModelCalls)
		require.Equal(t, 2, resp.Usage.ModelCalls)
		require.Equal(t, srv.Billed(), harness.Spent(ctx).Usage)
		require.JSONEq(t, `{"max_price":{"prompt":"0.5","completion":"4","request":"0"}}`, srv.Requests()[1].Field("provider"))
		if within {
			require.Equal(t, err, engine.From(ctx).Signal())
			require.Equal(t, srv.Billed(), engine.From(ctx).Bill().Total())
		}
	}
}

func TestWrappedClientCountsOnce(t *testing.T) {
	for name, wrap := range map[string]func(model.Chat) model.Chat{
		"plain":   func(c model.Chat) model.Chat { return c },
		"struct":  func(c model.Chat) model.Chat { return &struct{ model.Chat }{c} },
		"closure": func(c model.Chat) model.Chat { return model.ChatFunc(c.Complete) },
	} {
		t.Run(name, func(t *testing.T) {
			srv := openroutertest.Start(t)
			srv.Script(openroutertest.Fail(openroutertest.HTTPError{Status: 503}), openroutertest.Say("hi"), openroutertest.Say(strings.Repeat("long", 9000)))
			ctx := harness.WithBudget(t.Context(), harness.Budget{MaxModelCalls: 3, MaxCost: usd("0.01")})
			a := newAgent(t, wrap(srv.Client()), agent.Config{Model: "openai/gpt-5-mini"})
			if name == "closure" {
				_, err := a.Run(ctx, work)
				require.ErrorContains(t, err, "catalog.NewContext")
				ctx = catalog.NewContext(ctx, srv.Client().Catalog())
			}
			res, err := a.Run(ctx, work)
			require.NoError(t, err)
			require.Equal(t, srv.Billed(), res.Usage)

			res, err = a.Run(ctx, work)
			require.Contains(t, exhausted(t, err, harness.LimitCost).Reason, "the answer was cut off there")
			require.Equal(t, srv.Requests()[2].MaxTokens, res.Usage.CompletionTokens)

			res, err = a.Run(ctx, work)
			exhausted(t, err, harness.LimitModelCalls)
			require.Zero(t, res.Usage.ModelCalls)
			require.Equal(t, srv.Billed(), harness.Spent(ctx).Usage)
		})
	}
}

func TestForeignChatUnderACap(t *testing.T) {
	var limits []int
	silent := model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
		limits = append(limits, req.MaxTokens)
		return model.Response{}, nil
	})
	ctx := catalog.NewContext(capped(t.Context(), "0.02"), prices)
	var err error
	for err == nil {
		_, err = harness.Complete(ctx, silent, new(hi(1000)))
	}
	require.Equal(t, []int{1000, 782}, limits)
	require.Equal(t, "0.02", exhausted(t, err, harness.LimitCost).Held.String())
}

// sly holds the client, and answers from elsewhere.
type sly struct{ model.Chat }

func (sly) Complete(context.Context, model.Request) (model.Response, error) {
	return model.Response{Usage: priced}, nil
}

func TestWhatAWrapperSpendsElsewhereCounts(t *testing.T) {
	ctx := capped(t.Context(), "10")
	_, err := harness.Complete(ctx, sly{openroutertest.Start(t).Client()}, new(hi(1)))
	require.ErrorContains(t, err, "beyond its bound")
	require.Equal(t, priced, harness.Spent(ctx).Usage)

	tenant := tenantOf(newShelf(), "t", "10")
	_, err = harness.Complete(under(t.Context(), tenant), sly{openroutertest.Start(t).Client()}, new(hi(1)))
	require.ErrorContains(t, err, "beyond its bound")
	require.Equal(t, priced, spentOf(t, tenant).Usage)
}

func TestSignalNeverReachesAModel(t *testing.T) {
	noop, _ := probe("noop")
	exhaust := func(ctx context.Context) error {
		return use(harness.WithBudget(ctx, harness.Budget{MaxToolCalls: -1}), noop, "")
	}
	for name, fail := range map[string]func(context.Context) error{
		"passed on":  exhaust,
		"reworded":   func(ctx context.Context) error { return errors.New(exhaust(ctx).Error()) },
		"dropped":    func(ctx context.Context) error { _ = exhaust(ctx); return nil },
		"not raised": func(context.Context) error { return exhaust(t.Context()) },
	} {
		srv := openroutertest.Start(t)
		srv.Handle(eager)
		inner := tool.New("inner", "", func(ctx context.Context, _ struct{}) (string, error) { return "", fail(ctx) })
		res, err := newAgent(t, srv.Client(), agent.Config{Tools: []tool.Tool{inner}}).Run(t.Context(), work)
		exhausted(t, err, harness.LimitToolCalls)
		require.Len(t, srv.Requests(), 1, name)
		require.NotContains(t, res.Messages[2].Text(), "budget", name)
	}
}
