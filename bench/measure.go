package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
)

// result holds a workload's figures, in the order of its entries.
type result struct {
	workload string
	figures  []figure
}

// figure is what one operation of a library costs.
type figure struct {
	library       string
	nanoseconds   float64
	bytes, allocs int64
}

// measure lets the libraries take turns, with another going first in each round,
// so that a busy spell of the machine falls on all of them.
func measure(w workload, rounds int) (result, error) {
	samples := make([][]testing.BenchmarkResult, len(w.entries))
	for round := range rounds {
		for turn := range w.entries {
			i := (round + turn) % len(w.entries)
			var err error
			sample := testing.Benchmark(func(b *testing.B) { err = cmp.Or(err, w.benchmark(b, w.entries[i])) })
			if err != nil {
				return result{}, fmt.Errorf("%s, %s: %w", w.name, w.entries[i].library, err)
			}
			samples[i] = append(samples[i], sample)
		}
	}
	r := result{workload: w.name}
	for i, e := range w.entries {
		r.figures = append(r.figures, figure{
			library:     e.library,
			nanoseconds: median(samples[i], nanosecondsPerOp),
			bytes:       median(samples[i], testing.BenchmarkResult.AllocedBytesPerOp),
			allocs:      median(samples[i], testing.BenchmarkResult.AllocsPerOp),
		})
	}
	return r, nil
}

// benchmark returns its error, since testing.Benchmark would discard the
// message of b.Fatal.
func (w workload) benchmark(b *testing.B, e entry) error {
	op, err := e.setup(b.Context())
	if err != nil {
		return err
	}
	b.ReportAllocs()
	b.ResetTimer()
	if w.parallel {
		return inParallel(b, op)
	}
	ctx := b.Context()
	for range b.N {
		if err := op(ctx); err != nil {
			return err
		}
	}
	return nil
}

func inParallel(b *testing.B, op operation) error {
	failed, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	b.RunParallel(func(pb *testing.PB) {
		// A context each, as requests have: a shared one would be a shared lock.
		ctx, cancel := context.WithCancel(b.Context())
		defer cancel()
		for pb.Next() {
			if err := op(ctx); err != nil {
				fail(err)
			}
		}
	})
	return context.Cause(failed)
}

func nanosecondsPerOp(r testing.BenchmarkResult) float64 { return float64(r.T) / float64(r.N) }

func median[S any, N int64 | float64](samples []S, of func(S) N) N {
	values := make([]N, len(samples))
	for i, sample := range samples {
		values[i] = of(sample)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
