package openrouter_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/routing"
)

func fullRequest() model.Request {
	usd, object := model.MustUSD, json.RawMessage(`{"type":"object"}`)
	return model.Request{
		Model: "a/b:nitro", Messages: hi.Messages, SessionID: "s1",
		Tools: []model.ToolSpec{
			{Name: "find", Description: "Finds.", Parameters: object, Strict: true, Cache: model.Cache1h},
			{Name: "now"},
		},
		ToolChoice: model.ToolChoice{Name: "find"},
		Format:     &model.Format{Description: "A report.", Schema: object, Strict: true},
		Routing: routing.New().WithOrder("alpha").Only("alpha", "beta").Ignore("gamma").AllowFallbacks(false).
			RequireParameters(true).DenyDataCollection().RequireZeroDataRetention().RequireDistillable().
			WithQuantizations("fp8").PreferLowCost().SortAcrossModels(true).
			WithMaxPrice(routing.Price{Prompt: usd("1"), Completion: usd("2.5"), Request: usd("0"), Image: usd("0.1"), Audio: usd("3")}).
			PreferThroughputAbove(routing.Percentiles{P50: 80, P75: 60}).PreferLatencyBelow(routing.Percentiles{P90: 2, P99: 4.5}),
		Fallbacks: []string{"c/d:floor"}, MaxTokens: 100,
		Temperature: new(0.0), TopP: new(0.9), TopK: new(0), MinP: new(0.0), TopA: new(0.1),
		FrequencyPenalty: new(0.0), PresencePenalty: new(-1.0), RepetitionPenalty: new(1.1),
		Seed: new(0), Stop: []string{"END"}, LogitBias: map[int]float64{42: -100},
		Reasoning:         model.ReasoningOptions{Effort: "xhigh", Summary: "concise"},
		ParallelToolCalls: new(false), Cache: model.Cache5m, User: "u1",
		ServerTools: []model.ServerTool{
			{Type: "openrouter:web_search", Parameters: map[string]any{"max_results": 3}},
			{Type: "openrouter:datetime"},
		},
		Plugins: []model.Plugin{
			{ID: "file-parser", Settings: map[string]any{"pdf": map[string]any{"engine": "native"}}},
			{ID: "response-healing"},
		},
		Extra:   map[string]any{"service_tier": "flex"},
		Image:   &model.ImageOutput{AspectRatio: "16:9", Resolution: "2K", Quality: "high", Extra: map[string]any{"strength": 0.5}},
		Outputs: []model.Modality{"image", "text"},
	}
}

func TestRequestCarriesEveryOptionAndExplicitZero(t *testing.T) {
	require.JSONEq(t, `{
		"model":"a/b:nitro", "models":["c/d:floor"], "messages":[{"role":"user","content":"Hi"}],
		"tools":[
			{"type":"function","function":{"name":"find","description":"Finds.","parameters":{"type":"object"},"strict":true},
			 "cache_control":{"type":"ephemeral","ttl":"1h"}},
			{"type":"function","function":{"name":"now","parameters":{"type":"object","properties":{}}}},
			{"type":"openrouter:web_search","parameters":{"max_results":3}},
			{"type":"openrouter:datetime"}],
		"tool_choice":{"type":"function","function":{"name":"find"}}, "parallel_tool_calls":false,
		"response_format":{"type":"json_schema",
			"json_schema":{"name":"answer","description":"A report.","schema":{"type":"object"},"strict":true}},
		"plugins":[{"id":"file-parser","pdf":{"engine":"native"}},{"id":"response-healing"}],
		"max_tokens":100, "temperature":0, "top_p":0.9, "top_k":0, "min_p":0, "top_a":0.1,
		"frequency_penalty":0, "presence_penalty":-1, "repetition_penalty":1.1,
		"seed":0, "stop":["END"], "logit_bias":{"42":-100},
		"reasoning":{"effort":"xhigh","summary":"concise"},
		"provider":{"order":["alpha"],"only":["alpha","beta"],"ignore":["gamma"],"allow_fallbacks":false,
			"require_parameters":true,"data_collection":"deny","zdr":true,"enforce_distillable_text":true,
			"quantizations":["fp8"],"sort":{"by":"price","partition":"none"},
			"max_price":{"prompt":"1","completion":"2.5","request":"0","image":"0.1","audio":"3"},
			"preferred_min_throughput":{"p50":80,"p75":60},"preferred_max_latency":{"p90":2,"p99":4.5}},
		"modalities":["image","text"], "image_config":{"aspect_ratio":"16:9","image_size":"2K","quality":"high","strength":0.5},
		"cache_control":{"type":"ephemeral","ttl":"5m"}, "session_id":"s1", "user":"u1", "service_tier":"flex"
	}`, sent(t, fullRequest()))
}

func TestRequestLeavesOutWhatIsNotSet(t *testing.T) {
	const least = `{"model":"a/b","messages":[{"role":"user","content":"Hi"}]}`
	require.JSONEq(t, least, sent(t, hi))

	noTools := hi
	noTools.ToolChoice.Mode, noTools.ParallelToolCalls = model.ToolsAuto, new(true)
	require.JSONEq(t, least, sent(t, noTools))
}

