package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"
)

// meter is what a workload's cost is counted in.
type meter int

const (
	elapsed meter = iota
	// cpu is the user and system time of this process, the collector's included.
	cpu
	// memory is the heap and stacks in use at the peak, less those before.
	memory
)

const (
	cpuMetric = "cpu-ns/op"
	// maxMemoryRounds keeps the whole run short: such a round takes many seconds.
	maxMemoryRounds = 3
)

// result holds a workload's figures, in the order of its entries.
type result struct {
	workload workload
	figures  []figure
}

// figure is what one operation of a library costs, or one unit of it.
type figure struct {
	library string
	// Cost is in nanoseconds, or in bytes for memory.
	Cost float64
	// Bytes and Allocs are what was allocated.
	Bytes, Allocs float64
	// Connections and Seconds are those of the whole operation, and counted only with
	// memory. They show a pool that dials too often, or makes calls queue.
	Connections, Seconds float64
}

// measure lets the libraries take turns, with another going first in each round,
// so that a busy spell of the machine falls on all of them.
func measure(w workload, rounds int) (result, error) {
	if w.meter == memory {
		rounds = min(rounds, maxMemoryRounds)
	}
	samples := make([][]figure, len(w.entries))
	for round := range rounds {
		for turn := range w.entries {
			i := (round + turn) % len(w.entries)
			sample, err := w.sample(i)
			if err != nil {
				return result{}, fmt.Errorf("%s, %s: %w", w.name, w.entries[i].library, err)
			}
			samples[i] = append(samples[i], sample)
		}
	}
	r := result{workload: w}
	units := float64(max(w.units, 1))
	for i, e := range w.entries {
		r.figures = append(r.figures, figure{
			library:     e.library,
			Cost:        median(samples[i], func(f figure) float64 { return f.Cost / units }),
			Bytes:       median(samples[i], func(f figure) float64 { return f.Bytes / units }),
			Allocs:      median(samples[i], func(f figure) float64 { return f.Allocs / units }),
			Connections: median(samples[i], func(f figure) float64 { return f.Connections }),
			Seconds:     median(samples[i], func(f figure) float64 { return f.Seconds }),
		})
	}
	return r, nil
}

func (w workload) sample(entry int) (figure, error) {
	if w.meter == memory {
		return weighing{w.crowd, entry}.inFreshProcess()
	}
	var err error
	r := testing.Benchmark(func(b *testing.B) { err = cmp.Or(err, w.benchmark(b, w.entries[entry])) })
	n := float64(r.N)
	fig := figure{Cost: float64(r.T) / n, Bytes: float64(r.MemBytes) / n, Allocs: float64(r.MemAllocs) / n}
	if w.meter == cpu {
		fig.Cost = r.Extra[cpuMetric]
	}
	return fig, err
}

// benchmark returns its error, since testing.Benchmark would discard the
// message of b.Fatal.
func (w workload) benchmark(b *testing.B, e entry) error {
	f := &fixture{ctx: b.Context()}
	defer f.close()
	op, err := e.setup(f)
	if err == nil && w.meter != memory { // a crowd has warmed itself up
		// The first operation dials and fills caches, which would weigh most on
		// the slowest library, since it does the fewest.
		err = op(f.ctx)
	}
	if err != nil {
		return err
	}
	b.ReportAllocs()
	b.ResetTimer()
	before := cpuTime()
	if w.parallel {
		err = inParallel(b, op)
	} else {
		err = inSequence(b, op)
	}
	b.ReportMetric(float64(cpuTime()-before)/float64(b.N), cpuMetric)
	b.StopTimer()
	return err
}

func inSequence(b *testing.B, op operation) error {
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

// cpuTime leaves out child processes, and so the server.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func median[S any](samples []S, of func(S) float64) float64 {
	values := make([]float64, len(samples))
	for i, sample := range samples {
		values[i] = of(sample)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
