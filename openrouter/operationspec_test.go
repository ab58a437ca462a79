package openrouter_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
)

// operationReading is what a recording expects of an operation.
type operationReading struct {
	Model, Text, Cost   string
	Vectors, Dimensions int
	FirstValues         []json.Number `json:"first_values"`
	Results             []struct {
		Index int
		Score json.Number `json:"relevance_score"`
	}
	Images []struct {
		MIME  string `json:"media_type"`
		Bytes int
	}
	AudioBytes       int `json:"audio_bytes"`
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}

func recordedOperation(t *testing.T, name string) (client *openrouter.Client, server *script, request string, want operationReading) {
	data, err := os.ReadFile(testenv.OpenRouter(t, "recordings/"+name+".json"))
	require.NoError(t, err)
	var recording struct {
		Exchanges []struct {
			Request  struct{ Body json.RawMessage }
			Response struct {
				Headers  map[string]string
				Body     string
				Encoding string `json:"body_encoding"`
			}
			Expect operationReading
		}
	}
	require.NoError(t, json.Unmarshal(data, &recording))
	require.Len(t, recording.Exchanges, 1)
	x := recording.Exchanges[0]
	body := []byte(x.Response.Body)
	if x.Response.Encoding == "base64" {
		body, err = base64.StdEncoding.DecodeString(x.Response.Body)
		require.NoError(t, err)
	}
	server = inTurn(respond(200, string(body), "Content-Type", x.Response.Headers["content-type"], "X-Generation-Id", x.Response.Headers["x-generation-id"]), respond(403, ""))
	const offer = `{"endpoints":[{"provider_slug":"google-vertex","supported_parameters":{"input_references":{"type":"range","min":0,"max":14}}}]}`
	return once(t, offering(offer, server)), server, string(x.Request.Body), x.Expect
}

func (want operationReading) billedAs(t *testing.T, r model.Receipt) {
	require.Equal(t, want.Cost, r.Usage.Cost.String())
	require.Equal(t, model.Usage{
		ModelCalls: 1, PromptTokens: want.PromptTokens, CompletionTokens: want.CompletionTokens,
		TotalTokens: max(want.TotalTokens, want.PromptTokens+want.CompletionTokens), Cost: r.Usage.Cost,
	}, r.Usage)
	require.Contains(t, r.ID, "gen-")
	if want.Model != "" {
		require.Equal(t, want.Model, r.Model)
	}
}

func TestOperationRecordingsReadAsExpected(t *testing.T) {
	number := func(n json.Number) float64 {
		f, err := n.Float64()
		require.NoError(t, err)
		return f
	}
	t.Run("embeddings", func(t *testing.T) {
		client, server, request, want := recordedOperation(t, "embeddings-batch")
		res, err := client.Embedder().Do(t.Context(), model.EmbedRequest{Model: textEmbedder, Texts: []string{"Ruby", "Python", "JavaScript"}, Dimensions: 768})
		require.NoError(t, err)
		require.JSONEq(t, request, strings.Replace(server.bodies[0], `,"encoding_format":"base64"`, "", 1))
		require.Len(t, res.Vectors, want.Vectors)
		for i, vector := range res.Vectors {
			require.Len(t, vector, want.Dimensions)
			require.InDelta(t, number(want.FirstValues[i]), vector[0], 0)
		}
		want.billedAs(t, res.Receipt)
	})
	t.Run("rerank", func(t *testing.T) {
		client, server, request, want := recordedOperation(t, "rerank")
		res, err := client.Reranker().Do(t.Context(), model.RerankRequest{Model: ranker, Query: "what is ruby", Documents: []model.Document{
			{Text: "Paris is the capital of France"}, {Text: "Ruby is a programming language created by Matz"},
		}})
		require.NoError(t, err)
		require.JSONEq(t, request, server.bodies[0])
		require.Len(t, res.Ranks, len(want.Results))
		for i, rank := range want.Results {
			require.Equal(t, model.Rank{Index: rank.Index, Score: number(rank.Score)}, res.Ranks[i])
		}
		want.billedAs(t, res.Receipt)
	})
	t.Run("image", func(t *testing.T) {
		client, server, request, want := recordedOperation(t, "images-edit")
		_, encoded, _ := strings.Cut(request, ";base64,")
		logo, err := base64.StdEncoding.DecodeString(encoded[:strings.IndexByte(encoded, '"')])
		require.NoError(t, err)
		res, err := client.ImageMaker().Do(t.Context(), model.ImageRequest{
			Model: "google/gemini-3.1-flash-lite-image", Prompt: "turn the logo to green", References: []model.Media{{MIME: "image/png", Data: logo}},
		})
		require.NoError(t, err)
		require.JSONEq(t, request, server.bodies[0])
		require.Len(t, res.Images, len(want.Images))
		require.Equal(t, want.Images[0].MIME, res.Images[0].MIME)
		require.Len(t, res.Images[0].Data, want.Images[0].Bytes)
		want.billedAs(t, res.Receipt)
	})
	t.Run("speech", func(t *testing.T) {
		client, server, request, want := recordedOperation(t, "speech-mp3")
		res, err := client.Speaker().Do(t.Context(), model.SpeechRequest{
			Model: reader, Text: "Ruby is a programming language designed for developer happiness.", Voice: "af_bella",
		})
		require.NoError(t, err)
		require.JSONEq(t, request, server.bodies[0])
		require.Equal(t, "audio/mpeg", res.Audio.MIME)
		require.Len(t, res.Audio.Data, want.AudioBytes)
		require.Contains(t, res.ID, "gen-tts-")
		require.Equal(t, res.ID, server.requests[1].URL.Query().Get("id"))
		require.Equal(t, unpriced, res.Usage, "the recording has no look-up")
	})
	t.Run("transcription", func(t *testing.T) {
		client, _, _, want := recordedOperation(t, "transcription-multipart")
		res, err := client.Transcriber().Do(t.Context(), toTranscribe)
		require.NoError(t, err)
		require.Equal(t, want.Text, res.Text)
		want.billedAs(t, res.Receipt)
	})
}