func TestRequestVariants(t *testing.T) {
	for _, c := range []struct {
		change      func(*model.Request)
		field, want string
	}{
		{func(r *model.Request) { r.ToolChoice = model.ToolChoice{Mode: model.ToolsNone} }, "tool_choice", `"none"`},
		{func(r *model.Request) { r.ToolChoice.Name = "openrouter:datetime" }, "tool_choice", `{"type":"openrouter:datetime"}`},
		{func(r *model.Request) { r.Format = &model.Format{} }, "response_format", `{"type":"json_object"}`},
		{func(r *model.Request) { r.Reasoning = model.ReasoningOptions{Effort: "novel"} }, "reasoning", `{"effort":"novel"}`},
		{func(r *model.Request) { r.Reasoning = model.ReasoningOptions{Enabled: new(false)} }, "reasoning", `{"enabled":false}`},
		{func(r *model.Request) { r.Reasoning = model.ReasoningOptions{MaxTokens: 9, Exclude: true} }, "reasoning", `{"max_tokens":9,"exclude":true}`},
		{func(r *model.Request) { r.User = "a\xffb\x00<" }, "user", `"a\ufffdb\u0000<"`},
	} {
		req := fullRequest()
		c.change(&req)
		got := field(t, sent(t, req), c.field)
		require.JSONEq(t, c.want, got)
		require.Equal(t, strings.ToValidUTF8(got, ""), got)
	}
}

func TestRequestCannotLoosenTheClientsRouting(t *testing.T) {
	server := inTurn(streamed(whole(says("Hello"))))
	client := newClient(t, openrouter.Config{
		Transport: server, OmitSessionID: true,
		Routing: routing.New().DenyDataCollection().Only("alpha", "beta").PreferLowCost(),
	})
	req := hi
	req.SessionID, req.Routing = "s1", routing.New().AllowDataCollection().Only("beta", "gamma").PreferLowLatency()
	_, err := model.Collect(client.Stream(t.Context(), req))
	require.NoError(t, err)
	require.JSONEq(t, `{"model":"a/b","messages":[{"role":"user","content":"Hi"}],
		"provider":{"only":["beta"],"data_collection":"deny","sort":"latency"},
		"stream":true,"stream_options":{"include_usage":true}}`, server.bodies[0])
}

func TestFaultyRequestsAreRefusedUnsent(t *testing.T) {
	for want, change := range map[string]func(*model.Request){
		"no messages":         func(r *model.Request) { r.Messages = nil },
		"4 fallback models":   func(r *model.Request) { r.Fallbacks = []string{"a", "b", "c", "d"} },
		"negative":            func(r *model.Request) { r.MaxTokens = -1 },
		"not both":            func(r *model.Request) { r.Reasoning.MaxTokens = 1 },
		"SessionID":           func(r *model.Request) { r.SessionID = strings.Repeat("s", 257) },
		"no provider is left": func(r *model.Request) { r.Routing = r.Routing.Only("gamma") },
		`names "lose"`:        func(r *model.Request) { r.ToolChoice.Name = "lose" },
		"requires a tool": func(r *model.Request) {
			r.Tools, r.ServerTools, r.ToolChoice = nil, nil, model.ToolChoice{Mode: model.ToolsRequired}
		},
		"NaN":                     func(r *model.Request) { r.Temperature = new(math.NaN()) },
		"cannot be written":       func(r *model.Request) { r.Tools[0].Parameters = []byte(`{},"provider":{}`) },
		"as JSON":                 func(r *model.Request) { r.Format.Schema = []byte(`{`) },
		"server tool":             func(r *model.Request) { r.ServerTools[0].Parameters["f"] = t.Name },
		"plugin":                  func(r *model.Request) { r.Plugins[0].Settings["f"] = t.Name },
		"a value in Extra":        func(r *model.Request) { r.Extra["f"] = t.Name },
		`"Provider" in Extra`:     func(r *model.Request) { r.Extra["Provider"] = nil },
		`"max_completion_tokens"`: func(r *model.Request) { r.Extra["max_completion_tokens"] = 1e6 },
		`"n" in Extra`:            func(r *model.Request) { r.Extra["n"] = 2 },
	} {
		t.Run(want, func(t *testing.T) {
			req := fullRequest()
			change(&req)
			requireRefused(t, req, want)
		})
	}

	server := inTurn(plain(hello))
	client, err := openrouter.New(openrouter.Config{APIKey: testKey, Transport: server})
	require.NoError(t, err)
	_, err = client.Complete(t.Context(), hi)
	require.ErrorContains(t, err, "Config.DefaultModel")
	require.Empty(t, server.requests)
}

func requireRefused(t *testing.T, req model.Request, want string) {
	t.Helper()
	server := inTurn(plain(hello))
	resp, err := once(t, server).Complete(t.Context(), req)
	require.ErrorIs(t, err, model.ErrInvalidRequest)
	require.ErrorContains(t, err, want)
	require.Zero(t, resp.Usage)
	require.Empty(t, server.requests)
}
