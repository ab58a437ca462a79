package openroutertest_test

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestFaultsAsTheClientSeesThem(t *testing.T) {
	// What is billed in full is 1000 tokens at $2 and one at $0.25 a million.
	const full = "0.00200025"
	for name, tc := range map[string]struct {
		text        string
		fault       openroutertest.Fault
		kind        model.ErrorKind
		plainKind   model.ErrorKind
		billedFirst string
	}{
		"status":           {"", openroutertest.HTTPError{Status: 429}, model.ErrRateLimited, model.ErrRateLimited, "0"},
		"default status":   {"", openroutertest.HTTPError{}, model.ErrUnavailable, model.ErrUnavailable, "0"},
		"in the body":      {"", openroutertest.ErrorInBody{}, model.ErrUnavailable, model.ErrUnavailable, "0"},
		"after some text":  {"Half", openroutertest.ErrorInBody{Status: 403}, model.ErrForbidden, model.ErrForbidden, "0"},
		"null choices":     {"", openroutertest.NullChoices{}, model.ErrUnavailable, model.ErrUnavailable, "0"},
		"cut":              {"Half", openroutertest.Cut{}, model.ErrTruncated, model.ErrBadResponse, full},
		"dropped at once":  {"", openroutertest.Drop{}, model.ErrConnection, model.ErrConnection, full},
		"dropped half way": {"Half", openroutertest.Drop{}, model.ErrTruncated, model.ErrTruncated, full},
		"raw":              {"", openroutertest.Raw{Status: 503, Body: "<html>"}, model.ErrUnavailable, model.ErrUnavailable, "0"},
	} {
		t.Run(name, func(t *testing.T) {
			srv := openroutertest.Start(t)
			srv.Handle(always(openroutertest.Reply{Text: tc.text, CompletionTokens: 1000, Fault: tc.fault}))
			client := newClient(t, srv, func(c *openrouter.Config) { c.Retry.MaxAttempts = 1 })

			resp, err := model.Collect(client.Stream(t.Context(), ask("hi")))
			require.ErrorIs(t, err, tc.kind)
			require.Equal(t, tc.text, resp.Message.Text())
			require.Equal(t, tc.billedFirst, srv.Billed().Cost.String())

			_, err = client.Complete(t.Context(), ask("hi"))
			require.ErrorIs(t, err, tc.plainKind)
			require.Equal(t, 2, srv.Billed().ModelCalls)
		})
	}
}

func newClient(t *testing.T, srv *openroutertest.Server, change func(*openrouter.Config)) *openrouter.Client {
	t.Helper()
	cfg := srv.Config()
	change(&cfg)
	client, err := openrouter.New(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

func TestHTTPErrorWire(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Fail(openroutertest.HTTPError{
		Status: 429, ProviderMessage: "Slow down.", RetryAfter: 1500 * time.Millisecond,
	}))
	resp := post(t, srv, hi)
	require.Equal(t, http.StatusTooManyRequests, resp.status)
	require.Equal(t, "2", resp.header.Get("Retry-After"))
	require.JSONEq(t, `{"user_id":"user_openroutertest","error":{"code":429,"message":"Provider returned error",
		"metadata":{"provider_name":"OpenAI","raw":"Slow down."}}}`, resp.body)
}

func TestCutEndsInOrderAndDropDoesNot(t *testing.T) {
	for fault, want := range map[openroutertest.Fault]error{openroutertest.Cut{}: nil, openroutertest.Drop{}: io.ErrUnexpectedEOF} {
		srv := openroutertest.Start(t)
		srv.Script(openroutertest.Reply{Text: "Half", Fault: fault})
		resp := post(t, srv, hi+`,"stream":true`)
		require.Equal(t, want, resp.err)
		require.Len(t, events(resp.body), 1)
	}
}

func TestRawIsSentAsItIs(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Fail(openroutertest.Raw{Status: 524, ContentType: "text/html", Body: "<html>"}))
	resp := post(t, srv, hi)
	require.Equal(t, []any{524, "text/html", "<html>"}, []any{resp.status, resp.header.Get("Content-Type"), resp.body})
}

func TestSilenceAndDelayOutlastTheClient(t *testing.T) {
	srv := openroutertest.Start(t)
	client := newClient(t, srv, func(c *openrouter.Config) { c.Timeout, c.Retry.MaxAttempts = 20*time.Millisecond, 1 })
	for _, reply := range []openroutertest.Reply{
		{Fault: openroutertest.Silence{}},
		{Fault: openroutertest.Silence{KeepAlive: time.Millisecond}},
		{Text: "late", Delay: time.Hour},
	} {
		srv.Handle(always(reply))
		_, err := model.Collect(client.Stream(t.Context(), ask("hi")))
		require.ErrorIs(t, err, model.ErrTimeout)
	}
}

func TestCancelledStreamIsBilled(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Reply{Text: "Half", Cost: model.MustUSD("0.04"), Fault: openroutertest.Silence{}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range srv.Client().Stream(ctx, ask("hi")) {
		cancel()
	}
	require.ErrorIs(t, last, context.Canceled)
	require.Equal(t, "0.04", srv.Billed().Cost.String())
	require.Eventually(t, func() bool {
		record, err := srv.Client().Generation(t.Context(), "gen-1")
		return err == nil && record.Cancelled
	}, time.Minute, time.Millisecond)
}
