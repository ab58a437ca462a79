package middleware_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func Example() {
	first, second := openroutertest.NewServer(), openroutertest.NewServer()
	defer first.Close()
	defer second.Close()
	first.Handle(func(openroutertest.Request) openroutertest.Reply {
		return openroutertest.Fail(openroutertest.HTTPError{Status: 503})
	})
	second.Script(openroutertest.Reply{Text: "Hello.", Cost: model.MustUSD("0.001")})
	client, backup := first.Client(), second.Client()

	breaker := middleware.Breaker(middleware.BreakerConfig{Failures: 3})
	limit := middleware.RateLimit(rate.NewLimiter(10, 20))

	chat, err := middleware.Chat(client,
		middleware.Observe("chat", func(_ context.Context, o middleware.Observation) { fmt.Println(o.Status, o.Usage.Cost) }),
		middleware.FailoverChat(backup, middleware.FailoverConfig{Model: "openai/gpt-5-mini"}),
		breaker, limit,
	)
	if err != nil {
		panic(err)
	}
	embedder, err := middleware.Operation(client.Embedder(), breaker, limit, middleware.OneVectorEach())
	if err != nil {
		panic(err)
	}

	ctx := harness.WithBudget(context.Background(), harness.Budget{MaxCost: model.MustUSD("0.50")})
	resp, err := chat.Complete(ctx, model.Request{Messages: []model.Message{model.User("Hi.")}})
	fmt.Println(resp.Message.Text(), resp.Usage.ModelCalls, err)
	res, err := embedder.Do(ctx, model.EmbedRequest{Model: "openai/text-embedding-3-small", Texts: []string{"a", "b"}})
	fmt.Println(len(res.Vectors), err)
	// Output:
	// started 0
	// succeeded 0.001
	// Hello. 4 <nil>
	// 2 <nil>
}

func ExampleBestOf() {
	srv := openroutertest.NewServer()
	defer srv.Close()
	srv.Script(openroutertest.Say("Rather long."), openroutertest.Say("Short."), openroutertest.Say("Longer still."))
	client := srv.Client()

	shortest := middleware.BestOf(3, 2, func(_ context.Context, _ model.Request, candidates []model.Response) (best int, _ error) {
		for i, c := range candidates {
			if len(c.Message.Text()) < len(candidates[best].Message.Text()) {
				best = i
			}
		}
		return best, nil
	})
	chat, err := middleware.Chat(client, shortest)
	if err != nil {
		panic(err)
	}
	resp, err := chat.Complete(context.Background(), model.Request{Messages: []model.Message{model.User("Be brief.")}})
	fmt.Println(resp.Message.Text(), resp.Usage.ModelCalls, err)
	// Output: Short. 3 <nil>
}

func ExampleFunc() {
	lookUp := func(_ context.Context, word string) (int, error) { return len(word), nil }

	timeout := middleware.Around(func(ctx context.Context, next func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		return next(ctx)
	})
	trim := middleware.Plain(func(ctx context.Context, word string, next model.Func[string, int]) (int, error) {
		return next(ctx, strings.TrimSpace(word))
	})
	find, err := middleware.Func(lookUp, timeout, trim)
	if err != nil {
		panic(err)
	}
	fmt.Println(find(context.Background(), " word "))
	// Output: 4 <nil>
}

func ExampleMetered() {
	other := embedder([]float32{1, 0}) // of another make

	metered, err := middleware.Metered(other, "embeddings", func(_ context.Context, req model.EmbedRequest) (model.Bound, error) {
		return model.Bound{Cost: model.MustUSD("0.02"), Tokens: 8192 * len(req.Texts)}, nil
	})
	if err != nil {
		panic(err)
	}
	ctx := harness.WithBudget(context.Background(), harness.Budget{MaxCost: model.MustUSD("0.035")})
	for err == nil {
		_, err = metered.Do(ctx, model.EmbedRequest{Texts: []string{"a"}})
	}
	fmt.Println(harness.Spent(ctx).Usage)
	// Output: $0.02 for 2 calls and 6 tokens
}
