package live

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

const (
	// maxWaiting is how many turns may wait for those before them to be received.
	maxWaiting = 16
	// billPatience is how long Close waits to learn what speech has cost.
	billPatience = 20 * time.Second
)

// session is that of a [Cascade]. One goroutine takes its turns in order.
type session struct {
	Cascade
	ctx    context.Context
	cancel context.CancelCauseFunc
	// paying outlasts ctx, for the calls that have only their bill to wait for.
	paying     context.Context
	stopPaying context.CancelFunc
	working    sync.WaitGroup
	// ownVoice is set if the agent's model speaks for itself.
	ownVoice  *model.AudioOutput
	tools     []tool.Tool // the caller's
	waiting   chan *turn
	events    chan delivery
	receiving atomic.Bool
	// sessionID keeps the turns with one provider. Only the goroutine that takes them uses it.
	sessionID string

	mu    sync.Mutex
	input input
	spent model.Usage
	// latest is the last turn that the user has ended, and answered the last that has had
	// its answer. That one is not yet in history, since it can still be cut short.
	latest, answered *turn
	history          []model.Message
	calls            map[string]chan model.ToolResult // of the caller's tools, by id
}

type delivery struct {
	Event
	turn *turn
}

func (s *session) serve() {
	for s.ctx.Err() == nil {
		select {
		case t := <-s.waiting:
			t.take()
		case <-s.ctx.Done():
		}
	}
}

// change makes a change under the lock, unless the session or ctx has ended.
func (s *session) change(ctx context.Context, apply func() error) error {
	if s.ctx.Err() != nil {
		return ErrClosed
	}
	err := ctx.Err()
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		err = apply()
	}
	if err != nil {
		return fmt.Errorf("live: %w", err)
	}
	return nil
}

func (s *session) Send(ctx context.Context, part model.Part) error {
	return s.change(ctx, func() error {
		switch p := part.(type) {
		case model.ToolResult:
			return s.answerCall(p)
		case model.Audio:
			if s.Transcriber == nil {
				return errors.New("the session takes no audio, since its Cascade has no Transcriber")
			}
		}
		return s.input.add(part)
	})
}

func (s *session) EndTurn(ctx context.Context) error {
	return s.change(ctx, func() error {
		switch {
		case len(s.input.parts) == 0:
			return errors.New("the turn is empty; send text or media first")
		case len(s.waiting) == maxWaiting:
			return fmt.Errorf("%d turns are waiting; range over Receive", maxWaiting)
		}
		t := &turn{session: s, number: 1, parts: s.input.parts}
		t.answering, t.stop = context.WithCancel(s.ctx)
		if before := s.latest; before != nil {
			t.number = before.number + 1
			before.interrupt(AllReceived)
		}
		s.latest, s.input = t, input{}
		s.waiting <- t
		return nil
	})
}

func (s *session) Interrupt(ctx context.Context, heard int) error {
	return s.change(ctx, func() error {
		if heard < AllReceived {
			return fmt.Errorf("the user cannot have heard %d segments", heard)
		}
		if s.latest != nil {
			s.latest.interrupt(heard)
		}
		return nil
	})
}

func (s *session) Receive(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if !s.receiving.CompareAndSwap(false, true) {
			yield(Event{}, errors.New("live: another loop is ranging over Receive"))
			return
		}
		defer s.receiving.Store(false)
		for {
			select {
			case d := <-s.events:
				if d.turn.admit(&d.Event) && !yield(d.Event, nil) {
					return
				}
			case <-s.ctx.Done():
				if cause := context.Cause(s.ctx); !errors.Is(cause, ErrClosed) {
					yield(Event{}, fmt.Errorf("%w: %w", ErrClosed, cause))
				}
				return
			case <-ctx.Done():
				yield(Event{}, ctx.Err())
				return
			}
		}
	}
}

func (s *session) Messages() []model.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.history, s.answered.asHeard())
}

func (s *session) Usage() model.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spent
}

func (s *session) Close() error {
	s.cancel(ErrClosed)
	defer s.stopPaying()
	defer time.AfterFunc(billPatience, s.stopPaying).Stop()
	s.working.Wait()
	return nil
}
