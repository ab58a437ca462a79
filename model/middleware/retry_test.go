package middleware_test

import (
	"context"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/run"
)

// finals end a call whatever the caller's policy says.
var finals = []error{
	&harness.BudgetError{Limit: harness.LimitCost, Err: errBusy},
	&run.SuspendedError{Err: errBusy},
	fmt.Errorf("wrapped: %w", &harness.DeniedError{Tool: "web", Err: errBusy}),
	fmt.Errorf("%w: %w", errBusy, context.Canceled),
	harness.ErrNoIdentity,
}

func TestRetryWaitsAndSums(t *testing.T) {
	plainAndStreamed(t, func(t *testing.T, ask ask) {
		synctest.Test(t, func(t *testing.T) {
			later := func(d time.Duration) turn {
				return fail(&model.Error{Kind: model.ErrRateLimited, Retryable: true, RetryAfter: d})
			}
			retry, began := middleware.Retry(middleware.RetryConfig{}), time.Now()
			requireAnswer(t, "hi", cents(3))(ask(t.Context(), must(middleware.Chat(scripted(later(7*time.Second), later(9*time.Second), say("hi")), retry))))
			require.Equal(t, 16*time.Second, time.Since(began))

			for calls, turns := range map[int][]turn{3: {fail(errBusy)}, 2: {fail(errBusy), fail(errBoom)}, 1: {later(time.Hour)}} {
				resp, err := ask(t.Context(), must(middleware.Chat(scripted(turns...), retry)))
				require.ErrorIs(t, err, turns[len(turns)-1].err)
				require.Equal(t, cents(calls), resp.Usage)
			}

			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			began = time.Now()
			_, err := ask(ctx, must(middleware.Chat(scripted(later(time.Minute)), retry)))
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.ErrorIs(t, err, model.ErrRateLimited)
			require.Zero(t, time.Since(began))

			ctx, cancel = context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			_, err = ask(ctx, must(middleware.Chat(scripted(later(time.Minute)), retry)))
			require.ErrorIs(t, err, context.Canceled)
			require.Equal(t, time.Second, time.Since(began))
		})
	})
}

func TestWhatIsNeverRepeated(t *testing.T) {
	backup := scripted(say("backup"))
	layers := []middleware.Layer{middleware.FailoverChat(backup, middleware.FailoverConfig{When: always}), middleware.Retry(quickly)}
	plainAndStreamed(t, func(t *testing.T, ask ask) {
		for _, final := range finals {
			client := scripted(fail(final))
			_, err := ask(t.Context(), must(middleware.Chat(client, layers...)))
			require.ErrorIs(t, err, final)
			require.EqualValues(t, 1, client.calls.Load(), "%v", final)
		}
	})

	half := turn{[]string{"Hal"}, errBusy}
	shown, resp, err := texts(stream(t.Context(), must(middleware.Chat(scripted(half, say("Hello")), layers...))))
	require.ErrorIs(t, err, errBusy)
	require.Equal(t, []string{"Hal"}, shown)
	require.Equal(t, cent, resp.Usage)
	require.Zero(t, backup.calls.Load())

	// Of a plain call, nothing has reached the caller.
	requireAnswer(t, "Hello", cents(2))(must(middleware.Chat(scripted(half, say("Hello")), layers...)).Complete(t.Context(), hello))
}

func TestAJobIsBoughtOnce(t *testing.T) {
	retry := []middleware.Layer{middleware.Retry(quickly)}
	for err, bought := range map[error]int{
		errBusy: 2,
		&model.Error{Kind: model.ErrRateLimited, Status: 429}:                  2,
		&model.Error{Kind: model.ErrConnection, Err: &net.OpError{Op: "dial"}}: 2,
		&model.Error{Kind: model.ErrConnection, Err: &net.OpError{Op: "read"}}: 1,
		&model.Error{Kind: model.ErrUnavailable, Status: 502, Retryable: true}: 1,
		&model.Error{Kind: model.ErrTimeout, Status: 408, Retryable: true}:     1,
		&model.Error{Kind: model.ErrOutcomeUnknown, Status: 503}:               1,
		errBoom: 1,
	} {
		remote := &jobs[int, int]{starts: []error{err}}
		job, got := must(middleware.Remote(remote, retry, nil)).Start(t.Context(), 0)
		require.Equal(t, bought, remote.bought, "%#v", err)
		require.Equal(t, bought == 2, got == nil && job.Ticket == "t")
	}

	remote := &jobs[int, int]{polls: []error{errBoom, errBoom}, polled: model.Job[int]{Status: model.JobCompleted, Result: new(7), Usage: cent}}
	job, err := must(middleware.Remote(remote, nil, retry)).Poll(t.Context(), "t")
	require.NoError(t, err)
	require.Equal(t, remote.polled, job)

	// A wait that was given up leaves its job running, and one that has failed does not.
	for bought, remote := range map[int]*jobs[int, int]{1: {polls: []error{errBoom}}, 3: {polled: model.Job[int]{Status: model.JobFailed}}} {
		_, err = must(middleware.Operation(model.Await(remote, model.Polling{}), retry...)).Do(t.Context(), 0)
		require.ErrorAs(t, err, new(*model.JobError))
		require.Equal(t, bought, remote.bought)
	}
}

func TestRetrySumsTheUsageOfAFunction(t *testing.T) {
	res, err := must(middleware.Func(scripted(fail(errBoom), say("hi")).Complete, middleware.Retry(quickly)))(t.Context(), hello)
	requireAnswer(t, "hi", cents(2))(res, err)
}
