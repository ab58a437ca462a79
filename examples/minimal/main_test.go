package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheAnswerComesFromTheTool(t *testing.T) {
	t.Setenv("OPENROUTER_API_KEY", "")
	for date, want := range map[string]string{
		"2009-11-10": "2009-11-10: Tuesday.",
		"2024-02-29": "2024-02-29: Thursday.",
		"2023-02-29": "day out of range",
	} {
		var out strings.Builder
		require.NoError(t, ask(t.Context(), &out, "What day was "+date+"?"))
		require.Contains(t, out.String(), "a local stand-in answers")
		require.Contains(t, out.String(), want)
		require.Regexp(t, `\$0\.0\d+ for 2 calls`, out.String())
	}
}
