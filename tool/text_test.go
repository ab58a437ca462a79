package tool_test

import (
	"context"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/tool"
)

var echoText = tool.Text("echo", "", func(_ context.Context, text string) (string, error) { return text, nil },
	tool.Keyed(func(text string) string { return text }))

func FuzzTextArrivesAsWritten(f *testing.F) {
	for _, text := range []string{"", "null", " a\r\n\tb\x00 ", `{"input":"<x>"}`, "```sql\nselect '\\n'\n```\n", "\u2028😀"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("no model can write that")
		}
		call := tool.TextCall(text)
		result, err := echoText.Call(t.Context(), call)
		require.NoError(t, err)
		key, err := echoText.Spec().Key(t.Context(), call)
		require.NoError(t, err)
		shown, err := tool.TextOf(call.Arguments)
		require.NoError(t, err)
		require.Equal(t, []string{text, text, text}, []string{result.Text, key, shown})
	})
}

func TestTextThatTwoReadersCouldTakeDifferentlyIsRefused(t *testing.T) {
	require.NoError(t, echoText.Spec().Validate())
	for _, arguments := range []string{"", "raw", `{"input":null}`, `{"input":1}`, `{"input":"a","input":"b"}`, `{"input":"a","Input":"b"}`} {
		_, err := echoText.Call(t.Context(), tool.Call{Arguments: arguments})
		require.ErrorContains(t, err, "invalid arguments", arguments)
		_, err = tool.TextOf(arguments)
		require.Error(t, err, arguments)
	}
}
