package openrouter_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/streamtest"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
)

const (
	textEmbedder = "openai/text-embedding-3-small"
	anyEmbedder  = "example/embed-anything"
	ranker       = "voyageai/rerank-2.5-lite"
	painter      = "bytedance-seed/seedream-4.5"
	reader       = "hexgrad/kokoro-82m"
	scribe       = "openai/gpt-4o-mini-transcribe"
)

var (
	tinyPNG = model.Media{MIME: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")}

	toEmbed      = model.EmbedRequest{Model: textEmbedder, Texts: []string{"green tea", "black coffee"}}
	toRank       = model.RerankRequest{Model: ranker, Query: "coffee", Documents: []model.Document{{Text: "green tea"}, {Text: "black coffee"}}}
	toComplete   = model.CompletionRequest{Model: "example/small", Prompt: "Once upon"}
	toDraw       = model.ImageRequest{Model: painter, Prompt: "A lighthouse"}
	toSpeak      = model.SpeechRequest{Model: reader, Text: "Good morning to you all."}
	toTranscribe = model.TranscriptionRequest{Model: scribe, Audio: ort.Spoken("Good morning"), MaxCost: model.MustUSD("0.001"), MaxTokens: 100}
)

func altered[Req any](req Req, change func(*Req)) Req {
	change(&req)
	return req
}

// anyCall is an operation with its request, whatever their types.
type anyCall func(context.Context, *openrouter.Client) (model.Usage, error)

func calling[Req, Res any](op func(*openrouter.Client) model.Operation[Req, Res], req Req) anyCall {
	return func(ctx context.Context, c *openrouter.Client) (model.Usage, error) {
		res, err := op(c).Do(ctx, req)
		return *any(&res).(model.Billed).Spent(), err
	}
}

func streamingCall[Req, Res any](op func(*openrouter.Client) model.Operation[Req, Res], req Req) anyCall {
	return func(ctx context.Context, c *openrouter.Client) (model.Usage, error) {
		res, err := streamtest.Result(op(c).(model.Streaming[Req, Res]).Stream(ctx, req))
		return *any(&res).(model.Billed).Spent(), err
	}
}

func embedding(change func(*model.EmbedRequest)) anyCall {
	return calling((*openrouter.Client).Embedder, altered(toEmbed, change))
}

func ranking(change func(*model.RerankRequest)) anyCall {
	return calling((*openrouter.Client).Reranker, altered(toRank, change))
}

func completing(change func(*model.CompletionRequest)) anyCall {
	return calling((*openrouter.Client).Completer, altered(toComplete, change))
}

func drawing(change func(*model.ImageRequest)) anyCall {
	return calling((*openrouter.Client).ImageMaker, altered(toDraw, change))
}

func speaking(change func(*model.SpeechRequest)) anyCall {
	return calling((*openrouter.Client).Speaker, altered(toSpeak, change))
}

func transcribing(change func(*model.TranscriptionRequest)) anyCall {
	return calling((*openrouter.Client).Transcriber, altered(toTranscribe, change))
}

// everyOperation is keyed by the name that traces give each, and a space for a stream.
var everyOperation = map[string]anyCall{
	"embeddings":             calling((*openrouter.Client).Embedder, toEmbed),
	"rerank":                 calling((*openrouter.Client).Reranker, toRank),
	"text_completion":        calling((*openrouter.Client).Completer, toComplete),
	"text_completion stream": streamingCall((*openrouter.Client).Completer, toComplete),
	"image":                  calling((*openrouter.Client).ImageMaker, toDraw),
	"image stream":           streamingCall((*openrouter.Client).ImageMaker, toDraw),
	"speech":                 calling((*openrouter.Client).Speaker, toSpeak),
	"speech stream":          streamingCall((*openrouter.Client).Speaker, toSpeak),
	"transcription":          calling((*openrouter.Client).Transcriber, toTranscribe),
}

// operating starts a stand-in whose first answer, to whatever kind of call, is as first says.
func operating(t *testing.T, first ...ort.Reply) *ort.Server {
	srv := ort.Start(t, ort.WithGenerationLag(2))
	srv.Handle(func(ort.Request) ort.Reply { return ort.Say(" a time there was a lighthouse.") })
	for _, reply := range first {
		srv.ScriptOperations(ort.Result{Reply: reply})
		reply.Text = " a time"
		srv.Script(reply)
	}
	return srv
}

func piecesOf[Res any](t *testing.T, stream iter.Seq2[model.Piece[Res], error]) (early []model.Piece[Res], res Res) {
	t.Helper()
	for piece, err := range stream {
		require.NoError(t, err)
		early = append(early, piece)
	}
	for i, piece := range early {
		require.Equal(t, i == len(early)-1, piece.Result != nil, "only the last piece has the result")
	}
	return early[:len(early)-1], *early[len(early)-1].Result
}

func TestOperationsReportWhatWasBilled(t *testing.T) {
	for name, call := range everyOperation {
		t.Run(name, func(t *testing.T) {
			srv := operating(t, ort.Fail(ort.HTTPError{Status: 503}))
			usage, err := call(t.Context(), srv.Client())
			require.NoError(t, err)
			require.Equal(t, srv.Billed(), usage)
			require.Equal(t, 2, usage.ModelCalls)
			require.Positive(t, usage.Cost.Sign())
		})
	}
}

func TestAFaultOfAnOperationIsTypedAndNeverUndercounted(t *testing.T) {
	for fault, kinds := range map[ort.Fault][]model.ErrorKind{
		ort.HTTPError{Status: 402}:   {model.ErrPayment},
		ort.ErrorInBody{Status: 429}: {model.ErrRateLimited},
		ort.NullChoices{}:            {model.ErrUnavailable},
		ort.Cut{}:                    {model.ErrTruncated, model.ErrBadResponse},
		ort.Drop{}:                   {model.ErrTruncated},
		ort.Raw{ContentType: "text/html", Body: "<html>"}: {model.ErrBadResponse},
		ort.Raw{Body: "null"}:                             {model.ErrUnavailable},
	} {
		for name, call := range everyOperation {
			if _, null := fault.(ort.NullChoices); null && name == "text_completion stream" {
				continue // its text has been sent by then
			}
			srv := operating(t, ort.Fail(fault))
			cfg := srv.Config()
			cfg.Retry = noRetry
			usage, err := call(t.Context(), newClient(t, cfg))
			require.Error(t, err, "%s after %#v", name, fault)
			require.Contains(t, kinds, typed(t, err).Kind, "%s after %#v: %v", name, fault, err)
			require.Equal(t, 1, usage.ModelCalls)
			if !usage.Cost.Equal(srv.Billed().Cost) {
				require.Equal(t, 1, usage.UnpricedCalls, "%s after %#v", name, fault)
				record, err := srv.Client().Generation(t.Context(), typed(t, err).GenerationID)
				require.NoError(t, err)
				require.Equal(t, srv.Billed().Cost, record.Usage.Cost)
			}
		}
	}
}

func TestABadOperationIsRefusedBeforeItIsSent(t *testing.T) {
	link := model.Media{URL: "https://example.com/a.wav"}
	unreadable := model.Media{MIME: "audio/wav", Opener: model.NewOpener(func(context.Context) (io.ReadCloser, error) {
		return nil, errors.New("the disk is gone")
	})}
	inputs := func(parts ...model.Part) anyCall {
		return embedding(func(r *model.EmbedRequest) { r.Texts, r.Inputs = nil, []model.Parts{parts} })
	}
	for want, call := range map[string]anyCall{
		"no model":                        embedding(func(r *model.EmbedRequest) { r.Model = "" }),
		"either Texts or Inputs":          embedding(func(r *model.EmbedRequest) { r.Texts = nil }),
		"text at index 1 is empty":        embedding(func(r *model.EmbedRequest) { r.Texts = []string{"a", ""} }),
		"negative Dimensions":             embedding(func(r *model.EmbedRequest) { r.Dimensions = -1 }),
		"no provider is left":             embedding(func(r *model.EmbedRequest) { r.Routing = routing.New().Only() }),
		"input at index 0: it is empty":   inputs(model.Text{}),
		"ToolCall cannot be embedded":     inputs(model.ToolCall{}),
		"index 0: the service takes this": inputs(model.Audio{Media: link}),
		"needs a Query":                   ranking(func(r *model.RerankRequest) { r.Query = "" }),
		"Top, is negative":                ranking(func(r *model.RerankRequest) { r.Top = -1 }),
		"document at index 0 is empty":    ranking(func(r *model.RerankRequest) { r.Documents = make([]model.Document, 1) }),
		"Prompt is empty":                 completing(func(r *model.CompletionRequest) { r.Prompt = "" }),
		"ServerTools is only for a chat":  completing(func(r *model.CompletionRequest) { r.ServerTools = []model.ServerTool{{}} }),
		`"prompt" in Extra`:               completing(func(r *model.CompletionRequest) { r.Extra = map[string]any{"prompt": 1} }),
		`"max_tokens" in Extra`:           completing(func(r *model.CompletionRequest) { r.Extra = map[string]any{"max_tokens": 1} }),
		"takes no Mask":                   drawing(func(r *model.ImageRequest) { r.Mask = &tinyPNG }),
		"Count is 11":                     drawing(func(r *model.ImageRequest) { r.Count = 11 }),
		"Compression needs the Format":    drawing(func(r *model.ImageRequest) { r.Compression = new(50) }),
		"reference at index 0":            drawing(func(r *model.ImageRequest) { r.References = make([]model.Media, 1) }),
		"aspect_ratio 21:9 (only 1:1, ":   drawing(func(r *model.ImageRequest) { r.AspectRatio = "21:9" }),
		"resolution 4K (only 1K, 2K)":     drawing(func(r *model.ImageRequest) { r.Size = "4K" }),
		"n 5 (only 1, 2, 3, 4)":           drawing(func(r *model.ImageRequest) { r.Count = 5 }),
		"cannot honour quality":           drawing(func(r *model.ImageRequest) { r.Quality = "high" }),
		`takes no option "steps"`: drawing(func(r *model.ImageRequest) {
			r.ProviderOptions = model.ProviderOptions{"alpha": {"steps": 1}, "beta": {"steps": 1}}
		}),
		"images by zdr":                drawing(func(r *model.ImageRequest) { r.Routing = routing.New().RequireZeroDataRetention() }),
		`the Format is "wav"`:          speaking(func(r *model.SpeechRequest) { r.Format = "wav" }),
		"Speed is NaN":                 speaking(func(r *model.SpeechRequest) { r.Speed = math.NaN() }),
		"but no Sample":                speaking(func(r *model.SpeechRequest) { r.SampleText = "Hi" }),
		"speech by sort":               speaking(func(r *model.SpeechRequest) { r.Routing = routing.New().PreferLowLatency() }),
		"the Audio: the service takes": transcribing(func(r *model.TranscriptionRequest) { r.Audio = link }),
		"the disk is gone":             transcribing(func(r *model.TranscriptionRequest) { r.Audio = unreadable }),
	} {
		srv := operating(t)
		usage, err := call(t.Context(), srv.Client())
		require.ErrorContains(t, err, want)
		require.Contains(t, []model.ErrorKind{model.ErrInvalidRequest, model.ErrUnsupported}, typed(t, err).Kind, want)
		require.Zero(t, usage, want)
		require.Zero(t, srv.Billed().ModelCalls, want)
	}
}

func TestARestrictionOfTheClientIsSentOrRefused(t *testing.T) {
	none := routing.New()
	for key, restriction := range map[string]routing.Preferences{
		"only": none.Only("beta"), "ignore": none.Ignore("alpha"), "allow_fallbacks": none.AllowFallbacks(false),
		"data_collection": none.DenyDataCollection(), "zdr": none.RequireZeroDataRetention(),
		"enforce_distillable_text": none.RequireDistillable(), "quantizations": none.WithQuantizations("fp8"),
		"max_price": none.WithMaxPrice(routing.Price{Prompt: model.MustUSD("100")}),
	} {
		for name, call := range everyOperation {
			srv := operating(t)
			cfg := srv.Config()
			cfg.Routing = restriction
			_, err := call(t.Context(), newClient(t, cfg))

			kind, _, _ := strings.Cut(name, " ")
			switch takenByImages := key == "only" || key == "ignore" || key == "allow_fallbacks"; {
			case kind == "speech" || kind == "transcription" || kind == "image" && !takenByImages:
				require.ErrorIs(t, err, model.ErrUnsupported, "%s by %s", name, key)
				require.ErrorContains(t, err, key)
				require.Empty(t, srv.Operations())
			case kind == "text_completion":
				require.Contains(t, srv.Requests()[0].Field("provider"), key)
			default:
				require.Contains(t, srv.Operations()[0].Field("provider"), key)
			}
		}
	}
}

func TestWhatTheClientOnlyPrefersStopsNoOperation(t *testing.T) {
	srv := operating(t)
	cfg := srv.Config()
	cfg.Routing = routing.New().PreferLowLatency().WithOrder("beta").AllowDataCollection().PreferLatencyBelow(routing.Percentiles{P50: 1})
	client := newClient(t, cfg)
	for name, call := range everyOperation {
		_, err := call(t.Context(), client)
		require.NoError(t, err, name)
	}
}

func TestOperationsSayWhatAModelCanDo(t *testing.T) {
	c := operating(t).Client()
	check := func(op any, req interface{ Needs() model.Needs }) error {
		_, isChat := op.(model.Chat)
		require.False(t, isChat)
		return model.Preflight(t.Context(), op.(model.Capable), req)
	}
	require.NoError(t, errors.Join(
		check(c.Embedder(), toEmbed), check(c.Reranker(), toRank), check(c.Completer(), model.CompletionRequest{Prompt: "Hi"}),
		check(c.ImageMaker(), altered(toDraw, func(r *model.ImageRequest) { r.References, r.Quality = []model.Media{tinyPNG}, "auto" })),
		check(c.Speaker(), altered(toSpeak, func(r *model.SpeechRequest) { r.Voice = "any" })), check(c.Transcriber(), toTranscribe),
	))
	for want, err := range map[string]error{
		"read image":        check(c.Embedder(), model.EmbedRequest{Model: textEmbedder, Inputs: []model.Parts{{model.Image{Media: tinyPNG}}}}),
		"make rerank":       check(c.Reranker(), altered(toRank, func(r *model.RerankRequest) { r.Model = textEmbedder })),
		"make embeddings":   check(c.Reranker(), altered(toEmbed, func(r *model.EmbedRequest) { r.Model = textEmbedder })),
		"honour mask":       check(c.ImageMaker(), altered(toDraw, func(r *model.ImageRequest) { r.Mask = &tinyPNG })),
		"take audio as url": check(c.Transcriber(), model.TranscriptionRequest{Model: scribe, Audio: model.Media{URL: "https://example.com"}}),
	} {
		require.ErrorIs(t, err, model.ErrUnsupported)
		require.ErrorContains(t, err, want)
	}

	listing := `{"data":[{"id":"a/b","architecture":{"output_modalities":["speech"]},"supported_voices":["ann","bob"]}]}`
	require.ErrorContains(t, check(once(t, plain(listing)).Speaker(), model.SpeechRequest{Model: "a/b", Voice: "cy"}), "voice cy (only ann, bob)")
}

func FuzzOperationAnswers(f *testing.F) {
	f.Add(`{"data":[{"index":1,"embedding":"AACAPw=="},{"index":0,"embedding":[2]}],"usage":{"cost":1}}`, false)
	f.Add(`{"results":[{"index":0,"relevance_score":1},{"index":1,"relevance_score":2}]}`, false)
	f.Add(`{"text":"a","words":[{"start":1e300}],"usage":{"seconds":-1},"data":[{"b64_json":"AA=="}]}`, false)
	f.Add(events(`{"type":"image_generation.partial_image","b64_json":"AA=="}`, `{"choices":[{"text":"a"}],"type":"error"}`)+done, true)
	f.Fuzz(func(t *testing.T, answer string, stream bool) {
		server := plain(answer)
		if stream {
			server = streamed(answer)
		}
		client := once(t, server)
		for name, call := range everyOperation {
			usage, err := call(t.Context(), client)
			require.Equal(t, 1, usage.ModelCalls, name)
			require.True(t, usage.Cost.IsSet() || usage.UnpricedCalls == 1, name)
			if err != nil {
				require.NotEmpty(t, typed(t, err).Kind, name)
			}
		}
	})
}
