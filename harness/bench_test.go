package harness_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

// adapter answers at once, through the gate.
type adapter struct{}

func (adapter) ReportsAttempts() {}

func (adapter) Complete(ctx context.Context, req model.Request) (model.Response, error) {
	attempt, err := model.BeginAttempt(ctx, &req)
	if err != nil {
		return model.Response{}, err
	}
	runtime.Gosched() // so that calls overlap
	resp := model.Response{Usage: model.Usage{ModelCalls: 1, Cost: money.Zero()}}
	return resp, attempt.Settle(&resp, nil)
}

func BenchmarkCall(b *testing.B) {
	for _, c := range []struct {
		name, dollars string
		goroutines    int
	}{{"no budget", "", 1}, {"cap", "1", 1}, {"1000 with room", "100", 1000}, {"1000 with room for 9", "0.1", 1000}} {
		b.Run(c.name, func(b *testing.B) {
			ctx, req := catalog.NewContext(b.Context(), prices), hi(1000)
			if c.dollars != "" {
				ctx = capped(ctx, c.dollars)
			}
			b.ReportAllocs()
			var calls atomic.Int64
			var wg sync.WaitGroup
			for range c.goroutines {
				wg.Go(func() {
					for calls.Add(1) <= int64(b.N) {
						if _, err := harness.Complete(ctx, adapter{}, &req); err != nil {
							b.Error(err)
						}
					}
				})
			}
			wg.Wait()
		})
	}
}
