package openrouter

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

// burst makes calls to a server that answers none until all have come, so that they
// cannot have waited for each other. It returns the number of dials.
func burst(t *testing.T, calls int, http2 bool) int {
	var arrived atomic.Int32
	all := make(chan struct{})
	server := httptest.NewTestServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if int(arrived.Add(1)) == calls {
			close(all)
		}
		select {
		case <-all:
		case <-r.Context().Done():
		}
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"Hello"},"finish_reason":"stop"}]}`)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = http2, log.New(io.Discard, "", 0)
	server.Config.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 100}

	client, err := New(Config{APIKey: "not-a-key", BaseURL: "https://service.test", Retry: RetryConfig{MaxAttempts: 1}, Timeout: time.Minute})
	require.NoError(t, err)
	defer client.Close()
	dials := client.DialInMemory(server)
	var callers sync.WaitGroup
	for range calls {
		callers.Go(func() {
			_, err := client.Complete(t.Context(), model.Request{Model: "a/b", Messages: []model.Message{model.User("Hi")}})
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	require.Equal(t, !http2, client.http.GetClient().Transport.(*pacer).unshared.Load())
	return int(dials.Load())
}

func TestColdBurstSharesHTTP2Connections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dials := burst(t, 450, true)
		t.Log(dials, "dials")
		require.Less(t, dials, 75)
	})
}

func TestColdBurstDoesNotQueueOnHTTP1(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		require.GreaterOrEqual(t, burst(t, 10*seekers, false), 10*seekers)
	})
}

func TestDialsThatHangHoldNobodyUpForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		refuse, transport := make(chan struct{}), newTransport()
		transport.Proxy = nil
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			<-refuse
			return nil, net.ErrClosed
		}
		p := paced(transport, &url.URL{Scheme: "https"}).(*pacer)
		ask := func(ctx context.Context) error {
			req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://service.invalid", nil)
			_, err := p.RoundTrip(req) //nolint:bodyclose // no dial succeeds
			return err
		}
		var callers sync.WaitGroup
		for range 3 * seekers {
			callers.Go(func() { assert.ErrorIs(t, ask(t.Context()), net.ErrClosed) })
		}
		synctest.Wait()

		began := time.Now()
		hurried, cancel := context.WithTimeout(t.Context(), stall/10)
		defer cancel()
		require.ErrorIs(t, ask(hurried), context.DeadlineExceeded)
		require.Equal(t, stall/10, time.Since(began))
		require.EqualValues(t, seekers, dials.Load())

		time.Sleep(stall)
		require.EqualValues(t, 3*seekers, dials.Load())
		close(refuse)
		callers.Wait()
		require.Empty(t, p.seeking)
	})
}
