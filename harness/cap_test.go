package harness_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
)

// mostFor is all that a request allows to be billed: each byte of its body as a
// token, and the whole output limit, at a multiple of its max_price.
func mostFor(req openroutertest.Request, tier int64) model.USD {
	var route routing.Preferences
	if json.Unmarshal([]byte(req.Field("provider")), &route) != nil || !route.MaxPrice().Prompt.IsSet() || req.MaxTokens == 0 {
		return usd("1000")
	}
	ceiling := route.MaxPrice()
	return money.FromPico(tier * (money.Pico(ceiling.Prompt)*int64(len(req.Body)) + money.Pico(ceiling.Completion)*int64(req.MaxTokens)) / 1e6)
}

func TestThousandRunsUnderOneCap(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Handle(func(req openroutertest.Request) openroutertest.Reply {
		reply := eager(req)
		reply.PromptTokens, reply.CompletionTokens, reply.Cost = len(req.Body), req.MaxTokens, mostFor(req, 2)
		return reply
	})
	tiered := listing("openai/gpt-5-mini", "0.00000025", "0.000002")
	tiered.Pricing.Tiers = []catalog.Tier{{AbovePromptTokens: 50_000, Pricing: listing("", "0.0000005", "0.000004").Pricing}}
	cfg := srv.Config()
	cfg.Prices = catalog.Static(tiered)
	client, err := openrouter.New(cfg)
	require.NoError(t, err)
	defer client.Close()

	short := model.Options{MaxTokens: 500}
	helper := newAgent(t, client, agent.Config{Name: "helper", Options: short, Budget: harness.Budget{MaxCost: usd("0.01")}})
	lead := newAgent(t, client, agent.Config{Name: "lead", Options: short, Delegates: []*agent.Agent{helper}})
	ctx := capped(t.Context(), "11") // of the $14 or so that all would take
	results, errs := make([]agent.Result, 1000), make([]error, 1000)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() { results[i], errs[i] = lead.Run(ctx, work) })
	}
	wg.Wait()

	var sum, delegated model.Usage
	for i, res := range results {
		if sum, delegated = sum.Add(res.Usage), delegated.Add(res.Bill.ByAgent()["helper"]); errs[i] != nil {
			require.Contains(t, exhausted(t, errs[i], harness.LimitCost).Reason, "is left")
		}
	}
	billed := srv.Billed()
	t.Logf("the server billed %v, with %d calls of delegates", billed, delegated.ModelCalls)
	require.LessOrEqual(t, billed.Cost.Cmp(usd("11")), 0)
	require.Positive(t, billed.Cost.Cmp(usd("9.9")))
	require.Positive(t, delegated.ModelCalls)
	require.Equal(t, billed, sum)
	require.Equal(t, harness.Spending{Usage: billed, ToolCalls: harness.Spent(ctx).ToolCalls, Held: usd("0"), Reserved: usd("0")}, harness.Spent(ctx))
}

// purse is a budget beside the test's own count of what was billed within it.
type purse struct {
	ctx           context.Context
	outer         *purse
	limit         int64
	billed, calls atomic.Int64
}

func TestNestedBudgetsHoldWhateverHappens(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 0))
			var truth sync.Map
			root := catalog.NewContext(t.Context(), records{prices, func(_ context.Context, id string) (model.Usage, error) {
				time.Sleep(30 * time.Millisecond)
				if cost, ok := truth.Load(id); ok {
					return model.Usage{Cost: cost.(model.USD)}, nil
				}
				return model.Usage{}, model.ErrNotFound
			}})
			purses := []*purse{{limit: 2e11 + dice.Int64N(5e11)}}
			purses[0].ctx = harness.WithBudget(root, harness.Budget{MaxCost: money.FromPico(purses[0].limit)})
			for range 6 {
				p := &purse{outer: purses[dice.IntN(len(purses))], limit: dice.Int64N(3e11)}
				p.ctx = harness.WithBudget(p.outer.ctx, harness.Budget{MaxCost: money.FromPico(p.limit)})
				purses = append(purses, p)
			}
			var wg sync.WaitGroup
			for i := range uint64(40) {
				p, own := purses[dice.IntN(len(purses))], rand.New(rand.NewPCG(seed, i+1))
				wg.Go(func() {
					for range 4 {
						if err := p.gamble(own, &truth); err != nil {
							t.Errorf("seed %d: %v", seed, err)
						}
					}
				})
			}
			wg.Wait()
			for _, p := range purses {
				spent := harness.Spent(p.ctx)
				known, held := money.Pico(spent.Usage.Cost), money.Pico(spent.Held)
				require.LessOrEqual(t, known, p.billed.Load(), "seed %d", seed)
				require.LessOrEqual(t, p.billed.Load(), known+held, "seed %d", seed)
				require.LessOrEqual(t, known+held, p.limit, "seed %d", seed)
				require.EqualValues(t, p.calls.Load(), spent.Usage.ModelCalls, "seed %d", seed)
				require.Zero(t, spent.Reserved.Sign(), "seed %d", seed)
			}
		})
	}
}

// gamble makes a call that may be cancelled, fail, or keep its cost to itself.
func (p *purse) gamble(dice *rand.Rand, truth *sync.Map) error {
	ctx, cancel := context.WithTimeout(p.ctx, time.Duration(dice.IntN(500))*time.Millisecond)
	defer cancel()
	f, err := begin(ctx, hi(dice.IntN(4000)))
	if _, refused := errors.AsType[*harness.BudgetError](err); refused || errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	time.Sleep(time.Duration(dice.IntN(100)) * time.Millisecond)
	most := 1090e6 + int64(f.req.MaxTokens)*1e7
	cost := money.FromPico(min(dice.Int64N(2*most), most))
	for ; p != nil; p = p.outer {
		p.billed.Add(money.Pico(cost))
		p.calls.Add(1)
	}
	id := fmt.Sprint(dice.Uint64())
	switch dice.IntN(5) {
	case 0:
		truth.Store(id, cost)
		return f.lose(id)
	case 1:
		return f.lose(id)
	case 2:
		if err := f.Settle(&model.Response{Usage: model.Usage{ModelCalls: 1, Cost: cost}}, model.ErrUnavailable); !errors.Is(err, model.ErrUnavailable) {
			return fmt.Errorf("a failure became: %w", err)
		}
		return nil
	}
	return f.bill(cost.String())
}
