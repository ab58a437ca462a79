package middleware_test

import (
	"context"
	"fmt"
	"iter"
	"path/filepath"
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
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

const modelID = "openai/gpt-5-mini"

func capped(ctx context.Context, dollars string) context.Context {
	return harness.WithBudget(ctx, harness.Budget{MaxCost: usd(dollars)})
}

// service is a stand-in with a client that does not retry by itself.
type service struct {
	*openroutertest.Server
	client *openrouter.Client
}

func start(t *testing.T) service {
	srv := openroutertest.Start(t)
	cfg := srv.Config()
	cfg.Retry.MaxAttempts = 1
	client := must(openrouter.New(cfg))
	t.Cleanup(func() { _ = client.Close() })
	return service{srv, client}
}

// foreign calls the client with a context that knows no gate, and so is of another make.
type foreign struct{ client func() *openrouter.Client }

func (s service) foreign() model.Chat { return foreign{func() *openrouter.Client { return s.client }} }

func (f foreign) Complete(_ context.Context, req model.Request) (model.Response, error) {
	return f.client().Complete(context.Background(), req)
}

func (f foreign) Stream(_ context.Context, req model.Request) iter.Seq2[model.Delta, error] {
	return f.client().Stream(context.Background(), req)
}

var makes = map[string]func(service) model.Chat{
	"client":  func(s service) model.Chat { return s.client },
	"foreign": service.foreign,
	"struct":  func(s service) model.Chat { return struct{ model.Chat }{s.client} },
	"closure": func(s service) model.Chat { return model.ChatFunc(s.client.Complete) },
}

// callers return the answer with the usage that they were told.
var callers = map[string]func(context.Context, model.Chat) (string, model.Usage, error){
	"node": func(ctx context.Context, chat model.Chat) (string, model.Usage, error) {
		resp, err := chat.Complete(ctx, model.Request{Model: modelID, Messages: hello.Messages})
		return resp.Message.Text(), resp.Usage, err
	},
	"streaming node": func(ctx context.Context, chat model.Chat) (string, model.Usage, error) {
		req := model.Request{Model: modelID, Messages: hello.Messages}
		resp, err := model.Response{}, error(nil)
		if streamer, ok := chat.(model.Streamer); ok {
			resp, err = model.Collect(streamer.Stream(ctx, req))
		} else {
			resp, err = chat.Complete(ctx, req)
		}
		return resp.Message.Text(), resp.Usage, err
	},
	"agent": func(ctx context.Context, chat model.Chat) (string, model.Usage, error) {
		res, err := must(agent.New(chat, agent.Config{Model: modelID})).Run(ctx, agent.Task{Description: "hello"})
		return res.Output, res.Usage, err
	},
	"agent with a named type": func(ctx context.Context, chat model.Chat) (string, model.Usage, error) {
		res, err := must(agent.New(struct{ model.Chat }{chat}, agent.Config{Model: modelID})).Run(ctx, agent.Task{Description: "hello"})
		return res.Output, res.Usage, err
	},
	"streaming agent": func(ctx context.Context, chat model.Chat) (_ string, usage model.Usage, err error) {
		var text strings.Builder
		for e, failed := range must(agent.New(chat, agent.Config{Model: modelID})).Stream(ctx, agent.Task{Description: "hello"}) {
			if usage, err = e.Usage, failed; e.Kind == run.TextDelta {
				text.WriteString(e.Text)
			}
		}
		return text.String(), usage, err
	},
}

var billedFailure = openroutertest.Reply{Cost: usd("0.001"), Fault: openroutertest.ErrorInBody{Status: 502}}

// twice is a user's layer that says nothing of its first call.
var twice = middleware.Plain(func(ctx context.Context, req model.Request, next chatFunc) (model.Response, error) {
	_, _ = next(ctx, req)
	return next(ctx, req)
})

func TestEachAttemptIsReservedAndCountedOnce(t *testing.T) {
	ok, retry := openroutertest.Say("Hello there."), middleware.Retry(quickly)
	type replies = []openroutertest.Reply
	over := func(backup model.Chat) middleware.Layer {
		return middleware.FailoverChat(backup, middleware.FailoverConfig{})
	}
	for stack, c := range map[string]struct {
		replies replies
		layers  func(service) []middleware.Layer
	}{
		"bare":  {replies{ok}, func(service) []middleware.Layer { return nil }},
		"retry": {replies{billedFailure, billedFailure, ok}, func(service) []middleware.Layer { return []middleware.Layer{retry} }},
		"twice": {replies{ok, ok}, func(service) []middleware.Layer { return []middleware.Layer{twice} }},
		"to the client": {replies{billedFailure, ok}, func(s service) []middleware.Layer {
			return []middleware.Layer{over(s.client)}
		}},
		"to another make": {replies{billedFailure, billedFailure, billedFailure, billedFailure, ok}, func(s service) []middleware.Layer {
			return []middleware.Layer{over(must(middleware.Chat(s.foreign(), retry))), retry}
		}},
		"best of": {replies{billedFailure, ok, ok, ok}, func(s service) []middleware.Layer {
			return []middleware.Layer{middleware.BestOf(3, 3, longest), over(s.foreign())}
		}},
	} {
		for kind, client := range makes {
			for caller, call := range callers {
				t.Run(fmt.Sprint(stack, "/", kind, "/", caller), func(t *testing.T) {
					s := start(t)
					ctx, script := catalog.NewContext(capped(t.Context(), "1"), s.client.Catalog()), make(chan openroutertest.Reply, len(c.replies))
					for _, reply := range c.replies {
						script <- reply
					}
					close(script)
					s.Handle(func(req openroutertest.Request) openroutertest.Reply {
						if harness.Spent(ctx).Reserved.Sign() == 0 || req.MaxTokens == 0 {
							t.Error("an attempt was sent without a reservation")
						}
						return <-script
					})
					text, usage, err := call(ctx, must(middleware.Chat(client(s), c.layers(s)...)))
					require.NoError(t, err)
					require.Equal(t, ok.Text, text)
					require.Len(t, s.Requests(), len(c.replies))
					require.Equal(t, s.Billed(), usage)
					spent := harness.Spent(ctx)
					require.Equal(t, s.Billed(), spent.Usage)
					require.Zero(t, spent.Reserved.Sign()+spent.Held.Sign())
				})
			}
		}
	}
}

func TestACapHoldsThroughAStack(t *testing.T) {
	for kind, client := range makes {
		for caller, call := range callers {
			t.Run(kind+"/"+caller, func(t *testing.T) {
				s := start(t)
				s.Handle(func(req openroutertest.Request) openroutertest.Reply {
					return openroutertest.Reply{Cost: usd(fmt.Sprintf("%de-6", 4*req.MaxTokens)), Fault: billedFailure.Fault} // all that its ceiling allows
				})
				ctx := catalog.NewContext(capped(t.Context(), "0.2"), s.client.Catalog())
				chat := must(middleware.Chat(client(s), middleware.BestOf(4, 4, longest),
					middleware.FailoverChat(s.foreign(), middleware.FailoverConfig{When: always}), middleware.Retry(quickly)))
				_, usage, err := call(ctx, chat)
				require.ErrorAs(t, err, new(*harness.BudgetError))
				require.Equal(t, s.Billed(), usage)
				require.Equal(t, s.Billed(), harness.Spent(ctx).Usage)
				require.LessOrEqual(t, usage.Cost.Cmp(usd("0.2")), 0)
				require.Positive(t, usage.Cost.Cmp(usd("0.19")))
			})
		}
	}
}

func TestTheClientKeepsItsDefaultModelAndPricesUnderACap(t *testing.T) {
	s := start(t)
	s.Script(billedFailure, openroutertest.Say("hi"))
	res, err := must(agent.New(must(middleware.Chat(s.client, middleware.Retry(quickly))), agent.Config{})).
		Run(capped(t.Context(), "1"), agent.Task{Description: "hello"})
	require.NoError(t, err)
	require.Equal(t, s.Billed(), res.Usage)
}

func cache() middleware.Layer {
	var answers sync.Map
	return middleware.Plain(func(ctx context.Context, req model.Request, next chatFunc) (model.Response, error) {
		question := req.Messages[len(req.Messages)-1].Text()
		if known, ok := answers.Load(question); ok {
			return known.(model.Response), nil
		}
		resp, err := next(ctx, req)
		if err == nil {
			answers.Store(question, resp)
		}
		return resp, err
	})
}

func TestWhatIsAnsweredOrRefusedByALayerCostsNothing(t *testing.T) {
	refuse := middleware.Around(func(context.Context, func(context.Context) error) error { return errBoom })
	for kind, client := range makes {
		for caller, call := range callers {
			t.Run(kind+"/"+caller, func(t *testing.T) {
				s := start(t)
				s.Script(openroutertest.Say("hi"))
				var observed model.Usage
				chat := must(middleware.Chat(client(s), middleware.Observe("", func(_ context.Context, o middleware.Observation) { observed = o.Usage }), cache()))
				_, _, err := call(t.Context(), chat)
				require.NoError(t, err)

				ctx := capped(t.Context(), "0")
				text, usage, err := call(ctx, chat)
				require.NoError(t, err)
				require.Equal(t, "hi", text)
				require.Zero(t, usage.Add(observed))

				_, usage, err = call(ctx, must(middleware.Chat(client(s), refuse)))
				require.ErrorIs(t, err, errBoom)
				require.Zero(t, usage.Add(harness.Spent(ctx).Usage))
			})
		}
	}
}

func TestALoopThatCallsAgainDoesNotWaitForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := harness.WithBudget(t.Context(), harness.Budget{MaxTokens: 10_000})
		chat := must(middleware.Chat(scripted(say("a")), middleware.Retry(quickly)))
		ctx, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		for _, err := range stream(ctx, chat) {
			require.NoError(t, err)
			_, err = chat.Complete(ctx, hello)
			require.ErrorAs(t, err, new(*harness.BudgetError))
			break
		}
		require.Zero(t, harness.Spent(ctx).Reserved.Sign())
		require.Equal(t, 1, harness.Spent(ctx).Usage.UnpricedCalls)
	})
}

