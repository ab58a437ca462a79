package openrouter_test

import (
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

// serve starts a server on loopback, and counts the connections made to it.
func serve(t *testing.T, handler http.HandlerFunc) (url string, connections *atomic.Int32) {
	server, connections := httptest.NewUnstartedServer(handler), new(atomic.Int32)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, connections
}

func flush(w http.ResponseWriter, stream string) {
	w.Header().Set("Content-Type", eventStream)
	_, _ = io.WriteString(w, stream)
	w.(http.Flusher).Flush()
}

func TestRedirects(t *testing.T) {
	elsewhere, strays := serve(t, func(http.ResponseWriter, *http.Request) {})
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimSuffix(r.URL.Path, "/chat/completions") {
		case "/away", "/away/key":
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		case "/loop":
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		case "/bodiless":
			http.Redirect(w, r, "/here", http.StatusFound)
		case "/moved":
			http.Redirect(w, r, "/here", http.StatusPermanentRedirect)
		default:
			body, _ := io.ReadAll(r.Body)
			assert.Contains(t, string(body), `"Hi"`)
			assert.True(t, json.Valid(body))
			assert.EqualValues(t, len(body), r.ContentLength)
			assert.Equal(t, "Bearer "+testKey, r.Header.Get("Authorization"))
			_, _ = io.WriteString(w, hello)
		}
	})
	at := func(path string) *openrouter.Client { return newClient(t, openrouter.Config{BaseURL: url + path}) }

	_, err := at("/moved").Complete(t.Context(), hi)
	require.NoError(t, err)
	long := hi
	long.Messages = append([]model.Message{model.System(strings.Repeat("long ", 100_000))}, hi.Messages...)
	_, err = at("/moved").Complete(t.Context(), long)
	require.NoError(t, err)
	for _, path := range []string{"/away", "/loop", "/bodiless"} {
		resp, err := at(path).Complete(t.Context(), hi)
		require.ErrorContains(t, err, "not following the redirect", path)
		require.Equal(t, unbilled, resp.Usage)
	}
	_, err = at("/away").Key(t.Context())
	require.ErrorContains(t, err, elsewhere)
	require.Zero(t, strays.Load())
}

func TestFailedHandshakeIsFreeAndFinal(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	notTLS, _ := serve(t, http.NotFound)

	for _, url := range []string{untrusted.URL, strings.Replace(notTLS, "http:", "https:", 1)} {
		resp, err := newClient(t, openrouter.Config{BaseURL: url}).Complete(t.Context(), hi)
		require.ErrorIs(t, err, model.ErrConnection)
		require.Equal(t, unbilled, resp.Usage)
	}
}

func TestConnectionsAreReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers = 8
		var arrived sync.WaitGroup
		var round atomic.Int32
		server := httptest.NewTestServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			arrived.Done()
			arrived.Wait()
			switch round.Load() {
			case 0:
				_, _ = io.WriteString(w, hello)
			case 1:
				http.Error(w, "No", http.StatusBadRequest)
			default:
				w.Header().Set("Content-Type", eventStream)
				_, _ = io.WriteString(w, whole(says("Hello"))+strings.Repeat(keepAlive, 300))
			}
		}))
		client := newClient(t, openrouter.Config{BaseURL: "http://service.test"})
		connections := client.DialInMemory(server)
		for i := range int32(4) {
			round.Store(i)
			arrived.Add(callers)
			var calls sync.WaitGroup
			for range callers {
				calls.Go(func() {
					_, err := collect(t, client)
					assert.Equal(t, i == 1, err != nil, "%v", err)
				})
			}
			calls.Wait()
		}
		require.EqualValues(t, callers, connections.Load())
	})
}

func TestLeavingAStreamHangsUpAndIsCounted(t *testing.T) {
	hungUp := make(chan struct{}, 2)
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice
		flush(w, events(says("Hel"), says("lo")))
		<-r.Context().Done()
		hungUp <- struct{}{}
	})
	client := newClient(t, openrouter.Config{BaseURL: url})
	scope, err := engine.Begin(t.Context(), engine.Group, "", engine.Options{})
	require.NoError(t, err)
	defer scope.End(nil)

	for _, err := range client.Stream(scope, hi) {
		require.NoError(t, err)
		break
	}
	<-hungUp
	require.Equal(t, unpriced, scope.Bill().Total())

	require.PanicsWithValue(t, "oops", func() {
		for _, err := range client.Stream(scope, hi) {
			require.NoError(t, err)
			panic("oops")
		}
	})
	<-hungUp
	require.Equal(t, unpriced.Add(unpriced), scope.Bill().Total())
	_, answered := scope.Attempts()
	require.False(t, answered)
}

func TestARequestWithinATransportHasItsOwnBody(t *testing.T) {
	var sent []int64
	inner := once(t, responder(func(r *http.Request) (*http.Response, error) {
		sent = append(sent, r.ContentLength)
		return plain(hello)(r)
	}))
	outer := once(t, responder(func(r *http.Request) (*http.Response, error) {
		_, err := inner.Complete(r.Context(), hi)
		assert.NoError(t, err)
		_, _ = inner.Key(r.Context()) // only the request matters
		return plain(hello)(r)
	}))
	_, err := outer.Complete(t.Context(), model.Request{Messages: []model.Message{model.User(strings.Repeat("secret ", 100_000))}})
	require.NoError(t, err)
	require.Len(t, sent, 2)
	require.Less(t, sent[0], int64(1000))
	require.Zero(t, sent[1])
}
