package openrouter

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
)

const (
	// seekers is how many requests may be in search of a connection at once.
	seekers = 4
	// A request stops waiting to be one of them after a stall in which none has found
	// a connection, or after longestWait.
	stall       = time.Second
	longestWait = 5 * time.Second
)

// pacer keeps a burst of requests from opening a connection each, where HTTP/2 lets
// them share a few. net/http dials for every request that finds no free stream, and its
// remedies, MaxConnsPerHost and StrictMaxConcurrentRequests, make calls wait for other
// calls to end. Here they wait only for a handshake.
type pacer struct {
	*http.Transport
	seeking chan struct{}
	found   atomic.Int64 // counts the requests that got a connection
	// unshared is set while the server speaks HTTP/1.1, where each call needs its own.
	unshared atomic.Bool
}

// paced returns the transport for the one origin of a client.
func paced(t *http.Transport, origin *url.URL) http.RoundTripper {
	if origin.Scheme != "https" {
		return t
	}
	return &pacer{Transport: t, seeking: make(chan struct{}, seekers)}
}

func (p *pacer) RoundTrip(req *http.Request) (*http.Response, error) {
	if p.unshared.Load() {
		resp, err := p.Transport.RoundTrip(req)
		if err == nil && resp.ProtoMajor == 2 {
			p.unshared.Store(false)
		}
		return resp, err
	}
	var seeking atomic.Bool
	seeking.Store(p.await(req.Context()))
	makeWay := func() {
		if seeking.Swap(false) {
			<-p.seeking
		}
	}
	defer makeWay()
	if p.unshared.Load() { // as has come to light meanwhile
		makeWay()
	}
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if conn, ok := got.Conn.(*tls.Conn); ok && !got.Reused {
			p.unshared.Store(conn.ConnectionState().NegotiatedProtocol != "h2")
		}
		p.found.Add(1)
		makeWay()
	}}
	// If the context has ended, the transport says so and sends nothing.
	return p.Transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
}

// await takes a place among the seekers, or returns false if the request is to go on
// without one.
func (p *pacer) await(ctx context.Context) bool {
	select {
	case p.seeking <- struct{}{}:
		return true
	default:
	}
	check := time.NewTicker(stall)
	defer check.Stop()
	for range longestWait / stall {
		before := p.found.Load()
		select {
		case p.seeking <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		case <-check.C:
			if p.found.Load() == before {
				return false
			}
		}
	}
	return false
}
