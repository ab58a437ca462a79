package openrouter_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/run"
)

func TestWhatAnOperationReserves(t *testing.T) {
	const (
		perToken  = `"pricing":{"prompt":"0.000001","completion":"0"}`
		zero      = `"pricing":{"prompt":"0","completion":"0"}`
		soundCost = `"pricing":{"prompt":"0.000001","completion":"0.00002"}`
		limited   = `,"context_length":1000,"top_provider":{"max_completion_tokens":2000}`
		dearer    = `{"data":{"endpoints":[{"tag":"beta","pricing":{"prompt":"0.000003","completion":"0"}}]}}`
	)
	by := func(unit string) string {
		return `{"endpoints":[{"provider_slug":"a","pricing":[{"billable":"output_image","unit":"` + unit + `","cost_usd":3e-5}]}]}`
	}
	embed := func(parts ...model.Part) anyCall {
		return embedding(func(r *model.EmbedRequest) { r.Texts, r.Inputs = nil, []model.Parts{parts} })
	}
	declared := model.MustUSD("0.07")
	for name, c := range map[string]struct {
		call            anyCall
		listing, offers string
		held, ceiling   string
		refusal         string
	}{
		"texts": {call: everyOperation["embeddings"], listing: perToken, held: "0.000554", ceiling: `{"prompt":"2","request":"0"}`},
		"the caller's ceiling": {listing: perToken, held: "0.00277", ceiling: `{"prompt":"10","request":"0"}`, call: embedding(func(r *model.EmbedRequest) {
			r.Routing = routing.New().WithMaxPrice(routing.Price{Prompt: model.MustUSD("10")})
		})},
		"a picture to embed": {
			call: embed(model.Image{Media: tinyPNG}), held: "0.008", ceiling: `{"prompt":"2","request":"0","image":"0.002"}`,
			listing: `"pricing":{"prompt":"0.000001","completion":"0","image":"0.001","image_token":"0.000003"}` + limited,
		},
		"media with no context length": {call: embed(model.Image{Media: tinyPNG}), listing: perToken, refusal: "context length"},
		"a file to embed":              {call: embed(model.File{Media: tinyPNG}), listing: perToken + limited, refusal: "no price for a file"},
		"the query with each document": {call: everyOperation["rerank"], listing: perToken, held: "0.000578", ceiling: `{"prompt":"2","request":"0"}`},
		"ranks billed by the search":   {call: everyOperation["rerank"], listing: zero, refusal: "no fixed price"},
		"the same, declared":           {call: ranking(func(r *model.RerankRequest) { r.MaxCost = declared }), listing: zero, held: "0.07"},
		"the dearest speaker":          {call: everyOperation["speech"], listing: perToken, offers: dearer, held: "0.000456"},
		"sound billed by the token":    {call: everyOperation["speech"], listing: soundCost + limited, offers: dearer, held: "0.040152"},
		"sound with no limit":          {call: everyOperation["speech"], listing: soundCost, offers: dearer, refusal: "lists no limit"},
		"a voice to imitate":           {call: speaking(func(r *model.SpeechRequest) { r.Sample = &toTranscribe.Audio }), listing: perToken, refusal: "Sample"},
		"the dearest variant":          {call: drawing(func(r *model.ImageRequest) { r.Count, r.MaxCost = 3, declared }), offers: twoOffers, held: "0.18"},
		"a reference":                  {call: drawing(func(r *model.ImageRequest) { r.References = []model.Media{tinyPNG} }), offers: twoOffers, held: "0.12"},
		"a picture by the token":       {call: everyOperation["image"], listing: perToken + limited, offers: by("token"), held: "0.061"},
		"by the token, declared":       {call: drawing(func(r *model.ImageRequest) { r.MaxCost = declared }), listing: zero + limited, offers: by("token"), held: "0.07"},
		"a picture by the megapixel":   {call: everyOperation["image"], offers: by("megapixel"), refusal: "by the megapixel"},
		"a picture with no price":      {call: everyOperation["image"], offers: `{"endpoints":[{"provider_slug":"a"}]}`, refusal: "lists no price"},
		"a transcript":                 {call: everyOperation["transcription"], listing: perToken, held: "0.001"},
		"a transcript, not declared":   {call: transcribing(func(r *model.TranscriptionRequest) { r.MaxCost = model.USD{} }), listing: perToken, refusal: "length of its sound"},
	} {
		t.Run(name, func(t *testing.T) {
			var rows []string
			for _, id := range []string{textEmbedder, ranker, painter, reader, scribe} {
				rows = append(rows, `{"architecture":{"output_modalities":["other"]},"id":"`+id+`",`+c.listing+`}`)
			}
			// A call that is lost leaves its reservation held.
			server := inTurn(respond(504, ""))
			client := once(t, offering(c.offers, responder(func(r *http.Request) (*http.Response, error) {
				if r.Method == http.MethodGet {
					return plain(`{"data":[` + strings.Join(rows, ",") + `]}`)(r)
				}
				return server.RoundTrip(r)
			})))
			ctx := harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1")})
			_, err := c.call(ctx, client)
			if c.refusal != "" {
				require.ErrorAs(t, err, new(*harness.BudgetError))
				require.ErrorContains(t, err, c.refusal)
				require.ErrorContains(t, err, "set MaxCost")
				require.Empty(t, server.requests)
				return
			}
			require.ErrorIs(t, err, model.ErrTimeout)
			require.Equal(t, c.held, harness.Spent(ctx).Held.String())
			if c.ceiling != "" {
				require.JSONEq(t, `{"max_price":`+c.ceiling+`}`, field(t, server.bodies[0], "provider"))
			}
		})
	}
}