func twoCents(context.Context, model.EmbedRequest) (model.Bound, error) {
	return model.Bound{Cost: usd("0.02")}, nil
}

func TestAnOperationOfAnotherMakeUnderACap(t *testing.T) {
	req := model.EmbedRequest{Model: "mine", Texts: []string{"a"}}
	ctx := capped(t.Context(), "0.045")
	res, err := must(middleware.Operation(embedder())).Do(ctx, req)
	require.ErrorContains(t, err, "states no bound")
	require.Zero(t, res.Usage)

	scope := must(engine.Begin(ctx, engine.Node, "node", engine.Options{}))
	defer scope.End(nil)
	metered := must(middleware.Metered(embedder(), "embeddings", twoCents))
	res, err = must(middleware.Operation(metered, middleware.Retry(middleware.RetryConfig{When: always, MaxAttempts: 9, InitialDelay: 1}), middleware.OneVectorEach())).Do(scope, req)
	require.ErrorAs(t, err, new(*harness.BudgetError))
	require.Equal(t, cents(3), res.Usage)
	require.Equal(t, run.Bill{{Model: "mine", Usage: cents(3)}}, scope.Bill())
	require.Equal(t, cents(3), harness.Spent(ctx).Usage)
}

func TestTheClientsOperationsCountOnce(t *testing.T) {
	s := start(t)
	req := model.EmbedRequest{Model: "openai/text-embedding-3-small", Texts: []string{"a"}}
	ctx, own := capped(t.Context(), "1"), s.client.Embedder()
	hidden := must(middleware.Metered(model.Func[model.EmbedRequest, model.Embeddings](own.Do), "embeddings", twoCents))
	best := middleware.BestOf(2, 2, func(context.Context, model.EmbedRequest, []model.Embeddings) (int, error) { return 0, nil })
	var total model.Usage
	for _, op := range []model.Embedder{own, struct{ model.Embedder }{own}, hidden} {
		total = total.Add(must(must(middleware.Operation(op, best, middleware.OneVectorEach())).Do(ctx, req)).Usage)
	}
	fan := must(middleware.Operation(model.FanOut(own, 2), middleware.OneOutcomeEach()))
	total = total.Add(must(fan.Do(ctx, []model.EmbedRequest{req, req})).Usage)
	require.Equal(t, 8, total.ModelCalls)
	require.Equal(t, s.Billed(), total)

	unknown := model.EmbedRequest{Model: req.Model, Texts: req.Texts, Dimensions: -1}
	over := middleware.Failover(must(middleware.Metered(embedder([]float32{1}), "embeddings", twoCents)), middleware.FailoverConfig{When: always})
	require.Equal(t, cent, must(must(middleware.Operation(own, over)).Do(ctx, unknown)).Usage)
	require.Equal(t, total.Add(cent), harness.Spent(ctx).Usage)
}

