package openrouter_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/tool"
)

// handles counts what its openers open and close.
type handles struct{ opened, closed int }

func (h *handles) Close() error { h.closed++; return nil }

func (h *handles) image(content func() io.Reader) model.Image {
	return model.Image{MIME: "image/png", Opener: model.NewOpener(func(context.Context) (io.ReadCloser, error) {
		h.opened++
		return struct {
			io.Reader
			io.Closer
		}{content(), h}, nil
	}).WithMaxBytes(1 << 20)}
}

func lookAt(attachments ...model.Part) model.Request {
	return model.Request{Messages: []model.Message{model.User("Look", attachments...)}}
}

// twoTurns runs an agent whose model is rate-limited once, calls a tool that takes an
// hour, and then answers.
func twoTurns(t *testing.T, attachments ...model.Part) (*script, agent.Result, error) {
	server := inTurn(respond(429, ""), plain(`{"choices":[{"message":{"tool_calls":[{"id":"1","function":{"name":"wait"}}]}}]}`), plain(hello))
	wait := tool.New("wait", "", func(context.Context, struct{}) (string, error) { time.Sleep(time.Hour); return "", nil })
	a, err := agent.New(newClient(t, openrouter.Config{Transport: server, Preflight: openrouter.PreflightNone}), agent.Config{Tools: []tool.Tool{wait}})
	require.NoError(t, err)
	res, err := a.Run(t.Context(), agent.Task{Description: "Look", Attachments: attachments, SessionID: "s"})
	return server, res, err
}

func TestAnOpenerIsReadForEachAttemptAndSentAsBytesAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h handles
		content := bytes.Repeat([]byte("0123456"), 100_001)
		opened := h.image(func() io.Reader { return iotest.HalfReader(bytes.NewReader(content)) })
		held, small := model.Image{MIME: "image/png", Data: content}, model.Audio{Media: media("audio/wav")}

		got, _, err := twoTurns(t, opened, small, opened)
		require.NoError(t, err)
		require.Equal(t, handles{6, 6}, h)
		want, _, err := twoTurns(t, held, small, held)
		require.NoError(t, err)
		require.True(t, strings.Join(want.bodies, "\n") == strings.Join(got.bodies, "\n"), "the bodies differ")
	})
}

func TestAnOpenerThatFailsIsClosedAndCostsNothing(t *testing.T) {
	errDisk := errors.New("disk on fire")
	for want, content := range map[string]io.Reader{
		"disk on fire": io.MultiReader(strings.NewReader("abc"), iotest.ErrReader(errDisk)),
		"larger than":  rand.Reader,
	} {
		var h handles
		server := inTurn(plain(hello))
		client := newClient(t, openrouter.Config{Transport: server, Preflight: openrouter.PreflightNone})
		resp, err := client.Complete(t.Context(), lookAt(h.image(func() io.Reader { return content })))
		require.ErrorIs(t, err, model.ErrInvalidRequest)
		require.ErrorContains(t, err, want)
		require.Equal(t, want == errDisk.Error(), errors.Is(err, errDisk))
		require.Equal(t, handles{1, 1}, h)
		require.Empty(t, server.requests)
		require.Zero(t, resp.Usage)
	}

	var h handles
	crashes := h.image(func() io.Reader { return readerFunc(func([]byte) (int, error) { panic("boom") }) })
	require.Panics(t, func() { _, _ = once(t, plain(hello)).Complete(t.Context(), lookAt(crashes)) })
	require.Equal(t, handles{1, 1}, h)
}

func TestAURLThatExpiresBetweenTurnsIsNotSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := model.Image{URL: "https://example.com/x", Expires: time.Now().Add(time.Minute)}
		server, res, err := twoTurns(t, link)
		require.NoError(t, err)
		require.Contains(t, server.bodies[1], link.URL)
		require.NotContains(t, server.bodies[2], link.URL)
		require.Equal(t, "Look"+agent.DefaultPrompts().MediaExpired, res.Messages[0].Text())

		server, _, err = twoTurns(t, link)
		require.ErrorIs(t, err, model.ErrInvalidRequest)
		require.ErrorContains(t, err, "message 0: a part of type model.Image: the media expired")
		require.Empty(t, server.requests)
	})
}

// BenchmarkLargeAttachment sends 20 MB over a local connection. Its peak is the live heap,
// the caller's bytes included, while the body is on its way.
func BenchmarkLargeAttachment(b *testing.B) {
	const size = 20_000_000
	path := filepath.Join(b.TempDir(), "clip.mp4")
	require.NoError(b, os.WriteFile(path, make([]byte, size), 0o600))
	memory := func() (m runtime.MemStats) {
		runtime.GC()
		runtime.ReadMemStats(&m)
		return m
	}
	for _, source := range []string{"bytes", "file"} {
		b.Run(source, func(b *testing.B) {
			peaks := make(chan uint64, 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if len(peaks) == 0 {
					peaks <- memory().HeapAlloc
				}
				_, _ = io.Copy(io.Discard, r.Body)
				_, _ = io.WriteString(w, hello)
			}))
			defer server.Close()
			client := newClient(b, openrouter.Config{BaseURL: server.URL, Preflight: openrouter.PreflightNone})
			idle, clip := memory(), model.Media{MIME: "video/mp4", Opener: model.FileOpener(path)}
			if source == "bytes" {
				clip.Opener, clip.Data = nil, make([]byte, size)
			}
			before := memory()
			b.ReportAllocs()
			for b.Loop() {
				_, err := client.Complete(b.Context(), lookAt(model.Video{Media: clip}))
				require.NoError(b, err)
			}
			b.ReportMetric(float64(memory().TotalAlloc-before.TotalAlloc)/float64(b.N)/size, "copies")
			b.ReportMetric(float64(<-peaks-idle.HeapAlloc)/1e6, "peak-MB")
		})
	}
}
