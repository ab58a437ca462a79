package openrouter

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

const (
	maxRedirects  = 5
	maxErrorBytes = 1 << 20
)

// newTransport keeps a connection for each concurrent call, where Go's default
// keeps two and dials the rest anew. It never makes calls queue for one.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dial,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		// Each HTTP/1.1 call that waits holds both, and a large body goes around them.
		ReadBufferSize:  1 << 10,
		WriteBufferSize: maxJoinedBytes,
		// Pings find a dead connection before a paid call is sent down it.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
}

// send carries every request. The reply's status is 2xx, and the caller must
// close it.
func (c *Client) send(ctx context.Context, method, target string, payload body, stream bool) (*reply, error) {
	r := newReply(ctx, c.cfg, stream)
	req := c.http.R()
	payload.attach(r.ctx, req)
	start := time.Now()
	resp, err := req.Execute(method, target)
	r.patience -= time.Since(start)
	if err != nil {
		defer r.close()
		return nil, r.explain(err, model.ErrConnection)
	}
	r.header, r.body = resp.Header(), resp.RawBody()
	if resp.IsSuccess() {
		return r, nil
	}
	defer r.close()
	// The status is the error, however little of the body can be read.
	text, _ := io.ReadAll(io.LimitReader(r, maxErrorBytes))
	return nil, statusError(resp.StatusCode(), r.header, text)
}

// get fetches and decodes ref, which is relative to the base URL or, if it
// starts with a slash, to the origin.
func get[T any](ctx context.Context, c *Client, ref string) (T, error) {
	return getUntil[T](ctx, c, ref, c.cfg.Retry.start())
}

func getUntil[T any](ctx context.Context, c *Client, ref string, policy retrier) (found T, _ error) {
	target, err := c.base.JoinPath("/").Parse(ref)
	if err != nil || !c.sameOrigin(target) {
		return found, c.redact(failure(model.ErrBadResponse, "refusing the link %q, which does not lead to %s", ref, c.base.Host))
	}
	err = policy.do(ctx, func() (final bool, _ error) {
		var value T // anew, since a failed decoding leaves some of it behind
		text, err := c.fetch(ctx, target.String())
		if err == nil {
			err = decodeDocument(text, &value)
		}
		if err == nil {
			found = value
		}
		return false, c.redact(err)
	})
	return found, err
}

func (c *Client) fetch(ctx context.Context, target string) ([]byte, error) {
	r, err := c.send(ctx, http.MethodGet, target, nil, false)
	if err != nil {
		return nil, err
	}
	defer r.close()
	return r.readAll(new(bytes.Buffer))
}

// decodeDocument decodes the body of a 200, which may be an error all the same.
func decodeDocument[T any](text []byte, value *T) error {
	var envelope errorEnvelope
	if wirejson.Unmarshal(text, &envelope) == nil && envelope.Error != nil {
		return envelope.Error.typed(http.StatusOK, nil)
	}
	if err := wirejson.Unmarshal(text, value); err != nil {
		return malformed(err, string(text))
	}
	return nil
}

func (c *Client) sameOrigin(u *url.URL) bool {
	return u.Scheme == c.base.Scheme && strings.EqualFold(u.Host, c.base.Host)
}

// checkRedirect keeps the key and the prompt on the configured origin. Go by
// itself would pass the key to another port or a subdomain, and after a 301
// or 302 would send a GET with no prompt.
func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	if c.sameOrigin(next.URL) && next.Method == via[0].Method && len(via) <= maxRedirects {
		return nil
	}
	return http.ErrUseLastResponse
}

func failure(kind model.ErrorKind, format string, args ...any) *model.Error {
	return &model.Error{Kind: kind, Service: service, Message: fmt.Sprintf(format, args...), Retryable: passes(kind)}
}
