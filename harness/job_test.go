package harness_test

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

// The bound of sunset is $0.2.
var sunset = model.VideoRequest{Model: "google/veo-3.1-lite", Prompt: "A sunset", Duration: 4 * time.Second}

func studio(t *testing.T, limits harness.Budget) harness.NamedBudget {
	store, err := sqlstore.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"), sqlstore.WithoutSync())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return harness.NamedBudget{Store: store, Name: "studio", Budget: limits}
}

// underEitherBudget gives a test the limits as a local budget, and then as a named one.
func underEitherBudget(t *testing.T, limits harness.Budget, test func(context.Context, *testing.T, *ort.Server, func() harness.Spending)) {
	t.Run("local", func(t *testing.T) {
		ctx := harness.WithBudget(t.Context(), limits)
		test(ctx, t, ort.Start(t), func() harness.Spending { return harness.Spent(ctx) })
	})
	t.Run("named", func(t *testing.T) {
		named := studio(t, limits)
		test(harness.WithNamedBudget(t.Context(), named), t, ort.Start(t), func() harness.Spending {
			spent, err := named.Spent(t.Context())
			require.NoError(t, err)
			return spent
		})
	})
}

func TestAJobsCostLandsOnceWhoeverPolls(t *testing.T) {
	underEitherBudget(t, harness.Budget{MaxCost: model.MustUSD("1")}, func(ctx context.Context, t *testing.T, srv *ort.Server, spent func() harness.Spending) {
		want := model.Usage{ModelCalls: 1, Cost: model.MustUSD("0.15")}
		srv.ScriptJobs(ort.Job{Cost: want.Cost})
		var events []string
		scope, err := engine.Begin(ctx, engine.Group, "", engine.Options{Host: run.NewHost(run.Hooks{Observe: func(_ context.Context, e run.Event) {
			events = append(events, string(e.Kind)+" "+e.Usage.Cost.String())
		}})})
		require.NoError(t, err)
		defer scope.End(nil)
		videos := srv.Client().VideoMaker()
		job, err := videos.Start(scope, sunset)
		require.NoError(t, err)
		require.Equal(t, "0.2", spent().Held.String())

		stranger := harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("0")})
		for _, from := range []context.Context{stranger, scope, ctx} {
			var polls sync.WaitGroup
			for range 4 {
				polls.Go(func() {
					_, err := videos.Poll(from, job.Ticket)
					assert.NoError(t, err)
					assert.Equal(t, want, scope.Bill().Total())
				})
			}
			polls.Wait()
			require.Equal(t, want, spent().Usage)
			require.Equal(t, "0", spent().Held.String())
		}
		require.Zero(t, harness.Spent(stranger).Usage)
		require.Equal(t, []string{"model_called 0", "cost_settled 0.15"}, events)
	})
}

func TestABudgetThatIsShortPollsItsJobs(t *testing.T) {
	underEitherBudget(t, harness.Budget{MaxCost: model.MustUSD("0.3")}, func(ctx context.Context, t *testing.T, srv *ort.Server, spent func() harness.Spending) {
		srv.ScriptJobs(ort.Job{End: model.JobFailed}, ort.Job{Held: true})
		for _, fits := range []bool{true, true, false} {
			_, err := srv.Client().VideoMaker().Start(ctx, sunset)
			require.Equal(t, fits, err == nil, err)
		}
		require.Len(t, srv.Jobs(), 2)
		require.Equal(t, "0.2", spent().Held.String())
	})
}

func TestAJobBilledBeyondItsBoundStopsTheBudget(t *testing.T) {
	srv, ctx := ort.Start(t), harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("10")})
	srv.ScriptJobs(ort.Job{Cost: model.MustUSD("3")})
	_, err := srv.Client().VideoMaker().Start(ctx, sunset)
	require.NoError(t, err)
	require.Equal(t, "3", harness.Reconcile(ctx).Usage.Cost.String())
	_, err = srv.Client().VideoMaker().Start(ctx, sunset)
	require.ErrorContains(t, err, "beyond its bound")
}

