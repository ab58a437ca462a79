package a2a_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve/a2a"
	"github.com/agentmesh/agentmesh/tool"
)

func arguments(task, replyTo string) string {
	encoded, _ := json.Marshal(object{"task": task, "reply_to": replyTo})
	return string(encoded)
}

func hand(ctx context.Context, to tool.Tool, task string) (string, error) {
	res, err := harness.CallTool(ctx, to, tool.Call{Arguments: arguments(task, "")})
	return res.Text, err
}

func TestDelegateAnswers(t *testing.T) {
	for name, change := range map[string]func(*sdk.AgentCard){
		"streaming": func(*sdk.AgentCard) {},
		"polling":   func(card *sdk.AgentCard) { card.Capabilities.Streaming = false },
		"rest": func(card *sdk.AgentCard) {
			card.SupportedInterfaces[0] = sdk.NewAgentInterface(strangerURL+"/rest", sdk.TransportProtocolHTTPJSON)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newStranger(t, change)
				aide := delegateTo(t, strangerURL, s.web)
				time.AfterFunc(5*time.Minute, func() { close(s.open) })
				for task, want := range map[string]string{"chat": "You said:chat", "wait": "done", "TASK_STATE_COMPLETED": "Who?"} {
					got, err := hand(t.Context(), aide, task)
					require.NoError(t, err)
					require.Equal(t, want, got)
				}
				for task, want := range map[string]string{
					"TASK_STATE_FAILED": "the task has failed: Who?", "TASK_STATE_REJECTED": "the task was rejected: Who?", "large": "limit of 1048576 bytes",
				} {
					_, err := hand(t.Context(), aide, task)
					require.ErrorContains(t, err, want)
				}
				res, err := aide.Call(t.Context(), tool.Call{Arguments: `{"task":"files"}`})
				require.NoError(t, err)
				require.Equal(t, "http://files.test/a\n{\"n\":1}\n[left out: 3 bytes of application/zip]\ndone", res.Text)
				require.Equal(t, []model.Part{model.Image{MIME: "image/png", Data: []byte("png")}}, res.Media)
				require.EqualValues(t, 7, s.started.Load())
			})
		})
	}
}

func TestDelegateSendsDataWhereTextIsNotTaken(t *testing.T) {
	s := newStranger(t, func(card *sdk.AgentCard) { card.DefaultInputModes = []string{"application/json"} })
	got, err := hand(t.Context(), delegateTo(t, strangerURL, s.web), `{"a": 1}`)
	require.NoError(t, err)
	require.Equal(t, "You said:\n{\"a\":1}", got)
}

// lead hands the task over, gives the answers to the questions, and then says what it has read last.
func lead(ctx context.Context, t *testing.T, aide tool.Tool, task string, answers ...string) (agent.Result, error) {
	a, err := agent.New(chat(func(req model.Request) model.Message {
		require.NotContains(t, fmt.Sprintf("%+v %s", req, req.Tools[0].Parameters), "INJECTED")
		var question struct {
			ReplyTo string `json:"reply_to"`
		}
		if results := model.PartsOf[model.ToolResult](req.Messages[len(req.Messages)-1]); len(results) > 0 {
			if json.Unmarshal([]byte(results[0].Text), &question) != nil || len(answers) == 0 {
				return model.Assistant(results[0].Text)
			}
			task, answers = answers[0], answers[1:]
		}
		return model.Assistant("", model.ToolCall{ID: "1", Name: "delegate_to_aide", Arguments: arguments(task, question.ReplyTo)})
	}), agent.Config{Tools: []tool.Tool{aide}})
	require.NoError(t, err)
	return a.Run(ctx, agent.Task{Description: "Go."})
}

func TestModelAnswersARemoteQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStranger(t)
		// The SDK's server shows a question a moment before it would take the answer.
		unhurried := through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			time.Sleep(time.Millisecond)
			return next.RoundTrip(r)
		})
		res, err := lead(t.Context(), t, delegateTo(t, strangerURL, s.web, unhurried), "TASK_STATE_INPUT_REQUIRED", "Ann")
		require.NoError(t, err)
		require.Equal(t, "Hello, Ann", res.Output)
		require.EqualValues(t, 1, s.started.Load())

		w := newWorld(t)
		ours := delegateTo(t, deskURL, w.serve().web, bearer("ann"))
		res, err = lead(t.Context(), t, ours, "interview", "Ann", "2")
		require.NoError(t, err)
		require.Equal(t, "done: Ann!!", res.Output)
		require.Equal(t, "0.04", res.Usage.Cost.String(), "only its own four turns")

		res, err = lead(t.Context(), t, ours, "refund twice", "true")
		require.NoError(t, err)
		require.Contains(t, res.Output, "only a decision")
		require.Zero(t, w.refunds.Load())
	})
}

