package main

import (
	"context"
	"runtime"
	"runtime/metrics"
	"time"
)

// weighing measures the memory of one entry of a crowd's workload.
type weighing struct {
	Crowd crowd
	Entry int
}

// inFreshProcess keeps the pools and stacks of one library from serving the next.
func (w weighing) inFreshProcess() (fig figure, err error) {
	f := &fixture{ctx: context.Background()}
	defer f.close()
	err = spawn(f, job{Weigh: &w}, &fig)
	return fig, err
}

func (w weighing) here() (figure, error) {
	f := &fixture{ctx: context.Background()}
	defer f.close()
	op, err := w.Crowd.entries()[w.Entry].setup(f)
	if err != nil {
		return figure{}, err
	}
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	baseline := memoryInUse()
	start := time.Now()
	peak, err := peakMemory(f.ctx, op)
	lasted := time.Since(start)
	if err != nil {
		return figure{}, err
	}
	runtime.ReadMemStats(&after)
	connections, err := f.server.connections()
	return figure{
		Cost:        peak - baseline,
		Bytes:       float64(after.TotalAlloc - before.TotalAlloc),
		Allocs:      float64(after.Mallocs - before.Mallocs),
		Connections: float64(connections),
		Seconds:     lasted.Seconds(),
	}, err
}

// peakMemory forces no collection, so garbage that waits for one counts, as it
// does against the memory limit of a service.
func peakMemory(ctx context.Context, op operation) (peak float64, err error) {
	done := make(chan error, 1)
	go func() { done <- op(ctx) }()
	ticker := time.NewTicker(2 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			peak = max(peak, memoryInUse())
		case err := <-done:
			return max(peak, memoryInUse()), err
		}
	}
}

// memoryInUse is HeapInuse plus StackInuse, read without stopping the world.
func memoryInUse() (bytes float64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
	}
	metrics.Read(samples)
	for _, s := range samples {
		bytes += float64(s.Value.Uint64())
	}
	return bytes
}
