package openroutertest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestMediaThatTheServiceRefuses(t *testing.T) {
	srv := openroutertest.Start(t)
	for want, fields := range map[string]string{
		"requires stream":      hi + `,"modalities":["text","audio"]`,
		"unknown value":        hi + `,"modalities":["smell"]`,
		"support image output": hi + `,"modalities":["image"]`,
		"support video input":  messages(`{"role":"user","content":[{"type":"video_url","video_url":{"url":"https://example.com/x"}}]}`),
	} {
		require.Contains(t, post(t, srv, fields).body, want)
	}
	require.Zero(t, srv.Billed().TotalTokens)
}