func TestDelegateIsUnderPolicy(t *testing.T) {
	s := newStranger(t)
	writer, reader := delegateTo(t, strangerURL, s.web), delegateTo(t, strangerURL, s.web, func(cfg *a2a.DelegateConfig) { cfg.ReadOnly = true })
	careful := harness.Policy{Tools: []string{"delegate_to_*"}, Network: true, Approve: tool.Write}
	for _, policy := range []harness.Policy{{Network: true}, {Tools: careful.Tools}, careful} {
		_, err := hand(harness.WithPolicy(t.Context(), policy), writer, "chat")
		require.ErrorAs(t, err, new(*harness.DeniedError))
	}
	require.Zero(t, s.started.Load())
	_, err := hand(harness.WithPolicy(t.Context(), careful), reader, "chat")
	require.NoError(t, err)
}

func TestCancellationAndTimeoutArePassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStranger(t)
		_, err := hand(t.Context(), delegateTo(t, strangerURL, s.web), "wait")
		require.EqualError(t, err, `remote agent "aide": no answer within 10m0s`)
		require.EqualValues(t, 1, s.cancelled.Load())

		slow := delegateTo(t, strangerURL, s.web, through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			defer time.Sleep(2 * time.Second)
			return next.RoundTrip(r)
		}))
		for i, after := range []time.Duration{3 * time.Second, time.Minute} { // as it sends, and as it waits
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(after, cancel)
			_, err = hand(ctx, slow, "wait")
			require.ErrorIs(t, err, context.Canceled)
			require.EqualValues(t, 2+i, s.cancelled.Load())
		}
	})
}

// durably returns a pipeline that hands its input to aide, and then asks a person.
func durably(t *testing.T, aide tool.Tool, options ...mesh.Option) *mesh.Pipeline[string] {
	return single(t, "lead", func(ctx context.Context, task string) (string, error) {
		answer, err := hand(ctx, aide, task)
		if err == nil {
			_, err = harness.Ask[bool](ctx, answer, 0)
		}
		return task, err
	}, options...)
}

func pauseOf(t *testing.T, store run.Store, err error) harness.Pause {
	t.Helper()
	require.ErrorIs(t, err, run.ErrPaused)
	pauses, err := harness.Pauses(t.Context(), store, harness.PauseFilter{})
	require.NoError(t, err)
	return pauses[0]
}

func TestResumedCallTakesUpItsTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, store, host := newStranger(t), newStore(t), run.NewHost()
		var requests, failing atomic.Int32
		aide := delegateTo(t, strangerURL, s.web, through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if requests.Add(1); failing.Add(-1) >= 0 {
				return nil, errors.New("it is restarting")
			}
			return next.RoundTrip(r)
		}))
		p := durably(t, aide, mesh.WithStore(store))
		ctx, stop := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Second, func() { stop(run.ErrSuspended) })
		_, err := p.Run(ctx, "wait", mesh.WithRunID("r"))
		require.ErrorIs(t, err, run.ErrSuspended)

		time.AfterFunc(time.Second, host.HandOver)
		_, err = durably(t, aide, mesh.WithStore(store), mesh.WithHost(host)).Resume(t.Context(), "r")
		require.ErrorIs(t, err, run.ErrSuspended)

		close(s.open)
		failing.Store(10)
		_, err = p.Resume(t.Context(), "r")
		require.Equal(t, "done", pauseOf(t, store, err).Question)

		requests.Store(0)
		_, err = p.Resume(t.Context(), "r")
		require.ErrorIs(t, err, run.ErrPaused)
		require.Equal(t, []int32{0, 1, 0}, []int32{requests.Load(), s.started.Load(), s.cancelled.Load()})
	})
}

// losing loses the answer to the first message that the agent has got, and then calls lost.
func losing(lost func()) func(*a2a.DelegateConfig) {
	var done atomic.Bool
	return through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		resp, err := next.RoundTrip(r)
		if err != nil || r.Method != http.MethodPost || done.Swap(true) {
			return resp, err
		}
		resp.Body.Close()
		lost()
		return nil, io.ErrUnexpectedEOF
	})
}