func TestANamedBudgetCountsEachAttemptOnce(t *testing.T) {
	store := must(sqlstore.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"), sqlstore.WithoutSync()))
	defer store.Close()
	for kind, client := range makes {
		for _, hidden := range []bool{false, true} {
			t.Run(fmt.Sprint(kind, "/", hidden), func(t *testing.T) {
				s := start(t)
				s.Script(billedFailure, openroutertest.Say("a"), openroutertest.Say("a"), openroutertest.Say("a"))
				tenant := harness.NamedBudget{Store: store, Name: t.Name(), Period: harness.Forever, MaxCost: usd("1")}
				chat := must(middleware.Chat(client(s), middleware.BestOf(3, 3, longest), middleware.FailoverChat(s.foreign(), middleware.FailoverConfig{})))
				if hidden {
					chat = model.ChatFunc(chat.Complete)
				}
				_, usage, err := callers["agent"](catalog.NewContext(harness.WithNamedBudget(t.Context(), tenant), s.client.Catalog()), chat)
				require.NoError(t, err)
				require.Equal(t, s.Billed(), usage)
				spent := must(tenant.Spent(t.Context()))
				require.Equal(t, s.Billed(), spent.Usage)
				require.Zero(t, spent.Reserved.Sign()+spent.Held.Sign())
			})
		}
	}
}
