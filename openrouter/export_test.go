package openrouter

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// DialInMemory leads the client's own transport to a server in memory, where the clock can be
// synctest's. It returns the count of dials.
func (c *Client) DialInMemory(server *httptest.Server) *atomic.Int32 {
	theirs, dials := server.Client().Transport.(*http.Transport), new(atomic.Int32)
	transport := c.http.GetClient().Transport
	p, secure := transport.(*pacer)
	if secure {
		transport = p.Transport
	}
	own := transport.(*http.Transport)
	own.Proxy, own.TLSClientConfig = nil, theirs.TLSClientConfig.Clone()
	own.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if dials.Add(1); !secure {
			return theirs.DialContext(ctx, network, address)
		}
		conn, err := theirs.DialTLSContext(ctx, network, address)
		return conn.(*tls.Conn).NetConn(), err // the handshake is still to come
	}
	return dials
}
