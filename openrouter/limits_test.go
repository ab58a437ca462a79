package openrouter_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

const forever = 1000 * time.Hour

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// then continues the body with each piece after a gap, and then falls silent.
func (f responder) then(gap time.Duration, pieces ...string) responder {
	return f.through(func(ctx context.Context, body io.Reader) io.Reader {
		rest := pieces
		return io.MultiReader(body, readerFunc(func(p []byte) (int, error) {
			if len(rest) == 0 {
				return 0, pause(ctx, forever)
			}
			if err := pause(ctx, gap); err != nil {
				return 0, err
			}
			n := copy(p, rest[0])
			rest = rest[1:]
			return n, nil
		}))
	})
}

// after holds the headers back.
func (f responder) after(d time.Duration) responder {
	return func(r *http.Request) (*http.Response, error) {
		if err := pause(r.Context(), d); err != nil {
			return nil, err
		}
		return f(r)
	}
}

func TestTimeouts(t *testing.T) {
	const idle, total = "silent for 2m0s (Config.IdleTimeout)", "no answer for 10m0s (Config.Timeout)"
	for name, c := range map[string]struct {
		reply  responder
		stream bool
		after  time.Duration
		text   string
	}{
		"stream without headers": {streamed("").after(forever), true, 2 * time.Minute, idle},
		"stream falls silent":    {streamed("").then(time.Minute, events(says("Hel"))), true, 3 * time.Minute, idle},
		"only keep-alives":       {streamed("").then(7*time.Second, slices.Repeat([]string{keepAlive}, 999)...), true, 10 * time.Minute, total},
		"plain without headers":  {plain("").after(forever), false, 10 * time.Minute, total},
		"only padding":           {plain("").then(7*time.Second, slices.Repeat([]string{" "}, 999)...), false, 10 * time.Minute, total},
		"late headers count":     {plain("").then(0).after(9 * time.Minute), false, 10 * time.Minute, total},
	} {
		onFakeClock(t, name, func(t *testing.T) {
			start, client := time.Now(), once(t, c.reply)
			var resp model.Response
			var err error
			if c.stream {
				resp, err = collect(t, client)
			} else {
				resp, err = client.Complete(t.Context(), hi)
			}
			require.ErrorIs(t, err, model.ErrTimeout)
			require.ErrorContains(t, err, c.text)
			require.NotErrorIs(t, err, context.Canceled)
			require.Equal(t, unpriced, resp.Usage)
			require.Equal(t, c.after, time.Since(start), "on the fake clock")
		})
	}
}

func TestLongStreamAndSlowConsumerCauseNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pieces := append(slices.Repeat([]string{events(says("."))}, 30), events(lastChunk), done)
		var got model.Collector
		for d, err := range once(t, streamed("").then(time.Minute, pieces...)).Stream(t.Context(), hi) {
			require.NoError(t, err)
			got.Add(d)
			time.Sleep(time.Hour)
		}
		require.Len(t, got.Response().Message.Text(), 30)
		require.Equal(t, priced, got.Response().Usage)
	})
}

func TestServerThatLingersIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := collect(t, once(t, streamed(whole(says("Hello"))).then(0)))
		require.NoError(t, err)
		_, err = collect(t, once(t, streamed(events(`{"error":{"code":402}}`)).then(0)))
		require.ErrorIs(t, err, model.ErrPayment)
		require.Equal(t, 200*time.Millisecond, time.Since(start), "on the fake clock")
	})
}

func TestCancelledStreamKeepsItsGenerationID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		why, server := errors.New("the user left"), inTurn(streamed(events(`{"id":"gen-1"}`)).then(0))
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Second, func() { cancel(why) })
		resp, err := model.Collect(newClient(t, openrouter.Config{Transport: server}).Stream(ctx, hi))
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, err, why)
		require.Equal(t, "gen-1", resp.ID)
		require.Equal(t, unpriced, resp.Usage)
	})
}

func TestResponseSizeIsLimited(t *testing.T) {
	stream := whole(says("Hello"))
	for body, reply := range map[string]responder{hello: plain(hello), stream: streamed(stream)} {
		_, err := collect(t, newClient(t, openrouter.Config{Transport: reply, MaxResponseBytes: len(body)}))
		require.NoError(t, err)
		_, err = collect(t, newClient(t, openrouter.Config{Transport: reply, MaxResponseBytes: len(body) - 1}))
		require.ErrorContains(t, err, "Config.MaxResponseBytes")
	}
	for name, reply := range map[string]responder{
		"one event":   streamed(whole(says(strings.Repeat("x", 20_000)))),
		"keep-alives": streamed(strings.Repeat(keepAlive, 1000)),
		"padding":     plain(strings.Repeat(" ", 20_000) + hello),
	} {
		server := inTurn(reply)
		_, err := collect(t, newClient(t, openrouter.Config{Transport: server, MaxResponseBytes: 10_000}))
		require.EqualError(t, err, "openrouter: bad response: the response is larger than 10000 bytes (Config.MaxResponseBytes)", name)
		require.Len(t, server.requests, 1, name)
	}
}

func TestEndlessErrorBodyIsCutShort(t *testing.T) {
	endless := respond(400, "").through(func(context.Context, io.Reader) io.Reader {
		return readerFunc(func(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil })
	})
	_, err := once(t, endless).Complete(t.Context(), hi)
	require.Equal(t, strings.Repeat("x", 2000)+"…", typed(t, err).Message)
}
