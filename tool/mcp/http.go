package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// overHTTP returns the transport of one session, and what closes its connections.
func overHTTP(cfg *Config) (_ sdk.Transport, release func()) {
	const idle = 64 // parallel calls all go to one host
	own := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: idle, IdleConnTimeout: cfg.Timeout}
	return &sdk.StreamableClientTransport{
		Endpoint:   cfg.URL,
		HTTPClient: &http.Client{Transport: carrier{cfg, cmp.Or[http.RoundTripper](cfg.Transport, own)}, CheckRedirect: checkRedirect},
		// These are attempts to take up a broken answer, which repeat no call.
		MaxRetries: 2, DisableStandaloneSSE: true, MaxEventSize: cfg.MaxMessageBytes,
	}, own.CloseIdleConnections
}

// checkRedirect keeps headers and arguments within their origin. Any other redirect is the answer.
func checkRedirect(req *http.Request, via []*http.Request) error {
	const most = 5
	if first := via[0]; len(via) > most || req.Method != first.Method || req.URL.Scheme != first.URL.Scheme || req.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// carrier adds the headers, limits the answers, and notes how far a call has come.
type carrier struct {
	cfg  *Config
	next http.RoundTripper
}

func (c carrier) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, d := req.Context(), &delivery{}
	if req.Method == http.MethodPost {
		d = deliveryOf(ctx)
	}
	d.status.Store(0)
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { d.sent.Store(true) }}))
	for name, value := range c.cfg.Headers {
		req.Header.Set(name, value)
	}
	res, err := c.next.RoundTrip(req)
	// The host's own transport may not be one that traces.
	if err == nil || c.cfg.Transport != nil && !failedToDial(err) {
		d.sent.Store(true)
	}
	if err != nil {
		return nil, err
	}
	d.status.Store(int32(res.StatusCode))
	// The SDK limits each event of a stream, and nothing else.
	if res.StatusCode >= http.StatusMultipleChoices || !strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") {
		res.Body = limitedBody{http.MaxBytesReader(nil, res.Body, int64(c.cfg.MaxMessageBytes))}
	}
	return res, nil
}

func failedToDial(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// limitedBody rewords the error of a limit that is made for requests.
type limitedBody struct{ io.ReadCloser }

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = tooLarge(int(over.Limit))
	}
	return n, err
}

func tooLarge(limit int) error { return fmt.Errorf("a message exceeds the limit of %d bytes", limit) }
