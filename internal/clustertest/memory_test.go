package clustertest_test

import (
	"context"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/mesh"
)

// memory is the least that mesh.Cluster asks for.
type memory struct {
	ctx   context.Context
	ready [2]chan attempt // for runs, and for parts

	mu    sync.Mutex
	wakes map[mesh.Task]chan struct{}
}

type attempt struct {
	task  mesh.Task
	again chan time.Duration
}

func newMemory(ctx context.Context) *memory {
	return &memory{ctx: ctx, ready: [2]chan attempt{make(chan attempt), make(chan attempt)}, wakes: map[mesh.Task]chan struct{}{}}
}

func (m *memory) Dispatch(_ context.Context, t mesh.Task) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wakes[t] == nil {
		m.wakes[t] = make(chan struct{}, 1)
		go m.see(t, m.wakes[t])
	} else if len(m.wakes[t]) == 0 {
		m.wakes[t] <- struct{}{}
	}
	return nil
}

func (m *memory) see(t mesh.Task, wake chan struct{}) {
	for {
		a := attempt{t, make(chan time.Duration)}
		select {
		case m.ready[min(len(t.Lane), 1)] <- a:
		case <-m.ctx.Done():
			return
		}
		again := <-a.again
		m.mu.Lock()
		if again == 0 && len(wake) == 0 {
			delete(m.wakes, t)
			m.mu.Unlock()
			return
		}
		m.mu.Unlock()
		select {
		case <-wake:
		case <-time.After(max(again, time.Millisecond)):
		case <-m.ctx.Done():
			return
		}
	}
}

func (m *memory) Work(ctx context.Context, do func(mesh.Task) (time.Duration, error)) error {
	var slots sync.WaitGroup
	for i := range 2 * slotsPerWorker {
		slots.Go(func() {
			for ctx.Err() == nil {
				select {
				case a := <-m.ready[i%2]:
					again, err := do(a.task)
					if err != nil {
						again = 50 * time.Millisecond
					}
					a.again <- again
				case <-ctx.Done():
				}
			}
		})
	}
	slots.Wait()
	return nil
}
