package harness_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/routing"
)

// reserved returns what req reserves under a cap that is no obstacle.
func reserved(t *testing.T, models catalog.Catalog, req model.Request) (model.USD, error) {
	ctx := catalog.NewContext(capped(t.Context(), "1000000"), models)
	_, err := begin(ctx, req)
	return harness.Spent(ctx).Reserved, err
}

func TestBound(t *testing.T) {
	price := catalog.MustPrice
	attach := func(r *model.Request, p model.Part) { r.Messages = []model.Message{model.User("hi", p)} }
	type req = model.Request
	type row = catalog.Model
	for name, c := range map[string]struct {
		change func(*req, *row)
		want   string // dollars, or a part of the refusal
	}{
		"text":         {func(*req, *row) {}, "0.01109"},
		"broken UTF-8": {func(r *req, _ *row) { r.Messages[0] = model.User("\xff\xff") }, "0.011094"},
		"own ceiling":  {func(r *req, _ *row) { r.Routing = r.Routing.WithMaxPrice(routing.Price{Completion: usd("100")}) }, "0.10109"},
		"tier": {func(_ *req, m *row) {
			m.Pricing.Tiers = []catalog.Tier{{Pricing: catalog.Pricing{Completion: price("0.00001")}}}
		}, "0.02109"},
		"reasoning":   {func(_ *req, m *row) { m.Pricing.Reasoning = price("0.000015") }, "0.03109"},
		"cache write": {func(_ *req, m *row) { m.Pricing.CacheWrite = price("0.00000075") }, "0.011635"},
		"cache, 1h":   {func(r *req, _ *row) { r.Cache = model.Cache1h }, "0.01218"},
		"request":     {func(_ *req, m *row) { m.Pricing.Request = price("0.01") }, "0.03109"},
		"image":       {func(r *req, m *row) { attach(r, model.Image{}); m.Pricing.Image = price("0.1") }, "0.31"},
		"fallback":    {func(r *req, _ *row) { r.Fallbacks = []string{"test/dear"} }, "0.1109"},
		"free parser": {func(r *req, _ *row) {
			attach(r, model.File{})
			r.Plugins = []model.Plugin{{ID: "file-parser", Settings: map[string]any{"pdf": map[string]any{"engine": "cloudflare-ai"}}}}
		}, "0.11"},

		"server tool":      {func(r *req, _ *row) { r.ServerTools = []model.ServerTool{{Type: "openrouter:advisor"}} }, "as often as the model likes"},
		"online":           {func(r *req, _ *row) { r.Model += ":online" }, "brings searches"},
		"preset":           {func(r *req, _ *row) { r.Fallbacks = []string{"@preset/mine"} }, "brings searches"},
		"plugin":           {func(r *req, _ *row) { r.Plugins = []model.Plugin{{ID: "web"}} }, "a cost of its own"},
		"extra":            {func(r *req, _ *row) { r.Extra = map[string]any{"service_tier": "priority"} }, `"service_tier"`},
		"no model":         {func(r *req, _ *row) { r.Model = "" }, "names no model"},
		"unlisted":         {func(r *req, _ *row) { r.Fallbacks = []string{"test/new"} }, `the price of "test/new"`},
		"router":           {func(_ *req, m *row) { m.Router = true }, "no fixed price"},
		"variable":         {func(_ *req, m *row) { m.Pricing.Reasoning = price("-1") }, "is variable"},
		"draws":            {func(_ *req, m *row) { m.Outputs = []model.Modality{model.ModalityImage} }, "images or sound"},
		"searches":         {func(r *req, m *row) { r.Model, m.ID = "perplexity/sonar", "perplexity/sonar" }, "searches the web"},
		"several agents":   {func(r *req, m *row) { r.Model, m.ID = "x/multi-agent", "x/multi-agent" }, "several agents"},
		"paid parser":      {func(r *req, _ *row) { attach(r, model.File{}) }, "a price for each page"},
		"media, no length": {func(r *req, m *row) { attach(r, model.Audio{}); m.ContextLength = 0 }, "context length"},
		"overflow": {func(r *req, _ *row) {
			r.MaxTokens, r.Routing = 1e7, r.Routing.WithMaxPrice(routing.Price{Completion: usd("9000000")})
		}, "millions"},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := hi(1000), paid
			c.change(&r, &m)
			got, err := reserved(t, catalog.Static(m, listing("test/dear", "0.000005", "0.00005")), r)
			if strings.HasPrefix(c.want, "0.") {
				require.NoError(t, err)
				require.Equal(t, c.want, got.String())
			} else {
				require.Contains(t, exhausted(t, err, harness.LimitCost).Reason, c.want)
			}
		})
	}
}

// realCatalog serves the snapshot of /models to the client.
func realCatalog(t *testing.T) catalog.Catalog {
	file := testenv.OpenRouter(t, "models.json")
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) }))
	t.Cleanup(srv.Close)
	client, err := openrouter.New(openrouter.Config{APIKey: "key", BaseURL: srv.URL})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client.Catalog()
}

