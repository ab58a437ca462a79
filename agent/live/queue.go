package live

import (
	"context"
	"iter"
	"sync"
)

// queue is a channel whose writers never wait. It has one reader.
type queue[T any] struct {
	mu     sync.Mutex
	items  []T
	closed bool
	wake   chan struct{}
}

func newQueue[T any]() *queue[T] { return &queue[T]{wake: make(chan struct{}, 1)} }

func (q *queue[T]) add(item T) { q.change(func() { q.items = append(q.items, item) }) }

func (q *queue[T]) close() { q.change(func() { q.closed = true }) }

func (q *queue[T]) change(apply func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	apply()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// all yields the items until the queue is closed or ctx ends.
func (q *queue[T]) all(ctx context.Context) iter.Seq[T] {
	return func(yield func(T) bool) {
		for closed := false; !closed; {
			select {
			case <-q.wake:
			case <-ctx.Done():
				return
			}
			q.mu.Lock()
			items := q.items
			q.items, closed = nil, q.closed
			q.mu.Unlock()
			for _, item := range items {
				if ctx.Err() != nil || !yield(item) {
					return
				}
			}
		}
	}
}
