package clustertest_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

// BenchmarkWorkers has worker processes with 8 slots each make 240 calls of half a second under a dollar
// cap: as the items of one map, and as runs of their own.
func BenchmarkWorkers(b *testing.B) {
	const calls, slots, latency = 240, 8, 500 * time.Millisecond
	server := testenv.StartTemporal(b)
	for _, as := range []string{"items", "runs"} {
		for _, workers := range []int{1, 3} {
			b.Run(fmt.Sprint(as, "/workers=", workers), func(b *testing.B) {
				service := openroutertest.Start(b)
				service.Handle(func(openroutertest.Request) openroutertest.Reply {
					return openroutertest.Reply{Text: "done", Delay: latency}
				})
				s := newSite(b, server, service, slots)
				p, _ := s.front(b)
				for range workers {
					s.spawn(b)
				}
				batches := []batch{{Orders: numbers(calls), Spread: true}}
				if as == "runs" {
					batches = slices.Repeat([]batch{{Orders: numbers(1)}}, calls)
				}
				for b.Loop() {
					var all errgroup.Group
					all.SetLimit(32) // as the map does
					for _, one := range batches {
						all.Go(func() error {
							_, err := p.Run(harness.WithBudget(b.Context(), harness.Budget{MaxCost: model.MustUSD("10")}), one)
							return err
						})
					}
					require.NoError(b, all.Wait())
				}
				require.Len(b, service.Requests(), b.N*calls)
				b.ReportMetric(float64(b.N*calls)/b.Elapsed().Seconds(), "calls/s")
			})
		}
	}
}
