package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// crowd is many dialogues of 8 tool turns at once, through one agent and one
// client, with a model that takes its time.
type crowd struct {
	Runs    int
	Latency time.Duration
}

func (c crowd) workload() workload {
	entries := remote{Turns: 8, PageBytes: 16, Latency: c.Latency}.entries()
	for i, single := range entries {
		entries[i].setup = func(f *fixture) (operation, error) {
			op, err := single.setup(f)
			if err != nil {
				return nil, err
			}
			// One run fills the caches that a process pays for only once.
			return c.atOnce(op), op(f.ctx)
		}
	}
	return workload{
		name: "concurrent-runs", entries: entries, targets: better(2, "fantasy"),
		meter: memory, units: c.Runs, unit: "run", crowd: c,
	}
}

func (c crowd) atOnce(op operation) operation {
	return func(ctx context.Context) error {
		var runs errgroup.Group
		for range c.Runs {
			runs.Go(func() error {
				// A context each, as requests have.
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				return op(ctx)
			})
		}
		return runs.Wait()
	}
}
