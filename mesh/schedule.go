package mesh

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
)

// execution is one run of a pipeline.
//
// Tokens move through the graph. There is one at first, which the caller's
// goroutine walks. A fork turns a token into several, which wait in a queue, and
// a join turns them into one again. Workers are started only while there are
// tokens that nobody has taken, so quick branches cost no goroutine.
type execution[S any] struct {
	*Pipeline[S]
	frame   frame
	scope   *engine.Scope
	cancel  context.CancelCauseFunc // nil for a plain chain
	book    *book                   // nil unless the run is durable
	journal *journal.Journal        // of the outermost pipeline of such a run
	// dispatched says that a cluster has the run, for which this process only waits.
	dispatched bool
	// visits needs no lock: only one token at a time can be at a vertex.
	visits []int32
	writes atomic.Int64
	first  token[S]
	state  S

	workers  sync.WaitGroup
	mu       sync.Mutex
	queue    []*token[S]
	working  int  // one less than the number of workers
	starting bool // a new worker has yet to take its first token
	failures []*Failure
	outcome  *S
	err      error
	// held is why some token cannot go on in this process. It lets the others go on.
	held error
}

// token is one line of work through the graph.
type token[S any] struct {
	at, from int
	// state is never changed while a fork is open, since tokens then share it.
	state *S
	// saved is the last state that the journal has of this token. If unread is set,
	// state has yet to be made from it.
	saved  *snapshot
	unread bool
	// opened is the innermost open fork, and trail what happened since the
	// outermost.
	opened *opening[S]
	trail  *mark
	// failures are those on the way here. If skipping is set, the token depends
	// on that one.
	failures *failureList
	skipping *Failure
	// idle says that the token came from a fork that started no branch.
	idle bool
	// beside is the next token that waits at the same vertex.
	beside *token[S]
}

// execute returns once every token has come to rest.
func (x *execution[S]) execute() (S, error) {
	x.walk(&x.first)
	if len(x.queue) > 0 {
		defer x.workers.Wait() // should a node end this goroutine
		x.work(false)
		x.workers.Wait()
	}
	return *x.outcome, cmp.Or(x.err, x.held)
}

func (x *execution[S]) work(fresh bool) {
	var t *token[S]
	defer func() {
		if t != nil {
			x.stop(t, t.at, errGoexit)
		}
	}()
	for t = x.take(fresh); t != nil; t = x.take(false) {
		if err := x.join(t); err != nil {
			x.stop(t, t.at, err)
		} else {
			x.walk(t)
		}
	}
}

// take returns the next token, or nil if the worker is to end. One that queues
// tokens comes here afterwards, so no token is ever left without a worker.
func (x *execution[S]) take(fresh bool) *token[S] {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.starting = x.starting && !fresh
	if len(x.queue) == 0 || x.err != nil {
		x.working--
		return nil
	}
	t := x.queue[0]
	x.queue = x.queue[1:]
	if len(x.queue) > 0 && !x.starting && x.working+1 < x.concurrency {
		x.working++
		x.starting = true
		x.workers.Go(func() { x.work(true) })
	}
	return t
}

// stop fails the run at vertex v, unless it has failed already.
func (x *execution[S]) stop(t *token[S], v int, cause error) {
	_ = x.read(t) // the cause matters more than the state
	x.mu.Lock()
	defer x.mu.Unlock()
	if engine.Holds(cause) {
		if x.held == nil && x.err == nil {
			x.outcome, x.held = t.state, &Error{x.name, x.vertices[v].name, cause}
		}
		return
	}
	if x.err == nil {
		x.outcome, x.err = t.state, &Error{x.name, x.vertices[v].name, cause}
	} else {
		x.err = withLeftovers(x.err, cause)
	}
	if x.cancel != nil {
		x.cancel(nil)
	}
}
