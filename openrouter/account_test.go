package openrouter_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

func TestGenerationWaitsForItsRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := inTurn(failing(404), failing(404), plain(`{"data":{"model":"a/b","provider_name":"Alpha","cancelled":true,
			"total_cost":0.002,"usage":0.002,"is_byok":true,"upstream_inference_cost":0.04,"tokens_prompt":1,
			"native_tokens_prompt":10,"native_tokens_completion":5,"native_tokens_cached":null,"native_tokens_reasoning":2}}`))
		got, err := once(t, server).Generation(t.Context(), "gen 1&x")
		require.NoError(t, err)
		require.Equal(t, openrouter.Generation{ID: "gen 1&x", Model: "a/b", Provider: "Alpha", Cancelled: true, Usage: model.Usage{
			ModelCalls: 1, PromptTokens: 10, CompletionTokens: 5, TotalTokens: 15, ReasoningTokens: 2, Cost: model.MustUSD("0.042"),
		}}, got)
		require.Equal(t, "/api/v1/generation?id=gen+1%26x", server.requests[2].URL.RequestURI())
	})
}

func TestGenerationGivesUp(t *testing.T) {
	for name, c := range map[string]struct {
		id    string
		reply responder
		kind  model.ErrorKind
		sent  int
	}{
		"never written":   {"gen-1", failing(404), model.ErrNotFound, 6},
		"retries are off": {"gen-1", failing(503), model.ErrUnavailable, 1},
		"error in 200":    {"gen-1", plain(`{"error":{"code":401}}`), model.ErrAuthentication, 1},
		"no data":         {"gen-1", plain(`{}`), model.ErrBadResponse, 1},
		"no id":           {"", plain(`{}`), model.ErrInvalidRequest, 0},
	} {
		onFakeClock(t, name, func(t *testing.T) {
			server := inTurn(c.reply)
			_, err := once(t, server).Generation(t.Context(), c.id)
			require.ErrorIs(t, err, c.kind)
			require.Len(t, server.requests, c.sent)
		})
	}
}

func TestKey(t *testing.T) {
	usd := model.MustUSD
	for body, want := range map[string]openrouter.Key{
		`{"data":{"limit":10,"limit_remaining":-0.25,"limit_reset":"monthly","usage":10.25,"byok_usage":1.4e-7}}`: {
			Limit: usd("10"), Remaining: usd("-0.25"), Reset: "monthly", Used: usd("10.25"), UsedBYOK: usd("0.00000014")},
		`{"data":{"limit":null,"limit_remaining":null,"limit_reset":null,"usage":0,"is_free_tier":true}}`: {
			Used: usd("0"), FreeTier: true},
	} {
		onFakeClock(t, "", func(t *testing.T) {
			// Nothing of the first, malformed answer may stay behind.
			server := inTurn(plain(`{"data":{"byok_usage":99,"is_free_tier":"yes"}}`), plain(body))
			got, err := newClient(t, openrouter.Config{Transport: server}).Key(t.Context())
			require.NoError(t, err)
			require.Equal(t, want, got)
			require.Equal(t, "/api/v1/key", server.requests[1].URL.RequestURI())
		})
	}
	for _, body := range []string{`{}`, `{"data":{"limit":"lots"}}`} {
		_, err := once(t, plain(body)).Key(t.Context())
		require.ErrorIs(t, err, model.ErrBadResponse)
	}
}
