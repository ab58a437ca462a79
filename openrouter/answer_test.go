package openrouter_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func TestPlainAnswerWithEveryPart(t *testing.T) {
	client := once(t, plain("\n   \n\n   "+`{"id":"gen-1","model":"a/b-2026","provider":"Alpha","novel":{"x":[1]},
		"choices":[{"finish_reason":"stop","native_finish_reason":"STOP","message":{
			"content":"Yes","reasoning":"Hm","refusal":null,
			"annotations":[
				{"type":"url_citation","url_citation":{"url":"u","title":"t","content":"c","start_index":1,"end_index":2}},
				{"type":"file","file":{"hash":"h","name":"a.pdf","content":[{"type":"text"}]}},
				{"type":"novel"}],
			"images":[{"image_url":{"url":"data:image/png;base64,YWJj"}},{"image_url":{"url":"https://example.com/x"}}],
			"tool_calls":[{"id":"functions.add:0","function":{"name":"add","arguments":"{ }"}}]}}],`+pricedUsage+`}`))
	want := model.Response{
		Message: model.Message{Role: model.RoleAssistant, Parts: []model.Part{
			model.Reasoning{Text: "Hm"}, model.Text{Text: "Yes"},
			model.Image{Media: media("image/png")}, model.Image{URL: "https://example.com/x"},
			model.Citation{URL: "u", Title: "t", Excerpt: "c", Start: 1, End: 2},
			model.ParsedFile{Hash: "h", Name: "a.pdf", Content: `[{"type":"text"}]`},
			model.ToolCall{ID: "functions.add:0", Name: "add", Arguments: "{ }"},
		}},
		Usage: priced,
		ID:    "gen-1", Model: "a/b-2026", Provider: "Alpha", FinishReason: model.FinishStop, NativeFinishReason: "STOP",
	}
	resp, err := client.Complete(t.Context(), hi)
	require.NoError(t, err)
	require.Equal(t, want, resp)

	resp, err = collect(t, client)
	require.NoError(t, err)
	require.Equal(t, want, resp, "a server may answer a stream request with plain JSON")
}

func TestOddShapesOfAnAnswer(t *testing.T) {
	for name, reply := range map[string]responder{
		"nested under provider": plain(`{"choices":null,"provider":` + hello + `}`),
		"content as parts":      plain(`{"choices":[{"message":{"content":[{"type":"text","text":"Hel"},7,{"text":"lo"}]}}]}`),
		"an empty delta beside": plain(`{"error":null,"choices":[{"message":{"content":"Hello"},"delta":{"content":""}}]}`),
		"a message in a chunk":  streamed(events(hello) + done),
		"the message so far beside each delta": streamed(whole(
			`{"choices":[{"delta":{"content":"Hel"},"message":{"content":"Hel"}}]}`,
			`{"choices":[{"delta":{"content":"lo"},"message":{"content":"Hello"}}]}`)),
	} {
		resp, err := collect(t, once(t, reply))
		require.NoError(t, err, name)
		require.Equal(t, "Hello", resp.Message.Text(), name)
	}
}

func TestAnswersWithoutText(t *testing.T) {
	resp, err := collect(t, once(t, streamed(events(delta(`"refusal":"I will"`), delta(`"refusal":" not"`))+done)))
	require.NoError(t, err)
	require.Equal(t, "I will not", resp.Refusal)

	resp, err = once(t, plain(`{"choices":[{"message":{"reasoning_content":"Hm"},"finish_reason":"length"}]}`)).Complete(t.Context(), hi)
	require.NoError(t, err)
	require.Equal(t, []model.Part{model.Reasoning{Text: "Hm"}}, resp.Message.Parts)
	require.True(t, resp.FinishReason.CutShort())
}

func usageOf(t *testing.T, usage string) model.Usage {
	resp, err := once(t, plain(`{"choices":[{"message":{"content":"Yes"}}],"usage":`+usage+`}`)).Complete(t.Context(), hi)
	require.NoError(t, err, usage)
	return resp.Usage
}

func TestCost(t *testing.T) {
	const upstream = `"cost_details":{"upstream_inference_cost":0.04}`
	for _, c := range []struct {
		usage, cost string
		unpriced    int
	}{
		{`{"cost":0,"is_byok":true,` + upstream + `}`, "0.04", 0},
		{`{"cost":0.04,"is_byok":false,` + upstream + `}`, "0.04", 0},
		{`{"cost":0.002,"is_byok":true,` + upstream + `}`, "0.042", 0},
		{`{"cost":0.5,` + upstream + `}`, "0.5", 0},
		{`{"cost":0.002,"is_byok":true,"cost_details":null}`, "0.002", 1},
		{`{"cost":1.4e-7}`, "0.00000014", 0},
		{`{"cost":0.0076509169000000005}`, "0.0076509169", 0},
		{`{"cost":"0.25"}`, "0.25", 0},
		{`{"cost":0}`, "0", 0},
		{`{"cost":null}`, "0", 1},
		{`{"cost":-1}`, "0", 1},
		{`{"cost":1e999999999}`, "0", 1},
		{`{"cost":1e9}`, "0", 1},
		{`{"cost":{"total":1}}`, "0", 1},
		{`null`, "0", 1},
	} {
		got := usageOf(t, c.usage)
		require.Equal(t, c.cost, got.Cost.String(), c.usage)
		require.Equal(t, c.unpriced, got.UnpricedCalls, c.usage)
	}
}

func TestTokensAreNotAdjusted(t *testing.T) {
	require.Equal(t, model.Usage{
		ModelCalls: 1, UnpricedCalls: 1, PromptTokens: 20, CompletionTokens: 10, TotalTokens: 30,
		CachedTokens: 19, CacheWriteTokens: 18, ReasoningTokens: 11,
	}, usageOf(t, `{"prompt_tokens":20,"completion_tokens":10,
		"prompt_tokens_details":{"cached_tokens":19,"cache_write_tokens":18},"completion_tokens_details":{"reasoning_tokens":11}}`))
}
