package a2a_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/serve/a2a"
	"github.com/agentmesh/agentmesh/tool"
)

// posting answers each POST in place of the agent.
func posting(answer transport) func(*a2a.DelegateConfig) {
	return through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method != http.MethodPost {
			return next.RoundTrip(r)
		}
		return answer(r)
	})
}

func saying(code int, body string) transport {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func failing(err error) transport {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

var errDown = &net.OpError{Op: "dial", Err: errors.New("connection refused")}

func TestWhatIsKnownOfAFailedSend(t *testing.T) {
	for name, c := range map[string]struct {
		answer  transport
		unknown bool
	}{
		"hangs up":     {failing(io.ErrUnexpectedEOF), true},
		"is down":      {failing(errDown), false},
		"bad gateway":  {saying(502, ""), true},
		"busy":         {saying(429, ""), false},
		"unauthorized": {saying(401, ""), false},
		"garbage":      {saying(200, "<html>"), true},
		"too large":    {saying(200, strings.Repeat(" ", 2<<20)), true},
		"refuses":      {saying(200, `{"error":{"code":-32602,"message":"no s3cret-token"}}`), false},
		"breaks":       {saying(200, `{"error":{"code":-32603,"message":"Bearer s3cret-token"}}`), true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStranger(t)
			_, err := hand(t.Context(), delegateTo(t, strangerURL, s.web, bearer("s3cret-token"), posting(c.answer)), "chat")
			require.Error(t, err)
			require.Equal(t, c.unknown, errors.Is(err, tool.ErrOutcomeUnknown), err)
			require.NotContains(t, err.Error(), "s3cret")

			readOnly := func(cfg *a2a.DelegateConfig) { cfg.ReadOnly = true }
			_, err = hand(t.Context(), delegateTo(t, strangerURL, s.web, readOnly, posting(c.answer)), "chat")
			require.Error(t, err)
			require.NotErrorIs(t, err, tool.ErrOutcomeUnknown)
		})
	}
}

func TestALostSendIsNotAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStranger(t)
		aide := delegateTo(t, strangerURL, s.web, losing(func() {}))
		_, err := single(t, "lead", func(ctx context.Context, task string) (string, error) {
			_, _ = hand(ctx, aide, task)
			return hand(ctx, aide, task)
		}).Run(t.Context(), "hello")
		require.ErrorIs(t, err, tool.ErrOutcomeUnknown)
		synctest.Wait()
		require.EqualValues(t, 1, s.started.Load())
	})
}

// Our own agent is sent the message again by itself, but not for ever.
func TestALostAgentPausesADurableRun(t *testing.T) {
	for name, answered := range map[string]int32{"as the message is sent": 0, "as the task is awaited": 1} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, store := newWorld(t), newStore(t)
				var posts atomic.Int32
				var mended atomic.Bool
				p := durably(t, delegateTo(t, deskURL, w.serve().web, bearer("ann"), through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
					if r.Method != http.MethodPost || mended.Load() {
						return next.RoundTrip(r)
					}
					if n := posts.Add(1); n <= answered {
						return next.RoundTrip(r)
					} else if n == 1 {
						resp, err := next.RoundTrip(r)
						require.NoError(t, err)
						resp.Body.Close()
					}
					return nil, io.ErrUnexpectedEOF
				})), mesh.WithStore(store))
				_, err := p.Run(t.Context(), "wait", mesh.WithRunID("r"))
				require.Equal(t, harness.PauseUnknown, pauseOf(t, store, err).Kind)

				mended.Store(true)
				close(w.open)
				_, err = p.Resume(t.Context(), "r")
				doubt := pauseOf(t, store, err)
				require.Equal(t, harness.PauseUnknown, doubt.Kind)
				require.NoError(t, harness.Decide(t.Context(), store, doubt.ID, harness.Decision{By: "ops", Approved: true}))
				_, err = p.Resume(t.Context(), "r")
				require.Equal(t, "done: wait", pauseOf(t, store, err).Question)
				require.EqualValues(t, 1, w.calls.Load())
			})
		})
	}
}

func TestASendThatWasCutOffStaysInDoubtWhileItsAgentIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web, store := newWorld(t).serve().web, newStore(t)
		ctx, stop := context.WithCancelCause(t.Context())
		first := delegateTo(t, deskURL, web, bearer("ann"), losing(func() { stop(run.ErrSuspended) }))
		_, err := durably(t, first, mesh.WithStore(store)).Run(ctx, "hello", mesh.WithRunID("r"))
		require.ErrorIs(t, err, run.ErrSuspended)
		_, err = durably(t, delegateTo(t, deskURL, web, posting(failing(errDown))), mesh.WithStore(store)).Resume(t.Context(), "r")
		require.Equal(t, harness.PauseUnknown, pauseOf(t, store, err).Kind)
	})
}

func TestADelegationIsOneCallAndOneLevel(t *testing.T) {
	s, store := newStranger(t), newStore(t)
	aide := delegateTo(t, strangerURL, s.web)
	p := single(t, "lead", func(ctx context.Context, task string) (_ string, err error) {
		if _, err = hand(ctx, aide, task); err == nil {
			_, err = harness.Ask[bool](ctx, "Again?", 0)
		}
		if err != nil {
			return task, err
		}
		return hand(ctx, aide, task)
	}, mesh.WithStore(store))
	_, err := p.Run(harness.WithBudget(t.Context(), harness.Budget{MaxToolCalls: 2}), "chat", mesh.WithRunID("r"))
	require.NoError(t, harness.Decide(t.Context(), store, pauseOf(t, store, err).ID, harness.Decision{By: "ops", Answer: []byte("true")}))
	_, err = p.Resume(t.Context(), "r")
	require.NoError(t, err)

	_, err = lead(harness.WithBudget(t.Context(), harness.Budget{MaxDepth: -1}), t, aide, "chat")
	require.ErrorAs(t, err, new(*harness.BudgetError))
	_, err = lead(harness.WithBudget(t.Context(), harness.Budget{MaxDepth: 1}), t, aide, "chat")
	require.NoError(t, err)
	require.EqualValues(t, 3, s.started.Load())
}

func TestACircleOfDelegationEnds(t *testing.T) {
	for maxDepth, want := range map[int]int32{0: 5, 2: 3} {
		synctest.Test(t, func(t *testing.T) {
			var self tool.Tool
			var runs atomic.Int32
			desk := single(t, "desk", func(ctx context.Context, task string) (string, error) {
				if task == "ask" {
					if _, err := harness.Ask[string](ctx, "Well?", 0); err != nil {
						return task, err
					}
				}
				runs.Add(1)
				answer, err := hand(ctx, self, "ask")
				if _, replyTo, asks := strings.Cut(answer, `"reply_to":"`); asks { // so each run is one that has been resumed
					var res tool.Result
					res, err = harness.CallTool(ctx, self, tool.Call{Arguments: arguments("go on", strings.TrimSuffix(replyTo, `"}`))})
					answer = res.Text
				}
				return answer, err
			}, mesh.WithStore(newStore(t)))
			s := serveAs(t, a2a.Config{}, []serve.Endpoint{serve.Pipeline(desk)}, func(cfg *serve.Config) { cfg.Govern, cfg.Budget.MaxDepth = nil, maxDepth })
			self = delegateTo(t, deskURL, s.web, bearer("ann"))
			task := s.as("ann").send(message(text("go")))
			require.Contains(t, task.Status.Message.Parts[0].Text(), "in a circle")
			require.Equal(t, want, runs.Load())
		})
	}
}
