package serve_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/serve"
)

// internal/inspectortest uses the page in a browser.

func TestTheInspectorIsServedToAnybodyUnderAStrictPolicy(t *testing.T) {
	s := newWorld(t).serve(func(cfg *serve.Config) { cfg.Inspector = true })
	for path, mediaType := range map[string]string{
		"/": "text/html", "/inspector/main.js": "text/javascript", "/inspector/lib/preact.mjs": "text/javascript",
		"/inspector/styles/base.css": "text/css", "/inspector/lib/dagre.LICENSE": "text/plain",
	} {
		resp := s.send("", "GET "+path, "")
		resp.Body.Close()
		require.Equal(t, http.StatusOK, resp.StatusCode, path)
		require.Equal(t, mediaType+"; charset=utf-8", resp.Header.Get("Content-Type"))
		require.Equal(t, "nosniff", resp.Header.Get("X-Content-Type-Options"))
		require.Equal(t, "no-referrer", resp.Header.Get("Referrer-Policy"))
		policy := resp.Header.Get("Content-Security-Policy")
		require.Contains(t, policy, "default-src 'none'; script-src 'self';")
		require.Contains(t, policy, "frame-ancestors 'none'")
		require.NotContains(t, policy, "unsafe")

		again := s.send("", "GET "+path, "", "If-None-Match", resp.Header.Get("ETag"))
		again.Body.Close()
		require.Equal(t, http.StatusNotModified, again.StatusCode)
	}
	s.refused(http.StatusNotFound, "", "GET /inspector/", "")
	s.refused(http.StatusUnauthorized, "", "GET /runs", "")
}

func TestTheInspectorIsOffByDefault(t *testing.T) {
	s := newWorld(t).serve()
	s.refused(http.StatusNotFound, "", "GET /", "")
	s.refused(http.StatusNotFound, "", "GET /inspector/main.js", "")
}
