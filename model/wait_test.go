package model_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

// lasting is a job that takes so long, and whose polls fail until outage has passed.
type lasting struct {
	began        time.Time
	work, outage time.Duration
	failure      error
	polls        int
}

func (*lasting) Start(context.Context, string) (model.Job[string], error) {
	return model.Job[string]{}, errors.ErrUnsupported
}

func (l *lasting) Poll(_ context.Context, ticket model.Ticket) (model.Job[string], error) {
	switch l.polls++; {
	case time.Since(l.began) < l.outage:
		return model.Job[string]{}, l.failure
	case time.Since(l.began) < l.work:
		return model.Job[string]{Ticket: ticket, Status: model.JobRunning}, nil
	}
	return model.Job[string]{Ticket: ticket, Status: model.JobCompleted, Result: new("done")}, nil
}

func TestWait(t *testing.T) {
	passing := &model.Error{Kind: model.ErrUnavailable, Retryable: true}
	limited := &model.Error{Kind: model.ErrRateLimited, Retryable: true, RetryAfter: 5 * time.Minute}
	for name, c := range map[string]struct {
		job   lasting
		took  time.Duration
		polls int
		err   error
	}{
		"backs off":          {lasting{work: time.Minute}, time.Minute, 6, nil},
		"survives an outage": {lasting{outage: time.Minute, failure: passing}, time.Minute, 6, nil},
		"keeps away":         {lasting{outage: time.Minute, failure: limited}, 5 * time.Minute, 2, nil},
		"loses patience":     {lasting{outage: time.Hour, failure: passing}, 10 * time.Minute, 24, model.ErrUnavailable},
		"stops at a refusal": {lasting{outage: time.Hour, failure: &model.Error{Kind: model.ErrNotFound}}, 0, 1, model.ErrNotFound},
		"is finite":          {lasting{work: 1000 * time.Hour}, 120 * time.Hour, 14404, model.ErrTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.job.began = time.Now()
				job, err := model.Wait[string, string](t.Context(), &c.job, "t", model.Polling{})
				require.ErrorIs(t, err, c.err)
				require.Equal(t, c.took, time.Since(c.job.began))
				require.Equal(t, c.polls, c.job.polls)
				require.Equal(t, err == nil, job.Result != nil)
				if failed, ok := errors.AsType[*model.Error](err); ok {
					require.False(t, failed.Retryable, "a retry would buy the job again")
					require.ErrorContains(t, err, "job t")
				}
			})
		})
	}
}

type spentError struct{ error }

func (spentError) Signal() {}

func TestFanOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		op := model.Func[error, model.Receipt](func(_ context.Context, outcome error) (model.Receipt, error) {
			calls.Add(1)
			time.Sleep(time.Second)
			return model.Receipt{Usage: model.Usage{ModelCalls: 1}}, outcome
		})
		began := time.Now()
		batch, err := model.FanOut(op, 2).Do(t.Context(), []error{nil, model.ErrTimeout, nil, nil, nil})
		require.NoError(t, err)
		require.Equal(t, 3*time.Second, time.Since(began))
		require.EqualError(t, batch.Err(), "item 1: timed out")
		require.Equal(t, 5, batch.Usage.ModelCalls)

		spent := spentError{model.ErrPayment}
		batch, err = model.FanOut(op, 1).Do(t.Context(), []error{nil, spent, nil})
		require.Equal(t, spent, err)
		require.Equal(t, []error{nil, spent, spent}, []error{batch.Items[0].Err, batch.Items[1].Err, batch.Items[2].Err})
		require.EqualValues(t, 7, calls.Load())

		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		batch, err = model.FanOut(op, 0).Do(ctx, make([]error, 9))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, 4, batch.Usage.ModelCalls)

		require.PanicsWithValue(t, "boom", func() {
			_, _ = model.FanOut(model.Func[int, int](func(context.Context, int) (int, error) { panic("boom") }), 2).Do(t.Context(), []int{1, 2, 3})
		})
	})
}
