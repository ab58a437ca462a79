package openroutertest_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func thinkAndCall() openroutertest.Reply {
	return openroutertest.Reply{Reasoning: "I should look it up.", ToolCalls: []model.ToolCall{{ID: "a", Name: "f", Arguments: "{}"}}}
}

// converse answers every tool call, and returns the provider of each turn.
func converse(srv *openroutertest.Server, call caller, req model.Request, turns int) ([]string, error) {
	var providers []string
	for range turns {
		resp, err := call(srv, req)
		if err != nil {
			return providers, err
		}
		providers = append(providers, resp.Provider)
		req.Messages = append(req.Messages, resp.Message, model.ToolMessage(model.ToolResult{CallID: "a", Text: "ok"}))
	}
	return providers, nil
}

func TestSignedReasoningSurvivesTheClient(t *testing.T) {
	bothWays(t, func(t *testing.T, call caller) {
		srv := openroutertest.Start(t)
		srv.Handle(always(thinkAndCall()))
		_, err := converse(srv, call, ask("hi"), 3)
		require.NoError(t, err)
		require.Equal(t, 2, strings.Count(string(srv.Requests()[2].Body), `"signature"`))
	})
}

func TestDamagedReasoningIsRefused(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Handle(always(thinkAndCall()))
	resp, err := srv.Client().Complete(t.Context(), ask("hi"))
	require.NoError(t, err)
	entry := strings.Trim(model.PartsOf[model.Reasoning](resp.Message)[0].Details, "[]")
	sendBack := func(entries string) response {
		return post(t, srv, messages(user, `{"role":"assistant","reasoning_details":[`+entries+`],"tool_calls":[`+callA+`]}`, resultA))
	}
	require.Equal(t, http.StatusOK, sendBack(entry).status)

	for entries, want := range map[string]string{
		"": "missing or was modified",
		strings.Replace(entry, "look", "make", 1):                    "missing or was modified",
		strings.Replace(entry, `"signature":"`, `"signature":"x`, 1): "missing or was modified",
		strings.Replace(entry, `"signature"`, `"other"`, 1):          "invalid signature",
		entry + "," + entry: "duplicate reasoning.text",
	} {
		refusal := sendBack(entries)
		require.Equal(t, http.StatusBadRequest, refusal.status)
		require.Contains(t, refusal.body, want)
	}
}

func TestAlternatingUpstreams(t *testing.T) {
	bothWays(t, func(t *testing.T, call caller) {
		srv, req := openroutertest.Start(t, openroutertest.WithAlternatingUpstreams()), ask("hi")
		srv.Handle(always(thinkAndCall()))
		providers, err := converse(srv, call, req, 3)
		require.ErrorContains(t, err, "it is from OpenAI, not Azure")
		require.Equal(t, []string{"OpenAI"}, providers)

		for _, provider := range []string{"OpenAI", "Azure"} {
			req.SessionID = "with " + provider
			providers, err = converse(srv, call, req, 3)
			require.NoError(t, err)
			require.Equal(t, []string{provider, provider, provider}, providers)
		}
	})
}
