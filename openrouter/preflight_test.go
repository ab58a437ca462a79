package openrouter_test

import (
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestMediaThatAModelCannotTakeIsRefusedUnsent(t *testing.T) {
	srv, picture := openroutertest.Start(t), model.Image{Media: media("image/png")}
	for want, req := range map[string]model.Request{
		`"openai/gpt-5-mini" cannot read video`: lookAt(model.Video{Media: media("video/mp4")}),
		"cannot take audio as url":              {Model: "example/omni", Messages: lookAt(model.Audio{URL: "https://example.com/x"}).Messages},
		"cannot make image, nor make audio":     {Messages: hi.Messages, Options: model.Options{Image: &model.ImageOutput{}, Audio: &model.AudioOutput{}}},
		`"example/small:floor" cannot read image`: {
			Messages: []model.Message{model.ToolMessage(model.ToolResult{Media: []model.Part{picture}})},
			Options:  model.Options{Fallbacks: []string{"not/listed", "example/small:floor"}},
		},
	} {
		resp, err := model.Collect(srv.Client().Stream(t.Context(), req))
		require.ErrorIs(t, err, model.ErrUnsupported)
		require.ErrorContains(t, err, want)
		require.Zero(t, resp.Usage)
	}
	require.Empty(t, srv.Requests())

	srv.Script(openroutertest.Say("Read."))
	req := lookAt(model.File{Media: media("application/pdf")})
	req.Model, req.TopK = "example/small", new(1)
	_, err := srv.Client().Complete(t.Context(), req)
	require.NoError(t, err, "any model takes files, and sampling is not checked by default")
}

func TestAHardRequirementThatAModelLacksIsRefusedUnsent(t *testing.T) {
	const models = `{"data":[{"id":"a/b","supported_parameters":["tools"]}]}`
	tools := []model.ToolSpec{{Name: "t"}}
	for lacks, req := range map[string]model.Request{
		"tool_choice":        {Tools: tools, ToolChoice: model.ToolChoice{Mode: model.ToolsNone}},
		"response_format":    {Format: &model.Format{}},
		"structured_outputs": {Format: &model.Format{Schema: []byte(`{}`)}},
		"reasoning":          {Reasoning: model.ReasoningOptions{Effort: "low"}},
		"stop":               {Stop: []string{"."}},
		"logit_bias":         {LogitBias: map[int]float64{1: -100}},
	} {
		server := inTurn(plain(models))
		client := newClient(t, openrouter.Config{Transport: server})
		req.Model, req.Messages, req.Temperature = "a/b", hi.Messages, new(1.0)
		_, err := client.Complete(t.Context(), req)
		require.EqualError(t, err, `not supported: the model "a/b" cannot honour `+lacks)
		_, err = client.Completer().Do(t.Context(), model.CompletionRequest{Model: "a/b", Prompt: "Once", Stop: []string{"."}})
		require.ErrorIs(t, err, model.ErrUnsupported)
		require.Len(t, server.requests, 1, "only the catalog")
	}
}

func TestPreflightAllChecksSettingsAndNeedsTheCatalog(t *testing.T) {
	srv := openroutertest.Start(t)
	cfg := srv.Config()
	cfg.Preflight = openrouter.PreflightAll
	client := newClient(t, cfg)
	_, err := client.Complete(t.Context(), model.Request{
		Model: "example/no-tools", Messages: hi.Messages, Tools: []model.ToolSpec{{Name: "t"}}, TopK: new(1), Seed: new(1),
	})
	require.EqualError(t, err, `not supported: the model "example/no-tools" cannot honour tools, nor honour top_k`)
	_, err = client.Complete(t.Context(), model.Request{Model: "not/listed", Messages: hi.Messages})
	require.ErrorIs(t, err, catalog.ErrNotFound)
	require.Empty(t, srv.Requests())
}

func TestMediaIsSentWhenTheCatalogDoesNotTell(t *testing.T) {
	for name, models := range map[string]responder{
		"absent":     respond(404, ""),
		"names only": plain(`{"data":[{"id":"a/b"}]}`),
		"not listed": plain(`{"data":[{"id":"c/d"}]}`),
		"hangs":      func(r *http.Request) (*http.Response, error) { <-r.Context().Done(); return nil, r.Context().Err() },
	} {
		synctest.Test(t, func(t *testing.T) {
			fetches, began := 0, time.Now()
			client := newClient(t, openrouter.Config{Transport: responder(func(r *http.Request) (*http.Response, error) {
				if r.Method == http.MethodPost {
					return plain(hello)(r)
				}
				fetches++
				return models(r)
			})})
			_, err := client.Complete(t.Context(), hi)
			require.NoError(t, err)
			require.Zero(t, fetches, "text needs no catalog")
			for range 3 {
				_, err = client.Complete(t.Context(), lookAt(model.Image{Media: media("image/png")}))
				require.NoError(t, err, name)
				time.Sleep(10 * time.Second)
			}
			require.Equal(t, 1, fetches, name)
			require.LessOrEqual(t, time.Since(began), 35*time.Second)
		})
	}
}

func TestCapabilitiesInTheRealCatalog(t *testing.T) {
	models, err := os.ReadFile(testenv.OpenRouter(t, "models.json"))
	require.NoError(t, err)
	client := once(t, plain(string(models)))
	can, err := client.Capabilities(t.Context(), "openai/gpt-audio")
	require.NoError(t, err)
	require.Equal(t, map[model.Modality][]model.Source{"text": nil, "audio": {"data", "opener"}, "file": {"data", "url", "opener"}}, can.Inputs)
	require.Equal(t, []model.Modality{"text", "audio"}, can.Outputs)

	warm := model.Request{Model: "openai/gpt-5-mini", Messages: hi.Messages, Temperature: new(1.0), MaxTokens: 9}
	require.EqualError(t, model.Preflight(t.Context(), client, warm), `not supported: the model "openai/gpt-5-mini" cannot honour temperature`)
	warm.Model = "@preset/mine"
	require.NoError(t, model.Preflight(t.Context(), client, warm))
}

func TestWhatTheServiceWouldDropIsRefusedOrAvoided(t *testing.T) {
	const claude = "~anthropic/claude-opus-latest"
	healing := []model.Plugin{{ID: "response-healing"}}
	strict := model.Request{Model: claude, Tools: []model.ToolSpec{{Name: "t", Strict: true}}, Messages: hi.Messages}
	for want, req := range map[string]model.Request{
		"do not reason": {
			Tools: []model.ToolSpec{{Name: "t"}}, ToolChoice: model.ToolChoice{Name: "t"},
			Options: model.Options{Fallbacks: []string{claude}, Reasoning: model.ReasoningOptions{Effort: "low"}},
		},
		"X-Anthropic-Beta": strict,
		"only unstreamed":  {Options: model.Options{Plugins: healing, Audio: &model.AudioOutput{}}},
	} {
		server := inTurn(plain(hello))
		req.Messages = hi.Messages
		_, err := once(t, server).Complete(t.Context(), req)
		require.ErrorIs(t, err, model.ErrUnsupported)
		require.ErrorContains(t, err, want)
		require.Empty(t, server.requests)
	}

	server := inTurn(plain(hello))
	client := newClient(t, openrouter.Config{Transport: server, Header: http.Header{"x-anthropic-beta": {"a,structured-outputs-2025-11-13"}}})
	strict.Plugins = healing
	resp, err := model.Collect(client.Stream(t.Context(), strict))
	require.NoError(t, err)
	require.Equal(t, "Hello", resp.Message.Text())
	require.Empty(t, field(t, server.bodies[0], "stream"), "only a whole answer is healed")
}
