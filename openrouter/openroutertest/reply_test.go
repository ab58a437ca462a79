package openroutertest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func fullReply() openroutertest.Reply {
	return openroutertest.Reply{
		Reasoning: "Two cities, two calls.",
		Text:      "Looking up 東京 and Zürich 🌍.",
		ToolCalls: []model.ToolCall{{Name: "weather", Arguments: `{"city":"東京"}`}, {ID: "mine", Name: "time", Arguments: "{}"}},
		Citations: []model.Citation{{URL: "https://example.com", Title: "Example", Excerpt: "Sunny.", Start: 1, End: 5}},
	}
}

func TestReplyArrivesWhole(t *testing.T) {
	bothWays(t, func(t *testing.T, call caller) {
		srv, reply := openroutertest.Start(t), fullReply()
		srv.Script(reply)
		resp, err := call(srv, ask("What is the weather?"))
		require.NoError(t, err)

		require.Equal(t, reply.Text, resp.Message.Text())
		require.Equal(t, reply.Reasoning, resp.Message.Reasoning())
		require.Equal(t, reply.Citations, resp.Message.Citations())
		require.Equal(t, []model.ToolCall{
			{ID: "call_1_1", Name: "weather", Arguments: `{"city":"東京"}`}, reply.ToolCalls[1],
		}, resp.Message.ToolCalls())
		require.Empty(t, reply.ToolCalls[0].ID, "the caller's reply is left alone")
		require.Equal(t, model.Outcome{
			ID: "gen-1", Model: mini, Provider: "OpenAI", FinishReason: model.FinishToolCalls, NativeFinishReason: "tool_calls",
		}, resp.Outcome)
		// 5 tokens at $0.25 and 22 at $2 a million.
		require.Equal(t, model.Usage{
			ModelCalls: 1, PromptTokens: 5, CompletionTokens: 22, TotalTokens: 27, ReasoningTokens: 6,
			Cost: model.MustUSD("0.00004525"),
		}, resp.Usage)
		require.Equal(t, resp.Usage, srv.Billed())
	})
}

func TestPlainWire(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Say("Hello."))
	resp := post(t, srv, hi)
	require.Equal(t, "gen-1", resp.header.Get("X-Generation-Id"))
	require.Regexp(t, `^\s+\{`, resp.body)
}

func TestStreamWire(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(fullReply())
	resp := post(t, srv, hi+`,"stream":true`)
	require.Equal(t, "text/event-stream", resp.header.Get("Content-Type"))
	require.True(t, strings.HasPrefix(resp.body, ": OPENROUTER PROCESSING\n\n"))
	require.Contains(t, resp.body, `"content":"Looking "`)
	require.Contains(t, resp.body, `{"index":0,"function":{"arguments":"{\"city\":"}}`)
	require.Equal(t, 2, strings.Count(resp.body, `"finish_reason":"tool_calls"`))
	require.Equal(t, 1, strings.Count(resp.body, `"usage"`))

	all := events(resp.body)
	require.Contains(t, all[2], `"text":"calls."`)
	require.Contains(t, all[3], `{"type":"reasoning.text","signature":`)
	require.Contains(t, all[len(all)-2], `"usage"`)
	require.Equal(t, "[DONE]", all[len(all)-1])
}

func TestCost(t *testing.T) {
	usd := model.MustUSD
	for name, tc := range map[string]struct {
		reply            openroutertest.Reply
		reported, billed string
		unpriced         int
	}{
		"from tokens":    {openroutertest.Reply{PromptTokens: 1000, CompletionTokens: 100}, "0.00045", "0.00045", 0},
		"another model":  {openroutertest.Reply{PromptTokens: 1000, CompletionTokens: 100, Model: sonnet}, "0.0045", "0.0045", 0},
		"stated":         {openroutertest.Reply{Cost: usd("0.04")}, "0.04", "0.04", 0},
		"stated as zero": {openroutertest.Reply{Text: "free", Cost: usd("0")}, "0", "0", 0},
		"own key":        {openroutertest.Reply{Cost: usd("0.04"), BYOK: true}, "0.04", "0.04", 0},
		"not reported":   {openroutertest.Reply{Cost: usd("0.04"), NoCost: true}, "0", "0.04", 1},
	} {
		t.Run(name, func(t *testing.T) {
			srv := openroutertest.Start(t)
			srv.Script(tc.reply)
			resp, err := srv.Client().Complete(t.Context(), ask("hi"))
			require.NoError(t, err)
			require.Equal(t, tc.reported, resp.Usage.Cost.String())
			require.Equal(t, tc.unpriced, resp.Usage.UnpricedCalls)
			require.Equal(t, tc.billed, srv.Billed().Cost.String())

			record, err := srv.Client().Generation(t.Context(), resp.ID)
			require.NoError(t, err)
			require.Equal(t, srv.Billed(), record.Usage)
		})
	}
}

func TestMaxTokens(t *testing.T) {
	for name, tc := range map[string]struct {
		reply           openroutertest.Reply
		text, arguments string
		finish          model.FinishReason
	}{
		"fits exactly":      {openroutertest.Say("12345678"), "12345678", "", model.FinishStop},
		"text":              {openroutertest.Say("123456789"), "12345678", "", model.FinishLength},
		"whole characters":  {openroutertest.Say("東京東京"), "東京", "", model.FinishLength},
		"all on reasoning":  {openroutertest.Reply{Reasoning: "12345678", Text: "a"}, "", "", model.FinishLength},
		"half of arguments": {openroutertest.Call("add", `{"a":1}`), "", `{"a":`, model.FinishLength},
		"stated tokens":     {openroutertest.Reply{Text: "a", CompletionTokens: 9}, "a", "", model.FinishLength},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, call caller) {
				srv, req := openroutertest.Start(t), ask("hi")
				srv.Script(tc.reply)
				req.MaxTokens = 2
				resp, err := call(srv, req)
				require.NoError(t, err)
				require.Equal(t, tc.text, resp.Message.Text())
				require.Equal(t, tc.finish, resp.FinishReason)
				require.Equal(t, 2, resp.Usage.CompletionTokens)
				if tc.arguments != "" {
					require.Equal(t, tc.arguments, resp.Message.ToolCalls()[0].Arguments)
				}
			})
		})
	}
}

func TestExcludedReasoningIsHiddenButBilled(t *testing.T) {
	srv, req := openroutertest.Start(t), ask("hi")
	srv.Script(openroutertest.Reply{Reasoning: "12345678", Text: "a"})
	req.Reasoning.Exclude = true
	resp, err := srv.Client().Complete(t.Context(), req)
	require.NoError(t, err)
	require.Equal(t, model.Assistant("a"), resp.Message)
	require.Equal(t, 2, resp.Usage.ReasoningTokens)
}
