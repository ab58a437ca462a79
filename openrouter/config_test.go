package openrouter_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/routing"
)

func TestFaultyConfigFailsAtOnce(t *testing.T) {
	for want, cfg := range map[string]openrouter.Config{
		"OPENROUTER_API_KEY":  {APIKey: " \n"},
		"Config.BaseURL":      {APIKey: testKey, BaseURL: "example.com/v1"},
		"no user name":        {APIKey: testKey, BaseURL: "https://me:" + testKey + "@example.com"},
		"negative":            {APIKey: testKey, IdleTimeout: -1},
		"App needs a URL":     {APIKey: testKey, App: openrouter.App{Title: "Mine"}},
		`"Authorization"`:     {APIKey: testKey + "\nmore"},
		`"A B"`:               {APIKey: testKey, Header: http.Header{"A B": {"c"}}},
		"no provider is left": {APIKey: testKey, Routing: routing.New().Only()},
	} {
		_, err := openrouter.New(cfg)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), testKey)
	}
}

func requestWith(t *testing.T, cfg openrouter.Config) *http.Request {
	server := inTurn(plain(hello))
	cfg.Transport = server
	_, err := newClient(t, cfg).Complete(t.Context(), hi)
	require.NoError(t, err)
	return server.requests[0]
}

func TestAttributionIsOptIn(t *testing.T) {
	want := http.Header{
		"Authorization": {"Bearer " + testKey}, "User-Agent": {"agentmesh"},
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	require.Equal(t, want, requestWith(t, openrouter.Config{APIKey: testKey + "\n"}).Header)

	want.Set("HTTP-Referer", "https://example.com")
	want.Set("X-OpenRouter-Title", "Mine")
	want.Set("X-OpenRouter-Categories", "cli-agent,game")
	want.Set("X-Anthropic-Beta", "b")
	require.Equal(t, want, requestWith(t, openrouter.Config{
		App:    openrouter.App{URL: "https://example.com", Title: "Mine", Categories: []string{"cli-agent", "game"}},
		Header: http.Header{"x-anthropic-beta": {"b"}, "authorization": {"other"}},
	}).Header)
}

func TestBaseURL(t *testing.T) {
	for base, want := range map[string]string{
		"":                            "https://openrouter.ai/api/v1/chat/completions",
		"http://example.com:8000":     "http://example.com:8000/chat/completions",
		"https://example.com/v1/":     "https://example.com/v1/chat/completions",
		"https://example.com/v1?v=25": "https://example.com/v1/chat/completions?v=25",
	} {
		require.Equal(t, want, requestWith(t, openrouter.Config{BaseURL: base}).URL.String())
	}
}

func TestKeyIsNeverPrinted(t *testing.T) {
	cfg := openrouter.Config{APIKey: testKey, Header: http.Header{"X-Secret": {testKey}}, Transport: plain(hello)}
	client := newClient(t, cfg)
	for _, value := range []any{cfg, &cfg, struct{ Config openrouter.Config }{cfg}, client, *client} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
			require.NotContains(t, fmt.Sprintf(verb, value), testKey, "%s of %T", verb, value)
		}
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		require.NotContains(t, string(encoded), testKey)
	}
}

func TestKeyIsNeverInAnError(t *testing.T) {
	key := quote(testKey)
	for _, reply := range []responder{
		respond(401, `{"error":{"code":`+key+`,"message":`+key+`,"metadata":{"raw":`+key+`,"provider_name":`+key+`}}}`),
		respond(500, "Authorization: Bearer "+testKey),
		respond(307, "", "Location", "https://example.com/?key="+testKey),
		plain("Bearer " + testKey),
		plain(`{"provider":` + key + `,"error":{"message":` + key + `}}`),
		broken(fmt.Errorf("cannot send %s", testKey)),
	} {
		client := once(t, reply)
		_, chatErr := client.Complete(t.Context(), hi)
		_, keyErr := client.Key(t.Context())
		for _, err := range []error{chatErr, keyErr} {
			require.ErrorContains(t, err, "[key]")
			require.NotContains(t, fmt.Sprintf("%+v", *typed(t, err)), testKey)
		}
	}
}
