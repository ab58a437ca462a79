package mcp

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentmesh/agentmesh/internal/remote"
)

// overHTTP returns the transport of one session, and what closes its connections.
func overHTTP(cfg *Config) (_ sdk.Transport, release func()) {
	const idle = 64 // parallel calls all go to one host
	own := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: idle, IdleConnTimeout: cfg.Timeout}
	address, _ := url.Parse(cfg.URL) // it has been checked
	fence := &remote.Fence{
		Origin: remote.OriginOf(address), Header: remote.Canonical(cfg.Header), Next: cmp.Or[http.RoundTripper](cfg.Transport, own),
		MaxBytes: int64(cfg.MaxMessageBytes), OpenStreams: true, // the SDK limits each event, and nothing else
	}
	// A server of ours then answers in time, and no sooner than it must.
	fence.Header.Add(preferHeader, fmt.Sprintf("wait=%d", int(cfg.Timeout.Seconds()*0.9)))
	return &sdk.StreamableClientTransport{
		Endpoint: cfg.URL, HTTPClient: fence.Client(),
		// These are attempts to take up a broken answer, which repeat no call.
		MaxRetries: 2, DisableStandaloneSSE: true, MaxEventSize: cfg.MaxMessageBytes,
	}, own.CloseIdleConnections
}
