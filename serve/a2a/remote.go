package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// errRefused marks a request that there is no use in making again.
var errRefused = errors.New("refused")

// fence is the only way to a remote agent. No request passes it to another origin, so neither a
// card nor a redirect can draw credentials or tasks there, whoever adds the credentials.
type fence struct {
	origin   string
	header   http.Header
	next     http.RoundTripper
	maxBytes int64
}

func originOf(u *url.URL) string {
	usual := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	return u.Scheme + "://" + strings.ToLower(strings.TrimSuffix(u.Host, ":"+usual))
}

func (f *fence) RoundTrip(r *http.Request) (*http.Response, error) {
	if originOf(r.URL) != f.origin {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, fmt.Errorf("%w: it leads away from %s", errRefused, f.origin)
	}
	r = r.Clone(r.Context())
	maps.Copy(r.Header, f.header)
	resp, err := f.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if code := resp.StatusCode; code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusRequestEntityTooLarge {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("%w: %d %s", errRefused, code, http.StatusText(code))
	}
	resp.Body = limitedBody{http.MaxBytesReader(nil, resp.Body, f.maxBytes)}
	return resp, nil
}

type limitedBody struct{ io.ReadCloser }

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = fmt.Errorf("%w: the answer has more than %d bytes", errRefused, over.Limit)
	}
	return n, err
}

// isPassing reports whether a request that has failed may succeed if it is made again.
func isPassing(err error) bool {
	if _, answered := errors.AsType[*sdk.Error](err); answered {
		return errors.Is(err, sdk.ErrServerError) || errors.Is(err, sdk.ErrInternalError)
	}
	return !errors.Is(err, errRefused)
}

// remote is an agent whose card has been read. Of that only flags are kept: its text is the
// word of a stranger, and goes to no model.
type remote struct {
	*a2aclient.Client
	streams, deduplicates, takesOnlyData bool
}

func (f *fence) connect(ctx context.Context, at *url.URL) (*remote, error) {
	if !strings.HasSuffix(at.Path, ".json") {
		at = at.JoinPath(a2asrv.WellKnownAgentCardPath)
	}
	web := &http.Client{Transport: f}
	card, err := agentcard.NewResolver(web).Resolve(ctx, at.String())
	if err != nil {
		return nil, err
	}
	usable := slices.DeleteFunc(card.SupportedInterfaces, func(i *sdk.AgentInterface) bool {
		u, err := parseURL(cmp.Or(i, &sdk.AgentInterface{}).URL)
		return err != nil || originOf(u) != f.origin
	})
	client, err := a2aclient.NewFromEndpoints(ctx, usable, a2aclient.WithJSONRPCTransport(web), a2aclient.WithRESTTransport(web))
	if err != nil { // which quotes the card
		return nil, fmt.Errorf("%w: its card offers neither JSON-RPC nor HTTP+JSON of A2A %s at %s", errRefused, sdk.Version, f.origin)
	}
	return &remote{
		Client: client, streams: card.Capabilities.Streaming,
		deduplicates:  slices.ContainsFunc(card.Capabilities.Extensions, func(e sdk.AgentExtension) bool { return e.URI == extension }),
		takesOnlyData: slices.Equal(card.DefaultInputModes, []string{dataMode}),
	}, nil
}
