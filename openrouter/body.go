package openrouter

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"

	"github.com/go-resty/resty/v2"
)

// body is a request's body in pieces that never change, so that a long history
// is sent from where the transcript keeps it.
type body [][]byte

// maxJoinedBytes is the size up to which a copy costs less than a second write:
// net/http sends the headers apart unless the body is in one piece.
const maxJoinedBytes = 16 << 10

type bodyKey struct{}

func (b body) size() (n int) {
	for _, piece := range b {
		n += len(piece)
	}
	return n
}

// attach gives req the body and the context.
func (b body) attach(ctx context.Context, req *resty.Request) {
	switch size := b.size(); {
	case size > maxJoinedBytes:
		// Resty would copy any reader but a bytes.Reader, so the pieces go around it.
		ctx = context.WithValue(ctx, bodyKey{}, b)
	case size > 0:
		req.SetBody(bytes.NewReader(bytes.Join(b, nil)))
	}
	req.SetContext(ctx)
}

// attachPieces is resty's hook for the request that it has built.
func attachPieces(_ *resty.Client, req *http.Request) (err error) {
	if b, ok := req.Context().Value(bodyKey{}).(body); ok {
		req.ContentLength = int64(b.size())
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(new(net.Buffers(slices.Clone(b)))), nil }
		req.Body, err = req.GetBody()
	}
	return err
}
