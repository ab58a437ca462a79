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
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

// BenchmarkWorkers has worker processes with 8 slots each make 240 model calls under a dollar cap: as
// the items of one map, and as runs of their own.
func BenchmarkWorkers(b *testing.B) {
	for _, latency := range []time.Duration{2 * time.Second, 500 * time.Millisecond} {
		for _, as := range []string{"items", "runs"} {
			for _, workers := range []int{1, 3} {
				b.Run(fmt.Sprintf("latency=%v/%s/workers=%d", latency, as, workers), func(b *testing.B) { throughput(b, latency, as == "items", workers) })
			}
		}
	}
}

// deployed returns the pipeline of a process that is no worker.
func deployed(b *testing.B, latency time.Duration, workers int) (*mesh.Pipeline[batch], *openroutertest.Server) {
	service := openroutertest.Start(b)
	service.Handle(func(openroutertest.Request) openroutertest.Reply {
		return openroutertest.Reply{Text: "done", Delay: latency}
	})
	s := newSite(b, testenv.StartTemporal(b), service, 8)
	p, _ := s.front(b)
	for range workers {
		s.spawn(b)
	}
	return p, service
}

func throughput(b *testing.B, latency time.Duration, asItems bool, workers int) {
	const calls = 240
	p, service := deployed(b, latency, workers)
	batches := slices.Repeat([]batch{{Orders: numbers(1)}}, calls)
	if asItems {
		batches = []batch{{Orders: numbers(calls), Spread: true}}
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
}

// BenchmarkWait is how long a caller waits for one call that takes no time: as a run, and as the part of one.
func BenchmarkWait(b *testing.B) {
	p, _ := deployed(b, 0, 1)
	for _, as := range []string{"run", "part"} {
		b.Run(as, func(b *testing.B) {
			for b.Loop() {
				_, err := p.Run(b.Context(), batch{Orders: numbers(1), Spread: as == "part"})
				require.NoError(b, err)
			}
		})
	}
}
