package journal

import (
	"context"
	"net/url"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
)

// replayPatience is how long a new call waits for other goroutines of its node to
// come to the writes that they recorded.
const replayPatience = time.Second

// Call returns the slot for a call that the code in s makes. A call that was never
// made before, while a write that was has not been replayed, means that the code
// has taken another course: going on could make that write a second time.
func (s *Slot) Call(ctx context.Context, what string, request Digest) (*Slot, error) {
	child, recorded := s.next(url.PathEscape(what) + "@" + request.String())
	for left, since := -1, time.Now(); !recorded; time.Sleep(time.Millisecond) {
		switch unvisited := s.writesToCome(); {
		case unvisited == 0:
			return child, nil
		case ctx.Err() != nil:
			return nil, ctxerr.Of(ctx)
		case unvisited != left:
			left, since = unvisited, time.Now()
		case time.Since(since) > replayPatience:
			return nil, diverged(ctx, what)
		}
	}
	return child, nil
}

// Open is Call for a map or a pipeline. Its slot is recorded even if nothing ever is
// within it, or a replay would take it for new.
func (s *Slot) Open(ctx context.Context, what string, request Digest) (*Slot, error) {
	child, err := s.Call(ctx, what, request)
	if err == nil {
		// Items and nodes have holds of their own, and would not see that of ctx.
		err = engine.From(ctx).Held()
	}
	if err != nil {
		return nil, err
	}
	if len(child.entries) == 0 {
		child.Note(KindOpened, nil)
	}
	return child, nil
}

// CaughtUp is asked when the code in s has succeeded. If that left out a recorded
// write, its output knows nothing of a change that was made.
func (s *Slot) CaughtUp(ctx context.Context) error {
	if s.writesToCome() > 0 {
		return diverged(ctx, "")
	}
	return nil
}

// Wrote returns a tool that an earlier process called at or below s, and that did, or
// may have done, what must not be done twice. A replay can fail before it comes there.
// It takes a nil slot.
func (s *Slot) Wrote() (tool string) {
	if s != nil {
		s.walk(func(s *Slot) {
			if n := len(s.calls); n > 0 && s.calls[n-1].once {
				tool = max(tool, s.calls[n-1].Tool)
			}
		})
	}
	return tool
}

func (s *Slot) writesToCome() int {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	return s.unvisited
}

func diverged(ctx context.Context, call string) error {
	return engine.Raise(ctx, &run.SuspendedError{Err: &run.DivergenceError{Path: engine.From(ctx).Path(), Call: call}})
}
