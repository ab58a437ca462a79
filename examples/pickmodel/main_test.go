package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRunPicksFromTheStandIn(t *testing.T) {
	t.Setenv("OPENROUTER_API_KEY", "")
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, "Why?\x1b[2J"))

	notice, report, _ := strings.Cut(out.String(), "The cheapest")
	require.Contains(t, notice, "stand-in")
	// The stand-in also lists cheaper models: one too small, one without
	// tools, one expired, and a router.
	require.Contains(t, report, `
MODEL                        CONTEXT  PROMPT  COMPLETION
openai/gpt-5-mini            400000   $0.25   $2
anthropic/claude-sonnet-4.6  1000000  $3      $15

Asking openai/gpt-5-mini: Why?`)
	require.Contains(t, report, `The stand-in for openai/gpt-5-mini was asked "Why?`)
	require.Regexp(t, `\$0\.0\d+ for 1 call`, report)
	require.NotContains(t, report, "\x1b")
}