func TestATokenCapSaysWhatToSet(t *testing.T) {
	ctx := harness.WithBudget(t.Context(), harness.Budget{MaxTokens: 1000})
	_, err := transcribing(func(r *model.TranscriptionRequest) { r.MaxTokens = 0 })(ctx, operating(t).Client())
	require.ErrorContains(t, err, "set MaxTokens")
}

// greedy bills a token for each byte and more for markup, at the ceiling that the request names.
func greedy(t *testing.T) *ort.Server {
	atCeiling := func(provider string, prompt, completion int) ort.Reply {
		var route routing.Preferences
		reply := ort.Reply{PromptTokens: prompt, CompletionTokens: completion}
		if json.Unmarshal([]byte(provider), &route) == nil {
			price := route.MaxPrice()
			reply.Cost = money.FromPico((money.Pico(price.Prompt)*int64(prompt) + money.Pico(price.Completion)*int64(completion)) / 1e6)
		}
		return reply
	}
	srv := ort.Start(t)
	srv.Handle(func(r ort.Request) ort.Reply {
		return atCeiling(r.Field("provider"), 1024+len(r.LastUserText()), r.MaxTokens)
	})
	srv.HandleOperations(func(op ort.Operation) ort.Result {
		switch op.Kind {
		case "image":
			return ort.Result{PromptTokens: 4096, CompletionTokens: 4096, Cost: model.MustUSD("0.04")}
		case "speech":
			return ort.Result{PromptTokens: 128 + len(op.Text)}
		case "transcription":
			return ort.Result{PromptTokens: 50, CompletionTokens: 50, Cost: toTranscribe.MaxCost}
		}
		return ort.Result{Reply: atCeiling(op.Field("provider"), len(strings.Join(op.Inputs, ""))+len(op.Inputs)*(128+len(op.Text)), 0)}
	})
	return srv
}

func TestACapHoldsOverConcurrentOperations(t *testing.T) {
	for name, call := range everyOperation {
		t.Run(name, func(t *testing.T) {
			one, err := call(harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1")}), greedy(t).Client())
			require.NoError(t, err)
			const fit = 20
			for _, budget := range []harness.Budget{{MaxCost: money.FromPico(fit * money.Pico(one.Cost))}, {MaxTokens: fit * max(one.TotalTokens, 300)}} {
				srv, ctx := greedy(t), harness.WithBudget(t.Context(), budget)
				var callers sync.WaitGroup
				for range 16 {
					callers.Go(func() {
						var err error
						for err == nil {
							_, err = call(ctx, srv.Client())
						}
						if _, stopped := errors.AsType[*harness.BudgetError](err); !stopped || strings.Contains(err.Error(), "bound") {
							t.Error(err)
						}
					})
				}
				callers.Wait()
				billed := srv.Billed()
				require.Equal(t, billed, harness.Spent(ctx).Usage)
				if budget.MaxCost.IsSet() {
					require.LessOrEqual(t, billed.Cost.Cmp(budget.MaxCost), 0)
					require.GreaterOrEqual(t, billed.ModelCalls, fit-1)
				} else {
					require.LessOrEqual(t, billed.TotalTokens, budget.MaxTokens)
					require.Positive(t, billed.ModelCalls)
				}
			}
		})
	}
}

func TestARunHearsOfEachOperation(t *testing.T) {
	for name, call := range everyOperation {
		srv := operating(t)
		g := mesh.NewGraph[int]()
		g.AddFunc("call", func(ctx context.Context, n int) (int, error) {
			_, err := call(ctx, srv.Client())
			return n, err
		})
		g.AddEdge(mesh.Start, "call")
		g.AddEdge("call", mesh.End)
		pipeline, err := g.Compile("p")
		require.NoError(t, err)
		var calls []run.Event
		for event, err := range pipeline.Stream(t.Context(), 0) {
			require.NoError(t, err)
			if event.Kind == run.ModelCalled {
				calls = append(calls, event)
			}
		}
		require.Len(t, calls, 1)
		require.Equal(t, strings.TrimSuffix(name, " stream"), calls[0].Exchange.Operation)
		require.Contains(t, calls[0].Exchange.Requested, calls[0].Name)
		require.Equal(t, "gen-1", calls[0].GenerationID)
		require.Equal(t, srv.Billed(), calls[0].Usage)
	}
}
