package openrouter_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

var anyClip = model.Clip{Ticket: "video/job-1"}

func TestStorageElsewhereGetsNoHeaderOfOurs(t *testing.T) {
	headers := make(chan http.Header, 10)
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		switch r.URL.Path {
		case "/first":
			http.Redirect(w, r, "/second", http.StatusTemporaryRedirect)
		case "/second":
			w.Header().Set("Content-Type", "video/webm")
			_, _ = io.WriteString(w, "film")
		default:
			panic(http.ErrAbortHandler)
		}
	}))
	defer storage.Close()
	srv := ort.Start(t)
	cfg := srv.Config()
	cfg.Header = http.Header{"X-Gateway-Token": {"secret"}}
	client := newClient(t, cfg)

	var film strings.Builder
	mime, err := client.Download(t.Context(), filmed(t, srv, ort.Job{Storage: storage.URL + "/first"}).Clips[0], &film)
	require.NoError(t, err)
	require.Equal(t, "video/webm film", mime+" "+film.String())
	for range 2 {
		require.Equal(t, http.Header{"User-Agent": {"agentmesh"}, "Accept-Encoding": {"gzip"}}, <-headers)
	}
	_, err = client.Download(t.Context(), filmed(t, srv, ort.Job{Storage: storage.URL + "/?signature=abc"}).Clips[0], &film)
	require.ErrorIs(t, err, model.ErrConnection)
	require.NotContains(t, err.Error(), "signature")

	_, err = once(t, respond(302, "", "Location", storage.URL)).Download(t.Context(), anyClip, &film)
	require.ErrorContains(t, err, "not https")
}

func TestADownloadIsWholeOrAnError(t *testing.T) {
	srv := ort.Start(t)
	clip := filmed(t, srv, ort.Job{ContentFaults: []ort.Fault{ort.Drop{}, ort.Cut{}, ort.HTTPError{Status: 502}, ort.Raw{Body: "{}"}}}).Clips[0]
	for range 2 {
		_, err := srv.Client().Download(t.Context(), clip, io.Discard)
		require.ErrorIs(t, err, model.ErrTruncated)
	}
	var film strings.Builder
	_, err := srv.Client().Download(t.Context(), clip, &film)
	require.NoError(t, err, "what fails before the first byte is tried again")
	require.Equal(t, 1, strings.Count(film.String(), "ftyp"))

	_, err = once(t, respond(200, "", "Content-Type", "video/mp4")).Download(t.Context(), anyClip, io.Discard)
	require.ErrorIs(t, err, model.ErrTruncated)
	closed, w := io.Pipe()
	require.NoError(t, closed.Close())
	_, err = srv.Client().Download(t.Context(), clip, w)
	require.ErrorIs(t, err, io.ErrClosedPipe)

	cfg := srv.Config()
	cfg.MaxResponseBytes = 10
	_, err = newClient(t, cfg).Download(t.Context(), clip, io.Discard)
	require.ErrorContains(t, err, "MaxResponseBytes")
}

func TestAnMP4IsCutWhereverItEndsWithinABox(t *testing.T) {
	const head = "\x00\x00\x00\x0cftypisom"
	const file = head + "\x00\x00\x00\x01mdat\x00\x00\x00\x00\x00\x00\x00\x14film"
	for size := 8; size <= len(file); size++ {
		_, err := once(t, respond(200, file[:size], "Content-Type", "video/mp4").inPieces(3)).Download(t.Context(), anyClip, io.Discard)
		require.Equal(t, size == len(head) || size == len(file), err == nil, size)
	}
}

func FuzzDownload(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x08ftyp\x00\x00\x00\x00mdat..."))
	f.Add([]byte("\x00\x00\x00\x01ftyp\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, file []byte) {
		var got bytes.Buffer
		if _, err := once(t, respond(200, string(file), "Content-Type", "video/mp4")).Download(t.Context(), anyClip, &got); err != nil {
			require.ErrorIs(t, err, model.ErrTruncated)
		}
		require.Equal(t, string(file), got.String())
	})
}

func longClip(tb testing.TB, size int64) *openrouter.Client {
	return once(tb, responder(func(r *http.Request) (*http.Response, error) {
		endless := readerFunc(func(p []byte) (int, error) { return len(p), nil })
		return &http.Response{StatusCode: http.StatusOK, Request: r, Body: io.NopCloser(io.LimitReader(endless, size))}, nil
	}))
}

func TestADownloadTakesFlatMemory(t *testing.T) {
	client := longClip(t, 200<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := client.Download(t.Context(), anyClip, io.Discard)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2<<20))
}

func BenchmarkDownload200MiB(b *testing.B) {
	client := longClip(b, 200<<20)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := client.Download(b.Context(), anyClip, io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
