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
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(new(net.Buffers(slices.Clone(b)))), nil }
		req.Body, err = req.GetBody()
	}
	return err
}
