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
	HTTP2   bool
}

func (c crowd) entries() []entry {
	entries := remote{Turns: 8, PageBytes: 16, Latency: c.Latency, HTTP2: c.HTTP2}.entries()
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
	return entries
}

func (c crowd) workload(name string, targets []target) workload {
	return workload{name: name, entries: c.entries(), targets: targets, meter: memory, units: c.Runs, unit: "run", crowd: c}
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
