package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
)

// turn is what the user said, and the answer to it.
type turn struct {
	*session
	number int
	parts  []model.Part
	// answering ends with an interruption. Transcribing goes on, so no word of the user's is lost.
	answering context.Context
	stop      context.CancelFunc

	scope *engine.Scope
	// voices are the calls for speech, whose bills may come after the turn has ended.
	voices sync.WaitGroup
	// refused says that the model would not take what it was last sent.
	refused bool

	// These are guarded by the session's lock.
	interrupted bool
	// received has, for each segment that the caller got, its text if it has any.
	received []string
	messages []model.Message // as the agent has them
	usage    model.Usage
}

// take works through the turn.
func (t *turn) take() {
	defer t.stop()
	t.send(t.ctx, Event{Kind: TurnStarted})
	var err error
	if t.scope, err = engine.Begin(t.paying, engine.Pipeline, "live", engine.Options{Host: t.Host}); err == nil {
		talk := t.scope.Enter(engine.Group, "") // all but the speech
		err = t.converse(talk)
		t.book(talk.Bill().Total())
		talk.End(err)
		err = t.settle(err)
	}
	t.send(t.ctx, Event{Kind: TurnEnded, Err: err})
}

// settle ends the turn's run once its speech is billed, and waits for that unless the
// user has moved on.
func (t *turn) settle(err error) error {
	billed := make(chan struct{})
	t.working.Go(func() {
		defer close(billed)
		t.voices.Wait()
		t.scope.End(t.scope.Conclude(err))
	})
	select {
	case <-billed:
	case <-t.answering.Done():
	}
	return t.scope.Conclude(err)
}

func (t *turn) book(usage model.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.usage, t.spent = t.usage.Add(usage), t.spent.Add(usage)
}

func (t *turn) converse(ctx context.Context) (err error) {
	defer engine.Recover(&err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	asked, err := t.listen(ctx)
	if err != nil || len(asked.Parts) == 0 {
		return err
	}
	t.mu.Lock()
	t.history = slices.Concat(t.history, t.answered.asHeard())
	t.answered = nil
	before := t.history
	t.mu.Unlock()

	defer context.AfterFunc(t.answering, cancel)()
	var res agent.Result
	if t.answering.Err() == nil {
		task := agent.Task{Messages: append(slices.Clip(before), asked), Tools: t.tools, SessionID: t.sessionID}
		task.Options.Audio = t.ownVoice
		res, err = t.answer(ctx, task)
		t.sessionID = cmp.Or(res.SessionID, t.sessionID)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.messages, t.answered = append([]model.Message{asked}, asText(res.Messages[min(len(before)+1, len(res.Messages)):])...), t
	if t.refused {
		if t.messages = withoutRefused(t.messages); len(t.messages) == 0 {
			t.history = withoutRefused(t.history)
		}
	}
	if t.interrupted && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// listen returns the user's message, with each recording as text. Silence leaves nothing.
func (t *turn) listen(ctx context.Context) (model.Message, error) {
	asked := model.Message{Role: model.RoleUser}
	for _, part := range t.parts {
		if sound, ok := part.(model.Audio); ok {
			req := t.Transcription
			req.Audio, _ = playable(sound.Media) // it was checked as it was sent
			transcript, err := t.Transcriber.Do(ctx, req)
			if err != nil {
				return asked, fmt.Errorf("transcribing: %w", err)
			}
			part = model.Text{Text: strings.TrimSpace(transcript.Text)}
			t.send(t.ctx, Event{Kind: Heard, Part: part})
		}
		if text, ok := part.(model.Text); !ok || strings.TrimSpace(text.Text) != "" {
			asked.Parts = append(asked.Parts, part)
		}
	}
	t.parts = nil
	return asked, nil
}

// send hands an event to the caller, unless ctx ends first.
func (t *turn) send(ctx context.Context, e Event) {
	e.Turn = t.number
	select {
	case t.events <- delivery{e, t}:
	case <-ctx.Done():
	}
}

// admit is asked as the caller is about to get e, so that nothing of an answer comes after
// its interruption.
func (t *turn) admit(e *Event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e.Kind {
	case TurnStarted, Heard:
	case TurnEnded:
		e.Interrupted, e.Usage = t.interrupted, t.usage
	case Segment:
		if text, _ := e.Part.(model.Text); !t.interrupted {
			e.Index, t.received = len(t.received), append(t.received, text.Text)
		}
		fallthrough
	default:
		return !t.interrupted
	}
	return true
}

// interrupt needs the lock.
func (t *turn) interrupt(heard int) {
	if t.interrupted = true; heard != AllReceived {
		t.received = t.received[:min(heard, len(t.received))]
	}
	t.stop()
}
