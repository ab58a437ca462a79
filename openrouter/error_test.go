package openrouter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func failing(status int, header ...string) responder {
	return respond(status, fmt.Sprintf(`{"error":{"code":%d,"message":"No"}}`, status), header...)
}

func TestStatusesAreClassifiedWhereverTheyStand(t *testing.T) {
	for _, c := range []struct {
		statuses  []int
		kind      model.ErrorKind
		retryable bool
		usage     model.Usage
	}{
		{[]int{400, 412, 413, 422}, model.ErrInvalidRequest, false, unbilled},
		{[]int{401}, model.ErrAuthentication, false, unbilled},
		{[]int{402}, model.ErrPayment, false, unbilled},
		{[]int{403}, model.ErrForbidden, false, unbilled},
		{[]int{404}, model.ErrNotFound, false, unbilled},
		{[]int{429}, model.ErrRateLimited, true, unbilled},
		{[]int{408, 504, 524}, model.ErrTimeout, true, unpriced},
		{[]int{500, 502, 503, 529}, model.ErrUnavailable, true, unbilled},
	} {
		for _, status := range c.statuses {
			body := fmt.Sprintf(`{"error":{"code":%d,"message":"No"},"choices":null}`, status)
			want := &model.Error{Kind: c.kind, Service: "openrouter", Status: status, Message: "No", Retryable: c.retryable}
			for _, reply := range []responder{respond(status, body), respond(status, "No\n")} {
				resp, err := once(t, reply).Complete(t.Context(), hi)
				require.Equal(t, want, err)
				require.Equal(t, c.usage, resp.Usage)
			}
			for _, reply := range []responder{plain("\n " + body), plain(`{"choices":[` + body + `]}`), streamed(keepAlive + events(body))} {
				resp, err := collect(t, once(t, reply))
				require.Equal(t, want, err)
				require.Equal(t, unpriced, resp.Usage, "an error inside 200 may have been billed")
			}
		}
	}
}

func TestErrorsAreClassifiedByWhatTheySay(t *testing.T) {
	for _, c := range []struct {
		status    int
		error     string
		kind      model.ErrorKind
		code      string
		retryable bool
	}{
		{400, `{"code":400,"message":"This endpoint's maximum context length is 8 tokens."}`, model.ErrContextLength, "", false},
		{400, `{"code":400,"metadata":{"raw":"Prompt is too long"}}`, model.ErrContextLength, "", false},
		{500, `{"code":500,"metadata":{"error_type":"context_length_exceeded"}}`, model.ErrContextLength, "context_length_exceeded", false},
		{400, `{"error_type":"content_policy_violation"}`, model.ErrForbidden, "content_policy_violation", false},
		{429, `{"code":"insufficient_quota"}`, model.ErrPayment, "insufficient_quota", false},
		{429, `{"code":429,"message":"Rate limit exceeded: free-models-per-day"}`, model.ErrRateLimited, "", false},
		{200, `{"code":"server_error"}`, model.ErrUnavailable, "server_error", true},
		{200, `{"code":"429"}`, model.ErrRateLimited, "", true},
		{200, `{"http_status":404,"availability":{"code":"capacity_exhausted","retryable":true}}`, model.ErrNotFound, "capacity_exhausted", true},
		{503, `{"availability":{"code":"no_endpoints","retryable":false}}`, model.ErrUnavailable, "no_endpoints", false},
		{402, `{"code":1234,"message":"No","metadata":[]}`, model.ErrPayment, "", false},
	} {
		_, err := once(t, respond(c.status, `{"error":`+c.error+`}`)).Complete(t.Context(), hi)
		require.ErrorIs(t, err, c.kind, c.error)
		require.Equal(t, c.code, typed(t, err).Code, c.error)
		require.Equal(t, c.retryable, typed(t, err).Retryable, c.error)
	}
}

func TestErrorText(t *testing.T) {
	raw := func(raw string) string {
		return `{"error":{"message":"Provider returned error","metadata":{"provider_name":"Alpha","raw":` + raw + `}},"user_id":"user_1"}`
	}
	const both = "Provider returned error; Alpha says: bad schema"
	for body, want := range map[string]string{
		raw(`"bad schema"`):                              both,
		raw(`{"message":"bad schema"}`):                  both,
		raw(quote(`{"error":{"message":"bad schema"}}`)): both,
		raw(`{"detail":1}`):                              `Provider returned error; Alpha says: {"detail":1}`,
		raw(`null`):                                      "Provider returned error (provider Alpha)",
		`{"error":"just words"}`:                         "just words",
		`<html>Oops</html>`:                              "<html>Oops</html>",
		``:                                               "Bad Request",
		"x" + strings.Repeat("é", 5000):                  "x" + strings.Repeat("é", 999) + "…",
	} {
		_, err := once(t, respond(400, body)).Complete(t.Context(), hi)
		require.EqualError(t, err, "openrouter: invalid request (400): "+want)
	}
}

func TestNoAnswerIsNeverASuccess(t *testing.T) {
	for _, c := range []struct {
		reply responder
		kind  model.ErrorKind
		text  string
	}{
		{plain(`{"choices":null}`), model.ErrUnavailable, "holds no answer"},
		{plain(`{"choices":[{"message":{"content":""}}]}`), model.ErrUnavailable, "holds no answer"},
		{plain(`{"choices":[null]}`), model.ErrUnavailable, "holds no answer"},
		{plain(`null`), model.ErrUnavailable, "holds no answer"},
		{streamed(keepAlive + done), model.ErrUnavailable, "holds no answer"},
		{streamed(whole(`{"choices":[{"delta":{"content":"secret"},"finish_reason":"error"}]}`)), model.ErrUnavailable, "gave no reason"},
		{plain("\n  \n"), model.ErrBadResponse, "is empty"},
		{plain("<html>Sign in</html>"), model.ErrBadResponse, "Config.BaseURL"},
		{plain(`{"choices":"secret"}`), model.ErrBadResponse, "malformed"},
		{plain(`{"provider":{"name":"secret"}}`), model.ErrBadResponse, "malformed"},
		{streamed(whole(`{"choices":[{"delta":{"content":"secret`)), model.ErrBadResponse, "malformed"},
	} {
		_, err := collect(t, once(t, c.reply))
		require.ErrorIs(t, err, c.kind)
		require.ErrorContains(t, err, c.text)
		require.NotContains(t, err.Error(), "secret")
		require.True(t, typed(t, err).Retryable)
	}
}
