package middleware_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/streamtest"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
)

func TestObserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []middleware.Observation
		observe := middleware.Observe("n", func(_ context.Context, o middleware.Observation) { seen = append(seen, o) })
		expect := func(end middleware.Observation) {
			t.Helper()
			end.Name = "n"
			require.Equal(t, []middleware.Observation{{Name: "n", Status: middleware.Started, Streamed: end.Streamed}, end}, seen)
			seen = nil
		}
		secret := &model.Error{Kind: model.ErrForbidden, Message: "secret"}
		later := &model.Error{Kind: model.ErrRateLimited, Retryable: true, RetryAfter: time.Second}
		chat := must(middleware.Chat(scripted(fail(later), fail(secret), say("a", "b")), observe,
			middleware.Retry(middleware.RetryConfig{})))

		_, _ = chat.Complete(t.Context(), hello)
		expect(middleware.Observation{Status: middleware.Failed, Kind: model.ErrForbidden, Elapsed: time.Second, Usage: cents(2)})

		for _, err := range stream(t.Context(), chat) {
			require.NoError(t, err)
			time.Sleep(time.Second)
		}
		expect(middleware.Observation{Status: middleware.Succeeded, Streamed: true, Elapsed: 2 * time.Second, Usage: cent})

		for _, err := range stream(t.Context(), chat) {
			require.NoError(t, err)
			break
		}
		expect(middleware.Observation{Status: middleware.Cancelled, Streamed: true, Usage: model.Usage{ModelCalls: 1, UnpricedCalls: 1}})

		// Result leaves the loop at the result, which is no cancellation.
		must(streamtest.Result(model.Stream(t.Context(), must(middleware.Operation(painter{{Result: painted}}, observe)), model.ImageRequest{})))
		expect(middleware.Observation{Status: middleware.Succeeded, Streamed: true, Usage: cent})

		require.Panics(t, func() {
			_, _ = must(middleware.Func(func(context.Context, int) (int, error) { panic("boom") }, observe))(t.Context(), 0)
		})
		expect(middleware.Observation{Status: middleware.Failed})
	})
}
