package middleware_test

import (
	"context"
	"iter"
	"testing"

	"golang.org/x/time/rate"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
)

// instant passes the gate as the client does, and answers at once, in 100 deltas.
type instant struct{}

func (instant) ReportsAttempts() {}

func (instant) Complete(ctx context.Context, req model.Request) (model.Response, error) {
	resp := model.Response{Usage: cent}
	return resp, must(model.BeginAttempt(ctx, &req)).Settle(&resp, nil)
}

func (c instant) Stream(ctx context.Context, req model.Request) iter.Seq2[model.Delta, error] {
	return func(yield func(model.Delta, error) bool) {
		for range 100 {
			if !yield(model.Delta{Text: "word "}, nil) {
				return
			}
		}
		resp, err := c.Complete(ctx, req)
		yield(model.Delta{End: &model.Receipt{Usage: resp.Usage}}, err)
	}
}

func BenchmarkStack(b *testing.B) {
	for _, c := range []struct {
		name string
		chat model.Chat
	}{
		{"unwrapped", instant{}},
		{"no layer", must(middleware.Chat(instant{}))},
		{"five layers", must(middleware.Chat(instant{},
			middleware.Observe("chat", func(context.Context, middleware.Observation) {}),
			middleware.FailoverChat(instant{}, middleware.FailoverConfig{}),
			middleware.Retry(middleware.RetryConfig{}),
			middleware.Breaker(middleware.BreakerConfig{}),
			middleware.RateLimit(rate.NewLimiter(1e12, 1e9)),
		))},
	} {
		scope := must(engine.Begin(b.Context(), engine.Node, "node", engine.Options{}))
		b.Run(c.name+"/plain", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(c.chat.Complete(scope, hello))
			}
		})
		b.Run(c.name+"/streamed", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for d, err := range stream(scope, c.chat) {
					must(d, err)
				}
			}
		})
		scope.End(nil)
	}
}
