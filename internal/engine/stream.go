package engine

import (
	"context"
	"iter"
	"runtime"
	"sync"

	"github.com/agentmesh/agentmesh/internal/sealed"
	"github.com/agentmesh/agentmesh/run"
)

// Stream returns the events of work, which runs when the sequence is ranged
// over. The last event is [run.Done]: it comes beside the error of work, and
// [ResultOf] reads its result.
//
// The work waits while the loop handles an event, so nothing is lost or runs
// ahead. Leaving the loop cancels the work, and waits for it to end. The loop's
// body never runs twice at once, but where work is parallel it runs on the
// goroutine that had the event.
func Stream[R any](ctx context.Context, opts Options, work func(context.Context) (R, error)) iter.Seq2[run.Event, error] {
	return func(yield func(run.Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		s := open(ctx, opts.ID)
		l := &listener{outer: s.env.stream, yield: yield, cancel: cancel, env: *s.env}
		l.env.stream, s.env = l, &l.env
		defer l.close()

		result, err := work(s)
		if l.close() {
			// One allocation for the two.
			last := &struct {
				event  run.Event
				result R
			}{run.Event{Kind: run.Done, Seq: l.seq + 1, RunID: s.ID(), Usage: s.Bill().Total(), Err: err}, result}
			*sealed.Open(&last.event) = &last.result
			yield(last.event, err)
		} else if l.unwind != nil {
			l.unwind()
		}
	}
}

// Listen has observe get the events within s from now on, as a stream's loop does. Call it
// before any work begins there.
func (s *Scope) Listen(observe func(run.Event)) {
	l := &listener{outer: s.env.stream, env: *s.env, cancel: func() {}, yield: func(e run.Event, _ error) bool { observe(e); return true }}
	l.env.stream, s.env = l, &l.env
}

// ResultOf returns the result that the last event of a [Stream] holds. For any
// other event it returns false.
func ResultOf[R any](e run.Event) (result R, ok bool) {
	if held, ok := sealed.Read(e).(*R); ok {
		return *held, true
	}
	return result, false
}

// listener is the loop that ranges over a stream.
type listener struct {
	outer  *listener
	env    env
	cancel context.CancelFunc

	mu     sync.Mutex
	yield  func(run.Event, error) bool // nil once the loop wants no more
	seq    int
	unwind func() // carries on a panic or Goexit of the loop's body
}

func (l *listener) deliver(e *run.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.yield == nil {
		return
	}
	returned := false
	defer func() {
		if returned {
			return
		}
		// The loop's panic is not the work's, which would report it as a failed
		// node. It goes on once the work has ended.
		l.unwind = runtime.Goexit
		if value := recover(); value != nil {
			l.unwind = func() { panic(value) }
		}
		l.stop()
	}()
	l.seq++
	e.Seq = l.seq
	if !l.yield(*e, nil) {
		l.stop()
	}
	returned = true
}

func (l *listener) stop() {
	l.yield = nil
	l.cancel()
}

// close ends delivery, and reports whether the loop was still listening.
func (l *listener) close() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	listening := l.yield != nil
	l.stop()
	return listening
}
