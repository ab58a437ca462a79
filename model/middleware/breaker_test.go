package middleware_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
)

func TestOneBreakerServesSeveralClients(t *testing.T) {
	plainAndStreamed(t, func(t *testing.T, ask ask) {
		synctest.Test(t, func(t *testing.T) {
			var states []string
			breaker := middleware.Breaker(middleware.BreakerConfig{Failures: 2, OnChange: func(s string) { states = append(states, s) }})
			client := scripted(fail(errBusy), fail(errBoom), say("hi"))
			chat, images := must(middleware.Chat(client, breaker)), must(middleware.Operation(painter{}, breaker))
			for range 2 {
				_, err := ask(t.Context(), chat)
				require.NotErrorIs(t, err, middleware.ErrOpen)
			}
			res, err := images.Do(t.Context(), model.ImageRequest{})
			require.ErrorIs(t, err, middleware.ErrOpen)
			require.ErrorIs(t, err, model.ErrUnavailable)
			require.Zero(t, res.Usage)

			// A trial that says nothing about the service makes way for another.
			time.Sleep(31 * time.Second)
			for _, err := range stream(t.Context(), chat) {
				require.NoError(t, err)
				break
			}
			require.PanicsWithValue(t, "mine", func() {
				for _, err := range stream(t.Context(), chat) {
					require.NoError(t, err)
					panic("mine")
				}
			})
			requireAnswer(t, "hi", cent)(ask(t.Context(), chat))
			require.Equal(t, []string{"open", "half-open", "closed"}, states)
		})
	})
}

func TestTheCallersFaultsTripNoBreaker(t *testing.T) {
	breaker := middleware.Breaker(middleware.BreakerConfig{Failures: 1})
	for _, own := range append([]error{
		model.ErrInvalidRequest, model.ErrContextLength, model.ErrUnsupported, model.ErrForbidden, model.ErrNotFound,
		&model.Error{Kind: model.ErrAuthentication}, &model.Error{Kind: model.ErrPayment},
	}, finals...) {
		_, err := must(middleware.Chat(scripted(fail(own)), breaker)).Complete(t.Context(), hello)
		require.ErrorIs(t, err, own)
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := must(middleware.Func(func(ctx context.Context, _ int) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}, breaker))(ctx, 0)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
	requireAnswer(t, "hi", cent)(must(middleware.Chat(scripted(say("hi")), breaker)).Complete(t.Context(), hello))
}

func TestRateLimitWaits(t *testing.T) {
	plainAndStreamed(t, func(t *testing.T, ask ask) {
		synctest.Test(t, func(t *testing.T) {
			limit, began := middleware.RateLimit(rate.NewLimiter(rate.Every(time.Second), 1)), time.Now()
			chat := must(middleware.Chat(scripted(say("hi")), middleware.Breaker(middleware.BreakerConfig{Failures: 1}), limit))
			must(must(middleware.Operation(painter{}, limit)).Do(t.Context(), model.ImageRequest{}))

			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			_, err := ask(ctx, chat)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.Zero(t, time.Since(began))

			for range 2 {
				requireAnswer(t, "hi", cent)(ask(t.Context(), chat))
			}
			require.Equal(t, 2*time.Second, time.Since(began))
		})
	})
}
