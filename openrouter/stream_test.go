package openrouter_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func TestStreamShowsTextLiveAndCallsLast(t *testing.T) {
	stream := events(delta(`"reasoning":"Hm"`), says(""), says("One moment."), calls(0, "a", "f", "{"), calls(0, "", "", "}"),
		`{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`, `{"choices":[],`+pricedUsage+`}`) + done
	var got []model.Delta
	for d, err := range once(t, respond(200, stream, "Content-Type", eventStream, "X-Generation-Id", "gen-9")).Stream(t.Context(), hi) {
		require.NoError(t, err)
		got = append(got, d)
	}
	require.Equal(t, []model.Delta{{Reasoning: "Hm"}, {Text: "One moment."}, {
		Parts: []model.Part{model.ToolCall{ID: "a", Name: "f", Arguments: "{}"}},
		End:   &model.Receipt{ID: "gen-9", FinishReason: model.FinishToolCalls, Usage: priced},
	}}, got)
}

func TestStreamFraming(t *testing.T) {
	noise := strings.Repeat(keepAlive, 500) + "retry: 100\n\n" + strings.Repeat(": x\n", 500) + "\n\n\nevent: ping\n\ndata:\n\n"
	normal := whole(says("Hé"), says("llo"))
	for name, stream := range map[string]string{
		"comments and retry blocks": noise + events(says("Hé")) + noise + whole(says("llo")),
		"CRLF":                      strings.ReplaceAll(normal, "\n", "\r\n"),
		"CR":                        strings.ReplaceAll(normal, "\n", "\r"),
		"no space":                  strings.ReplaceAll(normal, "data: ", "data:"),
		"several lines":             strings.ReplaceAll(normal, `"choices":`, "\"choices\":\ndata: "),
		"byte order mark":           "\ufeff" + normal,
		"more after the end":        normal + events(says("!")),
	} {
		for _, size := range []int{1, 2, 7, 4096} {
			resp, err := collect(t, once(t, streamed(stream).inPieces(size)))
			require.NoError(t, err, name)
			require.Equal(t, "Héllo", resp.Message.Text(), name)
			require.Equal(t, priced, resp.Usage, name)
		}
	}
}

func TestStreamYieldsAnEventBeforeReadingOn(t *testing.T) {
	for _, newline := range []string{"\n", "\r\n", "\r"} {
		first := strings.ReplaceAll(events(says("Hi")), "\n", newline)
		reply := streamed(first).through(func(_ context.Context, body io.Reader) io.Reader {
			return io.MultiReader(body, readerFunc(func([]byte) (int, error) {
				t.Errorf("an event that ends in %q was held back", newline)
				return 0, io.EOF
			}))
		})
		for d, err := range once(t, reply.inPieces(1)).Stream(t.Context(), hi) {
			require.NoError(t, err)
			require.Equal(t, "Hi", d.Text)
			break
		}
	}
}

func TestCutAnswerNeverPassesForSuccess(t *testing.T) {
	drop := func(_ context.Context, body io.Reader) io.Reader {
		return io.MultiReader(body, iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	stream := keepAlive + whole(says("Hé"), says("llo"), calls(0, "a", "f", "{}"))
	for n := range len(stream) {
		for _, reply := range []responder{streamed(stream[:n]), streamed(stream[:n]).through(drop)} {
			resp, err := collect(t, once(t, reply))
			require.ErrorIs(t, err, model.ErrTruncated, "cut at %d", n)
			require.Contains(t, []string{"", "Hé", "Héllo"}, resp.Message.Text())
			require.Empty(t, resp.Message.ToolCalls(), "nobody may run a call of a failed turn")
			if strings.Contains(stream[:n], events(lastChunk)) {
				require.Equal(t, priced, resp.Usage)
			} else {
				require.Equal(t, unpriced, resp.Usage)
			}
		}
	}
	for n := range len(hello) {
		resp, err := once(t, plain(hello[:n])).Complete(t.Context(), hi)
		require.ErrorIs(t, err, model.ErrBadResponse, "cut at %d", n)
		require.Equal(t, unpriced, resp.Usage)
		_, err = once(t, plain(hello[:n]).through(drop)).Complete(t.Context(), hi)
		require.ErrorIs(t, err, model.ErrTruncated, "dropped at %d", n)
	}
}

func TestErrorMidStreamKeepsOutputAndUsage(t *testing.T) {
	const failure = `"error":{"code":502,"message":"Provider returned error","metadata":{"raw":"overloaded"}}`
	begun := keepAlive + events(`{"id":"gen-1","provider":"Alpha"}`, says("Hel"), calls(0, "a", "f", "{}"))
	for name, rest := range map[string]string{
		"with the usage":   events(`{`+failure+`,`+pricedUsage+`}`) + done,
		"before the usage": events(`{`+failure+`}`, says("lo"), lastChunk) + done,
		"in the choice":    events(`{"choices":[{"finish_reason":"error",` + failure + `}],` + pricedUsage + `}`),
		"before rubbish":   events(`{`+failure+`,`+pricedUsage+`}`, `{`),
	} {
		resp, err := collect(t, once(t, streamed(begun+rest)))
		require.EqualError(t, err, "openrouter: unavailable (502): Provider returned error; Alpha says: overloaded", name)
		require.Equal(t, "gen-1", typed(t, err).GenerationID)
		require.Equal(t, []model.Part{model.Text{Text: "Hel"}}, resp.Message.Parts, name)
		require.Equal(t, priced, resp.Usage, name)
	}
}

func TestStreamTakesAnEventOfMegabytes(t *testing.T) {
	text := strings.Repeat("x", 3<<20)
	resp, err := collect(t, once(t, streamed(whole(delta(`"content":"`+text+`"`))).inPieces(1400)))
	require.NoError(t, err)
	require.Equal(t, len(text), strings.Count(resp.Message.Text(), "x"))
}
