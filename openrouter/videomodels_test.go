package openrouter_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestAVideoReservesTheDearestPriceThatCanApply(t *testing.T) {
	const tiers = `"duration_seconds_with_audio":"0.12","duration_seconds_with_audio_4k":"0.3","duration_seconds_without_audio_720p":"0.08"`
	for _, c := range []struct {
		prices, want string
		req          model.VideoRequest
	}{
		{tiers, "2.4", model.VideoRequest{}},
		{tiers, "0.48", model.VideoRequest{Duration: 4 * time.Second, Resolution: "720p"}},
		{tiers, "1.2", model.VideoRequest{Duration: 4 * time.Second, Resolution: "1080p"}},
		{`"cents_per_video_output_second_720p":"14","cents_per_image_input":"1"`, "1.13", model.VideoRequest{FirstFrame: &still}},
		{`"duration_seconds":"0.1","video_tokens":"0.000007"`, "", model.VideoRequest{}},
		{`"generate":"0.50"`, "3", model.VideoRequest{MaxCost: model.MustUSD("3")}},
		{`"duration_seconds":"-1"`, "", model.VideoRequest{}},
		{``, "", model.VideoRequest{}},
		{tiers, "", model.VideoRequest{ProviderOptions: model.ProviderOptions{"google-vertex": {"sampleCount": 4}}}},
	} {
		server := inTurn(plain(`{"data":[{"id":"a/b","supported_durations":[4,8],"supported_resolutions":["720p","1080p","4K"],`+
			`"supported_frame_images":["first_frame"],"pricing_skus":{`+c.prices+`}}]}`), plain(`{"id":"job","status":"pending"}`))
		ctx := harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("10")})
		c.req.Model, c.req.Prompt = "a/b", "A sunset"
		if _, err := once(t, server).VideoMaker().Start(ctx, c.req); c.want == "" {
			require.ErrorContains(t, err, "set MaxCost", c.prices)
		} else {
			require.NoError(t, err)
			require.Equal(t, c.want, harness.Spent(ctx).Held.String(), c.prices)
		}
	}
}

func TestJobsValidateAgainstTheSpec(t *testing.T) {
	data, err := os.ReadFile(testenv.OpenRouter(t, "openapi.yaml"))
	require.NoError(t, err)
	text, _, _ := strings.Cut(string(data), "\npaths:")
	// One bound of the video request is written as in an older version of JSON Schema.
	text = strings.ReplaceAll(text, "exclusiveMinimum: true", "exclusiveMinimum: 0")
	var spec map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &spec))
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:spec", spec))
	check := func(name string, body []byte) {
		schema, err := compiler.Compile("urn:spec#/components/schemas/" + name)
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
		require.NoError(t, err)
		require.NoError(t, schema.Validate(value), string(body))
	}

	srv, transport := ort.Start(t), new(http.Transport)
	defer transport.CloseIdleConnections()
	cfg := srv.Config()
	cfg.Transport = responder(func(r *http.Request) (*http.Response, error) {
		resp, err := transport.RoundTrip(r)
		require.NoError(t, err)
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, resp.Body.Close())
		switch resp.Body = io.NopCloser(bytes.NewReader(body)); path.Base(r.URL.Path) {
		case "models":
			check("VideoModelsListResponse", body)
		case "generation": // for the cost of the job that failed
			check("GenerationResponse", body)
		default:
			check("VideoGenerationResponse", body)
		}
		return resp, err
	})
	videos := model.Await(newClient(t, cfg).VideoMaker(), eagerly)

	framed, guided := sunset, sunset
	framed.FirstFrame, framed.LastFrame = &still, &model.Media{URL: "https://example.com/last.png"}
	framed.AspectRatio, framed.Resolution, framed.Audio, framed.Seed = "16:9", "720p", new(false), new(0)
	framed.ProviderOptions = model.ProviderOptions{"google-vertex": {"negativePrompt": "rain"}}
	guided.Model, guided.Size = "bytedance/seedance-2.0", "1280x720"
	guided.References = model.Parts{model.Image{Media: still}, model.Audio{Media: still}, model.Video{Media: still}}
	srv.ScriptJobs(ort.Job{Polls: 1}, ort.Job{End: model.JobFailed, Reason: "No."})
	_, err = videos.Do(t.Context(), framed)
	require.NoError(t, err)
	_, err = videos.Do(t.Context(), guided)
	require.ErrorContains(t, err, "ended as failed: No.")
	for _, job := range srv.Jobs() {
		check("VideoGenerationRequest", job.Body)
	}
	require.Equal(t, "false 0", srv.Jobs()[0].Field("generate_audio")+" "+srv.Jobs()[0].Field("seed"))
	require.Contains(t, srv.Jobs()[0].Field("frame_images"), `"first_frame","image_url":{"url":"data:image/png;base64,cG5n"}`)

	_, err = srv.Client().ChatBatcher().Start(t.Context(), questions(1))
	require.NoError(t, err)
	check("ChatRequest", srv.Requests()[0].Body)
}
