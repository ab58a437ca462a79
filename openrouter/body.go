package openrouter

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/go-resty/resty/v2"
)

// body is a request's body in pieces that never change, so that a long history
// is sent from where the transcript keeps it.
type body [][]byte

// maxJoinedBytes is the size up to which a copy spares a second write: net/http sends
// the headers apart unless the body is in one piece and fits into its buffer.
const maxJoinedBytes = 2 << 10

type bodyKey struct{}

func (b body) size() (n int) {
	for _, piece := range b {
		n += len(piece)
	}
	return n
}

// attach gives req the body and the context.
func (b body) attach(ctx context.Context, req *resty.Request) {
	if size := b.size(); size > 0 && size <= maxJoinedBytes {
		req.SetBody(bytes.NewReader(bytes.Join(b, nil)))
		b = nil
	}
	// Resty would copy any reader but a bytes.Reader, so the pieces go around it. Even
	// none are set, since a transport may make this request within another's context.
	req.SetContext(context.WithValue(ctx, bodyKey{}, b))
}

// attachPieces is resty's hook for the request that it has built.
func attachPieces(_ *resty.Client, req *http.Request) (err error) {
	if b, _ := req.Context().Value(bodyKey{}).(body); b != nil {
		req.ContentLength = int64(b.size())
		req.GetBody = func() (io.ReadCloser, error) { return &bodyReader{net.Buffers(slices.Clone(b))}, nil }
		req.Body, err = req.GetBody()
	}
	return err
}

// bodyReader holds the pieces that have yet to be sent.
type bodyReader struct{ net.Buffers }

func (*bodyReader) Close() error { return nil }

// gatheringConn writes the pieces of a body from where they are, in one system call.
// Without it net/http copies them through a new buffer for each request. TLS has
// buffers of its own, and never calls ReadFrom.
type gatheringConn struct{ *net.TCPConn }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		return gatheringConn{tcp}, nil
	}
	return conn, err
}

func (c gatheringConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if pieces, ok := limited.R.(*bodyReader); ok && int64(body(pieces.Buffers).size()) <= limited.N {
			n, err := pieces.WriteTo(c.TCPConn)
			limited.N -= n
			return n, err
		}
	}
	return c.TCPConn.ReadFrom(r)
}
