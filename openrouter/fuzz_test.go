package openrouter_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

const richContent = `"content":"a","reasoning_details":[{"type":"reasoning.text","text":"b","index":0}],` +
	`"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}}],` +
	`"annotations":[{"file":{"hash":"h","content":[]}}],"images":[{"image_url":{"url":"data:image/png;base64,YWJj"}}]`

// requireSound checks what holds whatever a server sends: an error is typed,
// and an answer can be stored and sent back.
func requireSound(t *testing.T, resp model.Response, err error) {
	require.Equal(t, 1, resp.Usage.ModelCalls)
	require.GreaterOrEqual(t, resp.Usage.Cost.Sign(), 0)
	if err != nil {
		require.NotEmpty(t, typed(t, err).Kind)
		require.Empty(t, resp.Message.ToolCalls())
		return
	}
	require.True(t, len(resp.Message.Parts) > 0 || resp.FinishReason != "" || resp.Refusal != "")
	ids := map[string]bool{"": true}
	for _, call := range resp.Message.ToolCalls() {
		require.False(t, ids[call.ID])
		ids[call.ID] = true
	}
	require.True(t, json.Valid([]byte(sentMessages(t, roundTrip(t, []model.Message{model.User("Hi"), resp.Message})...))))
}

func FuzzStream(f *testing.F) {
	f.Add(keepAlive+whole(delta(richContent), delta(richContent)), uint8(2))
	f.Add(events(says("a"), `{"error":{"code":502}}`), uint8(0))
	f.Add(strings.ReplaceAll(whole(says("a")), "\n", "\r\n"), uint8(9))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		resp, err := collect(t, once(t, streamed(stream)))
		requireSound(t, resp, err)
		require.True(t, err != nil || strings.Contains(stream, "[DONE]"))

		again, againErr := collect(t, once(t, streamed(stream).inPieces(int(size)+1)))
		require.Equal(t, err, againErr)
		require.Equal(t, resp.Message.Text(), again.Message.Text())
		require.Equal(t, resp.Usage, again.Usage)
	})
}

func FuzzPlain(f *testing.F) {
	f.Add(hello)
	f.Add(`{"choices":[{"message":{` + richContent + `}}]}`)
	f.Add(`{"provider":` + hello + `}`)
	f.Add(`{"choices":[{"message":{"images":[{"image_url":{}},{"image_url":{"url":"data:;base64,YWJj"}},{"image_url":{"url":"data:a;base64,"}}]}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		resp, err := once(t, plain(body)).Complete(t.Context(), hi)
		requireSound(t, resp, err)
		require.True(t, err != nil || json.Valid([]byte(body)))
	})
}

func FuzzError(f *testing.F) {
	f.Add(uint8(29), `{"error":{"code":429,"message":"`+testKey+`","metadata":{"raw":"{\"message\":\"a\"}","headers":{"X-RateLimit-Reset":"1"}}}}`, "1e99")
	f.Add(uint8(103), `{"error":{"http_status":503,"availability":{"retryable":true,"retry_after":-1}}}`, "NaN")
	f.Add(uint8(0), `<html>`, "Sat, 01 Jan 2000 00:00:00 GMT")
	f.Fuzz(func(t *testing.T, status uint8, body, retryAfter string) {
		resp, err := once(t, respond(400+int(status)%200, body, "Retry-After", retryAfter)).Complete(t.Context(), hi)
		require.Error(t, err)
		requireSound(t, resp, err)
		require.GreaterOrEqual(t, typed(t, err).RetryAfter.Seconds(), 0.0)
		require.NotContains(t, err.Error(), testKey)
		require.Less(t, len(err.Error()), 7000)
	})
}

// Random bytes seldom keep JSON valid, so this changes one value at a time.
func TestAnyValueMayHaveAnyType(t *testing.T) {
	const rest = `}}],"id":"g","provider":"p","usage":{"cost":1,"prompt_tokens_details":{"cached_tokens":1}}}`
	for _, body := range []string{`{"choices":[{"message":{` + richContent + rest, `{"choices":[{"delta":{` + richContent + rest} {
		for start := 1; start < len(body); start++ {
			var value json.RawMessage
			if !strings.ContainsAny(body[start-1:start], ":[") || json.NewDecoder(strings.NewReader(body[start:])).Decode(&value) != nil {
				continue
			}
			for _, other := range []string{`null`, `""`, `-1.5`, `true`, `{}`, `[]`, `[null]`} {
				changed := body[:start] + other + body[start+len(value):]
				for _, reply := range []responder{plain(changed), streamed(whole(body, changed, body))} {
					resp, err := collect(t, once(t, reply))
					requireSound(t, resp, err)
					require.True(t, other != `null` || !errors.Is(err, model.ErrBadResponse), "everything is optional: %s", changed)
				}
			}
		}
	}
}