func TestOperationsAndTheirStandInKeepToTheSpec(t *testing.T) {
	data, err := os.ReadFile(testenv.OpenRouter(t, "openapi.yaml"))
	require.NoError(t, err)
	var spec map[string]any
	require.NoError(t, yaml.Unmarshal(data, &spec))
	// The service would ignore a key that it does not know, so the schemas are closed here.
	closeAt := func(keys ...string) {
		node := spec
		for _, key := range keys {
			node = node[key].(map[string]any)
		}
		node["additionalProperties"] = false
	}
	for _, name := range []string{"ImageGenerationRequest", "ImageGenerationProviderPreferences", "SpeechRequest", "STTRequest"} {
		closeAt("components", "schemas", name)
	}
	for _, path := range []string{"/embeddings", "/rerank"} {
		closeAt("paths", path, "post", "requestBody", "content", "application/json", "schema")
	}
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:spec", spec))
	checked := map[string]bool{}
	check := func(pointer, body string) {
		schema, err := compiler.Compile("urn:spec#" + pointer)
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
		require.NoError(t, err)
		require.NoError(t, schema.Validate(value), "%.500s", body)
		checked[pointer] = true
	}

	const asJSON = "/content/application~1json/schema"
	srv, loopback := ort.Start(t), &http.Transport{DisableKeepAlives: true}
	cfg := srv.Config()
	cfg.Transport = responder(func(r *http.Request) (*http.Response, error) {
		resp, err := loopback.RoundTrip(r)
		require.NoError(t, err)
		answer, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		resp.Body = io.NopCloser(bytes.NewReader(answer))
		path := strings.TrimPrefix(r.URL.Path, "/api/v1")
		at := "/paths/" + strings.ReplaceAll(path, "/", "~1") + "/post"
		if strings.HasPrefix(path, "/images/models/") {
			check("/components/schemas/ImageModelEndpointsResponse", string(answer))
		}
		if r.Method == http.MethodGet {
			return resp, nil
		}
		all := srv.Operations()
		check(at+"/requestBody"+asJSON, string(all[len(all)-1].Body))
		switch resp.Header.Get("Content-Type") {
		case "application/json":
			check(at+"/responses/200"+asJSON, string(answer))
		case eventStream:
			for line := range strings.Lines(string(answer)) {
				if strings.HasPrefix(line, "data: {") {
					check("/components/schemas/ImageStreamingResponse", `{"data":`+line[len("data: "):]+`}`)
				}
			}
		}
		return resp, nil
	})
	client := newClient(t, cfg)

	private, options := routing.New().DenyDataCollection().PreferLowCost(), model.ProviderOptions{"openai": {"style": "calm"}}
	link, sound, enough := model.Media{URL: "https://example.com/a.png"}, ort.Spoken("Hi"), model.MustUSD("0.1")
	calls := []anyCall{
		embedding(func(r *model.EmbedRequest) {
			*r = model.EmbedRequest{Model: anyEmbedder, Dimensions: 8, InputType: "search_query", User: "u", Routing: private, MaxCost: enough, Inputs: []model.Parts{{
				model.Text{Text: "a"}, model.Image{Media: link}, model.Image{Media: tinyPNG}, model.Audio{Media: sound},
				model.Video{MIME: "video/mp4", Data: []byte("v")}, model.File{MIME: "application/pdf", Data: []byte("f")},
			}}}
		}),
		ranking(func(r *model.RerankRequest) {
			r.Top, r.Routing, r.Documents = 1, private, []model.Document{{Text: "a"}, {Image: &tinyPNG}, {Text: "b", Image: &link}}
		}),
		drawing(func(r *model.ImageRequest) {
			r.Count, r.AspectRatio, r.Resolution, r.Size, r.Quality, r.Format, r.Background, r.Seed = 2, "16:9", "2K", "2048x1152", "auto", "jpeg", "auto", new(0)
			r.References, r.ProviderOptions, r.MaxCost = []model.Media{tinyPNG, link}, options, enough
			r.Routing = routing.New().Only("alpha").Ignore("beta").WithOrder("alpha").PreferLowCost().AllowFallbacks(false)
		}),
		speaking(func(r *model.SpeechRequest) {
			r.Voice, r.Sample, r.SampleText, r.Format, r.Speed, r.ProviderOptions, r.MaxCost = "ann", &sound, "Hi", "pcm", 1.5, options, enough
		}),
		transcribing(func(r *model.TranscriptionRequest) {
			r.Language, r.Temperature, r.Segments, r.Words, r.ProviderOptions = "en", new(0.0), true, true, options
		}),
	}
	for name, call := range everyOperation {
		if !strings.HasPrefix(name, "text_completion") { // which the spec lacks
			calls = append(calls, call)
		}
	}
	for _, call := range calls {
		_, err := call(harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1")}), client)
		require.NoError(t, err)
	}
	require.Len(t, checked, 11)
}
