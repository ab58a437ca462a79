package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestModels(t *testing.T) {
	d := newDesk(t)
	ids := func(flags ...string) (all []string) {
		for _, l := range decoded[[]listing](d, exitOK, append([]string{"models", "--offline"}, flags...)...) {
			all = append(all, l.ID)
		}
		return all
	}
	require.Equal(t, []string{"example/small", "openai/gpt-5-mini"}, ids("--tools", "--limit", "2"))
	require.Equal(t, []string{"openrouter/auto", "anthropic/claude-sonnet-4.6", "openai/gpt-5-mini", "example/omni"},
		ids("--input", "image", "--sort", "context"))
	require.Equal(t, []string{"openai/gpt-5-mini"}, ids("--search", "MINI gpt"))
	require.Equal(t, []string{"example/no-tools"}, ids("--author", "example", "--max-prompt-price", "0.02"))
	require.Empty(t, ids("--free"))

	one := decoded[listing](d, exitOK, "models", "--offline", "openai/gpt-5-mini")
	require.True(t, one.Offline)
	require.Equal(t, "0.25", one.Endpoints[1].Prompt.String())
	require.Contains(t, d.do(exitUsage, "models", "--offline", "claude").err, "--search claude")
}

func TestModelsOfAServiceCannotInject(t *testing.T) {
	d := newDesk(t)
	d.service(openroutertest.WithModels(openroutertest.Model{ID: "a/b", Providers: []string{hostile}}, openroutertest.Model{ID: "a/" + hostile}))
	requireHarmless(t, d.do(exitOK, "models", "--free").out)
	requireHarmless(t, d.do(exitOK, "models", "a/b").out)
}
