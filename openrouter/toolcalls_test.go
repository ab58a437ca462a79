package openrouter_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentmesh/agentmesh/model"
)

// calls returns a chunk with one fragment of a call. It leaves out a negative
// index and an empty id or name.
func calls(index int, id, name, arguments string) string {
	var outer, inner string
	if index >= 0 {
		outer = fmt.Sprintf(`"index":%d,`, index)
	}
	if id != "" {
		outer += `"id":` + quote(id) + `,`
	}
	if name != "" {
		inner = `"name":` + quote(name) + `,`
	}
	return delta(`"tool_calls":[{` + outer + `"function":{` + inner + `"arguments":` + quote(arguments) + `}}]`)
}

func TestToolCallFragments(t *testing.T) {
	for name, c := range map[string]struct {
		chunks []string
		want   []string // id, name and arguments; * is an id of our making
	}{
		"one index, two ids": {
			[]string{calls(0, "a", "f", `{"x"`), calls(0, "", "", `:1}`), calls(0, "b", "f", ``), calls(0, "", "", `{}`)},
			[]string{`a f {"x":1}`, `b f {}`}},
		"interleaved without ids": {
			[]string{calls(1, "", "g", `{"y"`), calls(0, "", "f", `{"x"`), calls(1, "", "", `:2}`), calls(0, "", "", `:1}`)},
			[]string{`* f {"x":1}`, `* g {"y":2}`}},
		"no index": {
			[]string{calls(-1, "a", "f", `{`), calls(-1, "", "", `}`), calls(-1, "b", "g", `{`), calls(-1, "", "", `} `)},
			[]string{`a f {}`, `b g {} `}},
		"one id for two calls": {
			[]string{calls(0, "a", "f", `{}`), calls(1, "a", "f", `{}`)},
			[]string{`a f {}`, `* f {}`}},
		"nothing but the arguments tells them apart": {
			[]string{calls(0, "", "f", "{\"x\":1}\n"), calls(0, "", "f", ` {"x":2}`)},
			[]string{"* f {\"x\":1}\n", `* f  {"x":2}`}},
		"braces in a string, name repeated": {
			[]string{calls(0, "a", "f", `{"x":"\"}`), calls(0, "a", "f", `{"}`)},
			[]string{`a f {"x":"\"}{"}`}},
		"id after the name": {
			[]string{calls(0, "", "f", `{`), calls(0, "a", "", `}`)},
			[]string{`a f {}`}},
		"no arguments": {
			[]string{delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"f"}}]`), calls(1, "b", "g", "")},
			[]string{`a f `, `b g `}},
		"arguments as an object": {
			[]string{delta(`"tool_calls":[{"id":"a","function":{"name":"f","arguments":{"x":1}}}]`)},
			[]string{`a f {"x":1}`}},
		"placeholders": {[]string{says("Hi"), calls(0, "", "", ""), delta(`"tool_calls":[null]`)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			resp, err := collect(t, once(t, streamed(whole(c.chunks...))))
			require.NoError(t, err)
			var got []string
			ids := map[string]bool{}
			for _, call := range resp.Message.ToolCalls() {
				ids[call.ID] = true
				if strings.HasPrefix(call.ID, "call_") {
					call.ID = "*"
				}
				got = append(got, call.ID+" "+call.Name+" "+call.Arguments)
			}
			require.Equal(t, c.want, got)
			require.Len(t, ids, len(got))
		})
	}
}

func TestPlainToolCallsAreNeverJoined(t *testing.T) {
	const call = `{"index":0,"id":"a","function":{"name":"f"}}`
	resp, err := once(t, plain(`{"choices":[{"message":{"tool_calls":[`+call+`,`+call+`]}}]}`)).Complete(t.Context(), hi)
	require.NoError(t, err)
	got := resp.Message.ToolCalls()
	require.Len(t, got, 2)
	require.Equal(t, model.ToolCall{ID: "a", Name: "f"}, got[0])
	require.Regexp(t, `^call_\w+$`, got[1].ID)
}

func TestToolCallsSurviveAnyFragmentation(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		style := rapid.SampledFrom([]string{"own index", "index 0", "no index"}).Draw(r, "style")
		repeatID, repeatName := rapid.Bool().Draw(r, "repeat id"), rapid.Bool().Draw(r, "repeat name")
		var want []model.ToolCall
		var queues [][]string
		for i := range rapid.IntRange(1, 4).Draw(r, "calls") {
			value := quote(rapid.StringOf(rapid.RuneFrom([]rune(`{}"\ aé😀`))).Draw(r, "value"))
			call := model.ToolCall{
				ID: fmt.Sprint("c", i), Name: rapid.SampledFrom([]string{"f", "g"}).Draw(r, "name"),
				Arguments: `{"a":[{},{"b":` + value + `}]}`,
			}
			want = append(want, call)
			index, id, name := map[string]int{"own index": i, "no index": -1}[style], call.ID, call.Name
			var queue []string
			for rest := []rune(call.Arguments); len(rest) > 0; {
				n := min(len(rest), rapid.IntRange(0, 9).Draw(r, "length"))
				queue, rest = append(queue, calls(index, id, name, string(rest[:n]))), rest[n:]
				if !repeatID {
					id = ""
				}
				if !repeatName {
					name = ""
				}
			}
			queues = append(queues, queue)
		}

		var chunks []string
		for len(queues) > 0 {
			next := 0
			if style == "own index" {
				next = rapid.IntRange(0, len(queues)-1).Draw(r, "next")
			}
			chunks = append(chunks, queues[next][0])
			if queues[next] = queues[next][1:]; len(queues[next]) == 0 {
				queues = slices.Delete(queues, next, next+1)
			}
		}
		resp, err := collect(t, once(t, streamed(whole(chunks...))))
		require.NoError(r, err)
		require.Equal(r, want, resp.Message.ToolCalls())
	})
}