func TestEveryListingIsBoundedOrRefused(t *testing.T) {
	models := realCatalog(t)
	list, err := models.List(t.Context())
	require.NoError(t, err)
	refusals := map[string]int{}
	bounded := 0
	for _, m := range list {
		req := hi(1000)
		req.Model = m.ID
		got, err := reserved(t, models, req)
		if err != nil {
			_, reason, named := strings.Cut(exhausted(t, err, harness.LimitCost).Reason, fmt.Sprintf("%q ", m.ID))
			require.True(t, named, "%v", err)
			refusals[reason]++
			continue
		}
		bounded++
		listed, err := m.Pricing.Worst().Estimate(2*1090, 2*1000)
		require.NoError(t, err)
		require.GreaterOrEqual(t, got.Cmp(listed), 0, m.ID)
		require.Equal(t, m.Free(), got.Sign() == 0, m.ID)
	}
	t.Logf("%d of %d are bounded; refused: %v", bounded, len(list), refusals)
	require.Greater(t, bounded, len(list)*9/10)
}

// recorded is a chat exchange. Its request is read only as far as the bound needs,
// and never as more than was sent.
type recorded struct {
	Request struct {
		Path string
		Body json.RawMessage
	}
	Expect struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Cost       model.USD
		Upstream   model.USD `json:"upstream_inference_cost"`
		BYOK       bool      `json:"is_byok"`
	}
}

func (x *recorded) request(t *testing.T) model.Request {
	var body struct {
		Model, Preset string
		Models        []string
		Messages      []struct {
			Content   any
			ToolCalls []struct{ Function model.ToolCall } `json:"tool_calls"`
			Details   json.RawMessage                     `json:"reasoning_details"`
		}
		Tools []struct {
			Type     string
			Function model.ToolSpec
		}
	}
	require.NoError(t, json.Unmarshal(x.Request.Body, &body))
	// The tightest limit that the recorded answer fits.
	req := model.Request{Model: body.Model, Fallbacks: body.Models, MaxTokens: max(x.Expect.Completion, 1)}
	if body.Preset != "" {
		req.Extra = map[string]any{"preset": body.Preset}
	}
	for _, spec := range body.Tools {
		if spec.Type != "function" {
			req.ServerTools = append(req.ServerTools, model.ServerTool{Type: spec.Type})
			continue
		}
		spec.Function.Parameters, _ = json.Marshal(spec.Function.Parameters) // without the file's indentation
		req.Tools = append(req.Tools, spec.Function)
	}
	media := map[any]model.Part{"image_url": model.Image{}, "video_url": model.Video{}, "file": model.File{}}
	for _, m := range body.Messages {
		var parts []model.Part
		switch content := m.Content.(type) {
		case string:
			parts = append(parts, model.Text{Text: content})
		case []any:
			for _, part := range content {
				fields := part.(map[string]any)
				text, _ := fields["text"].(string)
				parts = append(parts, cmp.Or[model.Part](media[fields["type"]], model.Text{Text: text}))
			}
		}
		for _, call := range m.ToolCalls {
			parts = append(parts, call.Function)
		}
		if m.Details != nil {
			details, _ := json.Marshal(m.Details)
			parts = append(parts, model.Reasoning{Details: string(details)})
		}
		req.Messages = append(req.Messages, model.Message{Parts: parts})
	}
	return req
}

func TestBoundCoversRecordedBills(t *testing.T) {
	models := realCatalog(t)
	files, err := filepath.Glob(filepath.Join(testenv.OpenRouter(t, "recordings"), "*.json"))
	require.NoError(t, err)
	var chats, byTokens, byCost int
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		var recording struct{ Exchanges []recorded }
		require.NoError(t, json.Unmarshal(data, &recording), file)
		for _, x := range recording.Exchanges {
			if !strings.HasSuffix(x.Request.Path, "/chat/completions") {
				continue
			}
			if chats++; x.Expect.Prompt == 0 {
				continue
			}
			usage := model.Usage{ModelCalls: 1, PromptTokens: x.Expect.Prompt, CompletionTokens: x.Expect.Completion, Cost: x.Expect.Cost}
			if x.Expect.BYOK {
				usage = usage.Add(model.Usage{Cost: x.Expect.Upstream})
			}
			// Settling a bill beyond the bound is an error.
			covered := func(b harness.Budget) int {
				f, err := begin(catalog.NewContext(harness.WithBudget(t.Context(), b), models), x.request(t))
				if err != nil {
					require.ErrorContains(t, err, "cannot be bounded", file)
					return 0
				}
				require.NoError(t, f.Settle(&model.Response{Usage: usage}, nil), file)
				return 1
			}
			if byTokens += covered(harness.Budget{MaxTokens: 1e9}); usage.Cost.IsSet() {
				byCost += covered(harness.Budget{MaxCost: usd("1000")})
			}
		}
	}
	t.Logf("of %d chat exchanges, the tokens of %d and the cost of %d are within their bounds", chats, byTokens, byCost)
	require.GreaterOrEqual(t, byTokens, 85)
	require.GreaterOrEqual(t, byCost, 50)
}
