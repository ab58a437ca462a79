package serve

import (
	"net/http"
	"sync"
)

// quota limits how many of something all callers, and each, may have at once.
type quota struct {
	what       string
	most, each int

	mu    sync.Mutex
	total int
	taken map[string]int
}

func newQuota(what string, most, each int) *quota {
	return &quota{what: what, most: most, each: each, taken: map[string]int{}}
}

func (q *quota) take(subject string) (release func(), err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.taken[subject] >= q.each:
		return nil, problem(http.StatusTooManyRequests, "you have %d %s, which is the most", q.each, q.what)
	case q.total >= q.most:
		return nil, problem(http.StatusTooManyRequests, "the server has %d %s, which is the most", q.most, q.what)
	}
	q.total++
	q.taken[subject]++
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.total--
		if q.taken[subject]--; q.taken[subject] == 0 {
			delete(q.taken, subject)
		}
	}, nil
}
