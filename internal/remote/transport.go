// Package remote is what the clients of MCP and A2A share: a way to one origin that knows how far
// a request has come, and the rules for what a stranger sends back.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
)

// ErrRefused marks a request that there is no use in making again.
var ErrRefused = errors.New("refused")

// Delivery is what a transport has seen of a call. The errors of the SDKs do not tell a request
// that never left from one whose answer was lost.
type Delivery struct {
	Sent   atomic.Bool
	Status atomic.Int32 // over HTTP, once there is one
}

type deliveryKey struct{}

// Track returns a context for one call, and what will be known of that.
func Track(ctx context.Context) (context.Context, *Delivery) {
	d := &Delivery{}
	return context.WithValue(ctx, deliveryKey{}, d), d
}

// DeliveryOf returns one that nobody reads, if ctx is not from [Track].
func DeliveryOf(ctx context.Context) *Delivery {
	if d, ok := ctx.Value(deliveryKey{}).(*Delivery); ok {
		return d
	}
	return &Delivery{}
}

// Declined reports whether the HTTP status says that nothing was done. A 303 points to the result.
func (d *Delivery) Declined() bool {
	status := d.Status.Load()
	return status >= http.StatusMultipleChoices && status < http.StatusInternalServerError && status != http.StatusSeeOther
}

// Unsure reports whether the HTTP status leaves it open what was done, whatever the body says.
func (d *Delivery) Unsure() bool {
	return d.Status.Load() >= http.StatusMultipleChoices && !d.Declined()
}

// Fence is the only way to a server. No request passes it to another origin, so neither a
// redirect nor a link can draw credentials or arguments there, whoever adds the credentials.
type Fence struct {
	// Origin is as [OriginOf] gives it. Header is as [Canonical] does.
	Origin string
	Header http.Header
	Next   http.RoundTripper
	// MaxBytes limits each answer. With OpenStreams, a stream of events is left to its reader.
	MaxBytes    int64
	OpenStreams bool
}

// Canonical returns a copy of header with canonical keys, which a literal need not have.
func Canonical(header http.Header) http.Header {
	copied := http.Header{}
	for name, values := range header {
		name = http.CanonicalHeaderKey(name)
		copied[name] = append(copied[name], values...)
	}
	return copied
}

// OriginOf returns the scheme, the host and the port, written in one way.
func OriginOf(u *url.URL) string {
	usual := ":80"
	if u.Scheme == "https" {
		usual = ":443"
	}
	return u.Scheme + "://" + strings.ToLower(strings.TrimSuffix(u.Host, usual))
}

// Client follows no redirect that would turn a POST into a GET.
func (f *Fence) Client() *http.Client {
	return &http.Client{Transport: f, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		const most = 5
		if len(via) > most || req.Method != via[0].Method {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// RoundTrip adds the headers, limits the answer, and notes how far a POST has come.
func (f *Fence) RoundTrip(req *http.Request) (*http.Response, error) {
	if OriginOf(req.URL) != f.Origin {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, fmt.Errorf("%w: it leads away from %s", ErrRefused, f.Origin)
	}
	ctx, d := req.Context(), &Delivery{}
	if req.Method == http.MethodPost {
		d = DeliveryOf(ctx)
	}
	d.Status.Store(0)
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { d.Sent.Store(true) }}))
	maps.Copy(req.Header, f.Header)
	passHops(req)
	res, err := f.Next.RoundTrip(req)
	// Only the standard transport is sure to trace.
	if _, traces := f.Next.(*http.Transport); err == nil || !traces && !failedToDial(err) {
		d.Sent.Store(true)
	}
	if err != nil {
		return nil, err
	}
	d.Status.Store(int32(res.StatusCode))
	if !f.OpenStreams || res.StatusCode >= http.StatusMultipleChoices || !strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") {
		res.Body = limitedBody{http.MaxBytesReader(nil, res.Body, f.MaxBytes)}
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
		err = TooLarge(over.Limit)
	}
	return n, err
}

// TooLarge is the error for a message beyond a limit.
func TooLarge(limit int64) error {
	return fmt.Errorf("%w: a message exceeds the limit of %d bytes", ErrRefused, limit)
}
