package openrouter

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

// Download streams a clip to w, and returns its MIME type. It costs nothing, and is tried
// again only while nothing has been written. After an error, discard what w has been given.
//
// A redirect to storage elsewhere is followed, with neither the key nor any other header
// of the client's, and never from https to http. [Config.MaxResponseBytes] limits the size.
func (c *Client) Download(ctx context.Context, clip model.Clip, w io.Writer) (mime string, err error) {
	name, err := parseTicket(clip.Ticket, videoJob)
	if err == nil && (clip.Index < 0 || w == nil) {
		err = failure(model.ErrInvalidRequest, "a download needs a writer, and a clip whose Index is not negative")
	}
	if err != nil {
		return "", c.redact(err)
	}
	target := c.videoURL(name.id) + "/content?index=" + strconv.Itoa(clip.Index)
	err = c.cfg.Retry.start().do(ctx, func() (begun bool, err error) {
		mime, begun, err = c.download(ctx, target, w)
		return begun, c.redact(err)
	})
	return mime, err
}

func (c *Client) download(ctx context.Context, target string, w io.Writer) (mime string, begun bool, err error) {
	r := newReply(ctx, c.cfg, true)
	defer r.close()
	if err := c.openContent(r, target); err != nil {
		return "", false, err
	}
	if mime = bareType(r.header.Get("Content-Type")); strings.HasPrefix(mime, "text/") || strings.HasSuffix(mime, "json") || strings.HasSuffix(mime, "xml") {
		return "", false, failure(model.ErrBadResponse, "the content is %s, and not a video", mime)
	}
	var film boxes
	for chunk := make([]byte, 32<<10); ; r.progress() {
		n, err := r.Read(chunk)
		if n > 0 {
			begun = true
			film.take(chunk[:n])
			if written, err := w.Write(chunk[:n]); err != nil {
				return "", true, fmt.Errorf("%s: writing the clip: %w", service, err)
			} else if written < n {
				return "", true, fmt.Errorf("%s: writing the clip: %w", service, io.ErrShortWrite)
			}
		}
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return "", begun, r.explain(err, model.ErrTruncated)
		case !begun || film.cut():
			return "", begun, failure(model.ErrTruncated, "the clip ends before its content does")
		case film.mp4 && !strings.HasPrefix(mime, "video/"):
			return "video/mp4", true, nil
		default:
			return mime, true, nil
		}
	}
}

// openContent gives r its header and body.
func (c *Client) openContent(r *reply, target string) error {
	req, err := http.NewRequestWithContext(r.ctx, http.MethodGet, target, nil)
	if err != nil {
		return invalid(err)
	}
	req.Header = c.cfg.header()
	req.Header.Del("Content-Type")
	req.Header.Set("Accept", "*/*")
	resp, err := (&http.Client{Transport: c.http.GetClient().Transport, CheckRedirect: c.followToStorage}).Do(req) //nolint:bodyclose // r closes it
	if err != nil {
		if refused, ok := errors.AsType[*model.Error](err); ok {
			return refused
		}
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // a link to storage is signed, and so a secret
		}
		return r.explain(err, model.ErrConnection)
	}
	switch r.header, r.body = resp.Header, resp.Body; {
	case resp.StatusCode == http.StatusOK:
		return nil
	case resp.StatusCode < http.StatusBadRequest:
		return misfit("the content came with the status %d", resp.StatusCode)
	case !c.sameOrigin(resp.Request.URL):
		return statusError(resp.StatusCode, r.header, []byte("the storage that the service redirects to refused the download"))
	}
	text, _ := io.ReadAll(io.LimitReader(r, maxErrorBytes))
	return statusError(resp.StatusCode, r.header, text)
}

// followToStorage sends the client's headers only as long as no hop has left its origin.
func (c *Client) followToStorage(next *http.Request, via []*http.Request) error {
	left := !c.sameOrigin(next.URL)
	for _, hop := range via {
		left = left || !c.sameOrigin(hop.URL)
	}
	switch {
	case len(via) > maxRedirects:
		return misfit("the download was redirected more than %d times", maxRedirects)
	case next.URL.Scheme != "https" && next.URL.Scheme != c.base.Scheme:
		return misfit("not following the download's redirect to %s, which is not https", next.URL.Host)
	case left:
		next.Header = http.Header{"User-Agent": {"agentmesh"}}
	}
	return nil
}

// boxes follows the outermost boxes of an MP4 file, each of which states its size. That
// shows a cut that HTTP cannot see, as when a proxy's own source broke off.
type boxes struct {
	mp4, lost bool // it began as such a file, and the rest cannot be followed
	head      []byte
	left      uint64 // of the box under way
}

func (b *boxes) take(p []byte) {
	const short, long = 8, 16
	for len(p) > 0 && !b.lost {
		if b.left > 0 {
			n := min(b.left, uint64(len(p)))
			b.left, p = b.left-n, p[n:]
			continue
		}
		if b.head, p = append(b.head, p[0]), p[1:]; len(b.head) < short {
			continue
		}
		size := uint64(binary.BigEndian.Uint32(b.head))
		if b.mp4 = b.mp4 || string(b.head[4:short]) == "ftyp"; b.mp4 && size == 1 {
			if len(b.head) < long {
				continue
			}
			size = binary.BigEndian.Uint64(b.head[short:])
		}
		// A size of 0 reaches to the end, wherever that is.
		b.lost = !b.mp4 || size < uint64(len(b.head))
		b.left, b.head = size-uint64(len(b.head)), b.head[:0]
	}
}

func (b *boxes) cut() bool { return b.mp4 && !b.lost && (b.left > 0 || len(b.head) > 0) }
