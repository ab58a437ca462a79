package durabletest_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/streamtest"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

func TestAResumedRunPaysForNoOperationTwice(t *testing.T) {
	store, srv := begin(t), openroutertest.Start(t)
	srv.Handle(func(openroutertest.Request) openroutertest.Reply { return openroutertest.Say(" a time") })
	client := srv.Client()

	var passes [][]any
	p := compile(t, store, chain(func(ctx context.Context, s state) (state, error) {
		var results []any
		keep := func(res any, err error) {
			require.NoError(t, err)
			results = append(results, res)
		}
		texts := model.EmbedRequest{Model: "openai/text-embedding-3-small", Texts: []string{"green tea", "black coffee"}}
		keep(client.Embedder().Do(ctx, texts))
		keep(client.Embedder().Do(ctx, texts))
		keep(client.Reranker().Do(ctx, model.RerankRequest{Model: "voyageai/rerank-2.5-lite", Query: "tea", Documents: []model.Document{{Text: "green tea"}}}))
		keep(streamtest.Result(model.Stream(ctx, client.Completer(), model.CompletionRequest{Prompt: "Once upon"})))
		keep(streamtest.Result(model.Stream(ctx, client.ImageMaker(), model.ImageRequest{Model: "bytedance-seed/seedream-4.5", Prompt: "A cup"})))
		keep(streamtest.Result(model.Stream(ctx, client.Speaker(), model.SpeechRequest{Model: "hexgrad/kokoro-82m", Text: "Tea is served."})))
		sound := openroutertest.Spoken("Thank you")
		keep(client.Transcriber().Do(ctx, model.TranscriptionRequest{
			Model: "openai/gpt-4o-mini-transcribe", Audio: model.Media{MIME: sound.MIME, Opener: model.NewOpener(sound.Open)}, Words: true, MaxCost: model.MustUSD("0.01"),
		}))
		passes = append(passes, results)
		return askAmount(0)(ctx, s)
	}))
	start(harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1")}), t, p, run.ErrPaused)
	billed := srv.Billed()
	require.Equal(t, 7, billed.ModelCalls)

	decide(t, store, openPauses(t, store, 1)[0], harness.Decision{Answer: []byte("1")})
	res := resume(t, p, nil)
	require.Equal(t, billed, srv.Billed())
	require.Equal(t, billed, res.Usage)
	require.Len(t, passes, 2)
	require.Equal(t, passes[0], passes[1])
}