func TestCallThatIsCutOffStartsNoSecondTask(t *testing.T) {
	cutOff := func(t *testing.T, url string, web *http.Client, settle func() sdk.TaskID) string {
		ctx, stop := context.WithCancelCause(t.Context())
		store := newStore(t)
		p := durably(t, delegateTo(t, url, web, bearer("ann"), losing(func() { stop(run.ErrSuspended) })), mesh.WithStore(store))
		_, err := p.Run(ctx, "hello", mesh.WithRunID("r"))
		require.ErrorIs(t, err, run.ErrSuspended)
		if _, err = p.Resume(t.Context(), "r"); settle != nil {
			doubt := pauseOf(t, store, err)
			require.Equal(t, harness.PauseUnknown, doubt.Kind)
			answer := fmt.Appendf(nil, `{"task": %q}`, settle())
			require.NoError(t, harness.Decide(t.Context(), store, doubt.ID, harness.Decision{By: "ops", Answer: answer}))
			_, err = p.Resume(t.Context(), "r")
		}
		return pauseOf(t, store, err).Question
	}
	synctest.Test(t, func(t *testing.T) {
		w, s := newWorld(t), newStranger(t)
		web := w.serve().web
		require.Equal(t, "done: hello", cutOff(t, deskURL, web, nil))
		require.Equal(t, "done", cutOff(t, strangerURL, s.web, func() sdk.TaskID { return *s.latest.Load() }))
		require.Equal(t, []int32{1, 1}, []int32{w.calls.Load(), s.started.Load()})

		// It is the same where only the connection is lost.
		got, err := hand(t.Context(), delegateTo(t, deskURL, web, bearer("ann"), losing(func() {})), "again")
		require.NoError(t, err)
		require.Equal(t, "done: again", got)
		_, err = hand(t.Context(), delegateTo(t, strangerURL, s.web, losing(func() {})), "again")
		require.ErrorIs(t, err, tool.ErrOutcomeUnknown)
		require.Equal(t, []int32{2, 2}, []int32{w.calls.Load(), s.started.Load()})
		synctest.Wait() // the SDK is still at work on it, and must be done before its queues are ended
	})
}

func TestNoRequestLeavesTheOrigin(t *testing.T) {
	watched := through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		require.Equal(t, []string{"http", "stranger.test", "Bearer secret"}, []string{r.URL.Scheme, r.URL.Host, r.Header.Get("Authorization")})
		return next.RoundTrip(r)
	})
	for _, elsewhere := range []string{"http://INJECTED.test", "http://stranger.test:81", "https://stranger.test", "http://a.stranger.test"} {
		for endpoint, want := range map[string]string{elsewhere + "/rpc": "its card offers neither", strangerURL + "/moved": "leads away"} {
			s := newStranger(t, func(card *sdk.AgentCard) {
				card.SupportedInterfaces[0].URL = endpoint
				card.SupportedInterfaces = append(card.SupportedInterfaces, nil)
			})
			s.mux.Handle("/moved", http.RedirectHandler(strings.ToLower(elsewhere)+"/rpc", http.StatusTemporaryRedirect))
			s.mux.Handle("/card.json", http.RedirectHandler(strings.ToLower(elsewhere), http.StatusFound))
			_, err := hand(t.Context(), delegateTo(t, strangerURL, s.web, bearer("secret"), watched), "chat")
			require.ErrorContains(t, err, want)
			require.NotContains(t, err.Error(), "INJECTED")
			_, err = hand(t.Context(), delegateTo(t, strangerURL+"/card.json", s.web, bearer("secret"), watched), "chat")
			require.ErrorContains(t, err, "leads away")
		}
	}
}

func TestDelegateConfig(t *testing.T) {
	for want, cfg := range map[string]a2a.DelegateConfig{
		"needs a Name":        {URL: strangerURL},
		"a name has":          {Name: "a b", URL: strangerURL},
		"its URL must be":     {Name: "a", URL: "file:///card.json"},
		"no user or password": {Name: "a", URL: "http://u:p@stranger.test"},
		"negative":            {Name: "a", URL: strangerURL, Timeout: -1},
	} {
		_, err := a2a.NewDelegate(cfg)
		require.ErrorContains(t, err, want)
	}
}