func TestABatchIsTheSumOfItsRequests(t *testing.T) {
	limits := harness.Budget{MaxCost: model.MustUSD("0.1"), MaxModelCalls: 5}
	underEitherBudget(t, limits, func(ctx context.Context, t *testing.T, srv *ort.Server, spent func() harness.Spending) {
		srv.Handle(func(ort.Request) ort.Reply { return ort.Say("Hello") })
		chats, one := srv.Client().ChatBatcher(), []model.Request{{Messages: []model.Message{model.User("Hi")}}}
		_, err := chats.Start(ctx, slices.Repeat(one, 6))
		require.ErrorContains(t, err, "5 are left, and the batch has 6")
		_, err = chats.Start(ctx, slices.Repeat(one, 4))
		require.ErrorContains(t, err, "budget for cost", "each may write 8192 tokens at $4 a million")

		job, err := chats.Start(ctx, slices.Repeat(one, 2))
		require.NoError(t, err)
		require.Equal(t, 1, spent().Held.Cmp(model.MustUSD("0.065536")))
		require.Equal(t, 8192, srv.Requests()[1].MaxTokens)
		require.Empty(t, srv.Requests()[1].Field("provider"), "a batch takes no ceiling")
		require.Zero(t, one[0].MaxTokens)

		_, err = chats.Poll(ctx, job.Ticket)
		require.NoError(t, err)
		require.Equal(t, srv.Billed(), spent().Usage)
		require.Equal(t, "0", spent().Held.String())

		// What the provider bills under its own key is never told.
		srv.ScriptJobs(ort.Job{BYOK: true})
		job, err = srv.Client().ChatBatcher().Start(ctx, one)
		require.NoError(t, err)
		held := spent().Held
		for range 2 {
			_, err = chats.Poll(ctx, job.Ticket)
			require.NoError(t, err)
		}
		require.Equal(t, held, spent().Held)
		require.Equal(t, []int{1, srv.Billed().TotalTokens}, []int{spent().Usage.UnpricedCalls, spent().Usage.TotalTokens})
	})
}

// A batch takes no ceiling, and so may go to a provider that asks far more than the list price.
func TestABatchIsBoundedByTheDearestOffer(t *testing.T) {
	cheap, dear := model.MustUSD("1"), model.MustUSD("100")
	srv := ort.Start(t, ort.WithModels(
		ort.Model{ID: "a/chat", PromptPrice: cheap, CompletionPrice: cheap},
		ort.Model{ID: "a/chat:batch", PromptPrice: cheap, CompletionPrice: dear},
		ort.Model{ID: "a/embed", PromptPrice: cheap, Outputs: []model.Modality{"embeddings"}},
		ort.Model{ID: "a/embed:batch", PromptPrice: dear, Outputs: []model.Modality{"embeddings"}},
	))
	ctx := harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("0.1")})
	_, err := srv.Client().ChatBatcher().Start(ctx, []model.Request{{Model: "a/chat", Messages: []model.Message{model.User("Hi")}, MaxTokens: 1001}})
	require.ErrorContains(t, err, "budget for cost")
	require.NotContains(t, err.Error(), "cannot be bounded")
	_, err = srv.Client().EmbedBatcher().Start(ctx, []model.EmbedRequest{{Model: "a/embed", Texts: []string{strings.Repeat("a", 1001)}}})
	require.ErrorContains(t, err, "budget for cost")
	require.NotContains(t, err.Error(), "cannot be bounded")
	require.Empty(t, srv.Jobs())
}

func TestABatchOfEmbeddingsIsBounded(t *testing.T) {
	srv, ctx := ort.Start(t), harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1"), MaxTokens: 1000})
	one := []model.EmbedRequest{{Model: "openai/text-embedding-3-small", Texts: []string{"a"}}}
	_, err := srv.Client().EmbedBatcher().Start(ctx, slices.Repeat(one, 10))
	require.ErrorContains(t, err, "budget for tokens")
	batch, err := model.Await(srv.Client().EmbedBatcher(), model.Polling{}).Do(ctx, slices.Repeat(one, 2))
	require.NoError(t, err)
	require.NoError(t, batch.Err())
	require.Equal(t, batch.Usage, harness.Spent(ctx).Usage)
	require.Equal(t, srv.Billed(), batch.Usage)
}

func TestAPolicyGovernsEachRequestOfABatch(t *testing.T) {
	srv, ctx := ort.Start(t), harness.WithPolicy(t.Context(), harness.Policy{Tools: []string{"other"}})
	_, err := srv.Client().ChatBatcher().Start(ctx, []model.Request{{Model: "openai/gpt-5-mini:online", Messages: []model.Message{model.User("Hi")}}})
	require.ErrorAs(t, err, new(*harness.DeniedError))
	require.Empty(t, srv.Jobs())
}
