package openrouter_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

// onFakeClock runs a subtest in which time passes only while everything waits.
func onFakeClock(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestHowOftenACallIsSent(t *testing.T) {
	for name, c := range map[string]struct {
		reply          responder
		sent, unpriced int
	}{
		"bad request":          {failing(400), 1, 0},
		"rate limit":           {failing(429), 5, 0},
		"unavailable":          {failing(502), 5, 0},
		"never connected":      {broken(&net.OpError{Op: "dial", Err: errors.New("refused")}), 5, 0},
		"null choices":         {plain(`{"choices":null}`), 5, 5},
		"a wait that is long":  {failing(429, "Retry-After", "61"), 1, 0},
		"lost: gateway":        {failing(504), 2, 2},
		"lost: dropped":        {broken(io.ErrUnexpectedEOF), 2, 2},
		"lost: half the JSON":  {plain(hello[:50]), 2, 2},
		"lost: cut unseen":     {streamed(events(calls(0, "a", "f", "{"))), 2, 2},
		"cut after text":       {streamed(events(says("Hel"))), 1, 1},
		"failed after thought": {streamed(events(delta(`"reasoning":"Hm"`), `{"error":{"code":502}}`)), 1, 1},
	} {
		onFakeClock(t, name, func(t *testing.T) {
			server := inTurn(c.reply)
			resp, err := collect(t, newClient(t, openrouter.Config{Transport: server, Retry: openrouter.RetryConfig{MaxAttempts: 5}}))
			require.Error(t, err)
			require.Len(t, server.requests, c.sent)
			require.Equal(t, c.sent, resp.Usage.ModelCalls)
			require.Equal(t, c.unpriced, resp.Usage.UnpricedCalls)
		})
	}
}

func TestRetryWaitsAsLongAsItIsAsked(t *testing.T) {
	then := time.Date(2000, 1, 1, 0, 0, 7, 0, time.UTC) // the fake clock starts at midnight
	reset := fmt.Sprint(then.UnixMilli())
	for name, reply := range map[string]responder{
		"seconds":      failing(503, "Retry-After", "7"),
		"date":         failing(429, "Retry-After", then.Format(http.TimeFormat)),
		"reset header": failing(429, "X-RateLimit-Reset", reset),
		"reset field":  plain(`{"error":{"code":429,"metadata":{"headers":{"X-RateLimit-Reset":"` + reset + `"}}}}`),
		"availability": respond(503, `{"error":{"availability":{"retryable":true,"retry_after":7}}}`),
	} {
		onFakeClock(t, name, func(t *testing.T) {
			server := inTurn(reply, plain(hello))
			_, err := newClient(t, openrouter.Config{Transport: server}).Complete(t.Context(), hi)
			require.NoError(t, err)
			require.Equal(t, then, server.times[1].UTC())
			require.Equal(t, server.bodies[0], server.bodies[1])
		})
	}
}

func TestRetryBacksOffByDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := inTurn(failing(503, "Retry-After", "soon"))
		_, err := newClient(t, openrouter.Config{Transport: server}).Complete(t.Context(), hi)
		require.ErrorIs(t, err, model.ErrUnavailable)
		require.Len(t, server.times, 3)
		require.InDelta(t, 0.5, server.times[1].Sub(server.times[0]).Seconds(), 0.126)
		require.InDelta(t, 1.0, server.times[2].Sub(server.times[1]).Seconds(), 0.251)
	})
}

func TestRetryEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := inTurn(failing(429, "Retry-After", "30"))
		client := newClient(t, openrouter.Config{Transport: server})

		short, stop := context.WithTimeout(t.Context(), 10*time.Second)
		defer stop()
		_, err := client.Complete(short, hi)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, 30*time.Second, typed(t, err).RetryAfter)
		require.NoError(t, short.Err(), "a wait that cannot end in time is not begun")

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err = client.Complete(ctx, hi)
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, err, model.ErrRateLimited)

		resp, err := client.Complete(ctx, hi)
		require.ErrorIs(t, err, context.Canceled)
		require.Zero(t, resp.Usage)
		require.Len(t, server.requests, 2)
	})
}

func TestEachAttemptIsCountedOnce(t *testing.T) {
	for name, call := range map[string]func(context.Context, *openrouter.Client) (model.Response, error){
		"plain": func(ctx context.Context, c *openrouter.Client) (model.Response, error) { return c.Complete(ctx, hi) },
		"stream": func(ctx context.Context, c *openrouter.Client) (model.Response, error) {
			return model.Collect(c.Stream(ctx, hi))
		},
	} {
		onFakeClock(t, name, func(t *testing.T) {
			client := newClient(t, openrouter.Config{Retry: openrouter.RetryConfig{MaxAttempts: 4}, Transport: inTurn(
				failing(429),
				plain(`{"model":"c/d","error":{"code":502},`+pricedUsage+`}`),
				streamed(events(calls(0, "a", "f", "{"))),
				streamed(whole(says("Hello"))))})
			scope, err := engine.Begin(t.Context(), engine.Agent, "Writer", engine.Options{})
			require.NoError(t, err)
			resp, err := call(scope, client)
			scope.End(err)

			require.NoError(t, err)
			require.Equal(t, []model.Part{model.Text{Text: "Hello"}}, resp.Message.Parts)
			require.Equal(t, "at least $0.004 for 4 calls and 30 tokens (1 of unknown cost)", resp.Usage.String())
			require.Equal(t, resp.Usage, scope.Bill().Total())
			require.Equal(t, priced, scope.Bill().ByModel()["c/d"])
		})
	}
}

// oneAttempt is a gate that lowers the limit of one attempt and refuses more.
type oneAttempt struct{ settled int }

var errSpent = errors.New("spent")

func (g *oneAttempt) Admit(_ context.Context, req *model.Request) (model.Attempt, error) {
	if g.settled > 0 {
		return nil, errSpent
	}
	req.MaxTokens = 16
	return g, nil
}

func (*oneAttempt) Pause()  {}
func (*oneAttempt) Resume() {}

func (g *oneAttempt) Settle(_ *model.Response, err error) error {
	g.settled++
	return err
}

func TestGateTightensAndRefusesAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, server := &oneAttempt{}, inTurn(plain(`{"error":{"code":502},`+pricedUsage+`}`))
		resp, err := newClient(t, openrouter.Config{Transport: server}).Complete(context.WithValue(t.Context(), ctxkey.Gate{}, gate), hi)
		require.ErrorIs(t, err, errSpent)
		require.Equal(t, priced, resp.Usage)
		require.Equal(t, 1, gate.settled)
		require.Len(t, server.bodies, 1)
		require.Equal(t, "16", field(t, server.bodies[0], "max_tokens"))
	})
}
