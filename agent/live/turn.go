package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// turn is what the user said, and the answer to it.
type turn struct {
	*session
	number int
	parts  []model.Part
	// answering ends with an interruption. Transcribing goes on, so no word of the user's is lost.
	answering context.Context
	stop      context.CancelFunc

	// These are guarded by the session's lock.
	interrupted bool
	// received has, for each segment that the caller got, its text if it has any.
	received []string
	messages []model.Message // as the agent has them
}

// take works through the turn.
func (t *turn) take() {
	defer t.stop()
	t.send(t.ctx, Event{Kind: TurnStarted})
	end := Event{Kind: TurnEnded}
	scope, err := run.Begin(t.ctx, run.Pipeline, "live", run.Options{Host: t.Host})
	if err == nil {
		err = scope.Conclude(t.converse(scope))
		end.Usage = scope.Bill().Total()
		scope.End(err)
	}
	end.Err = err
	t.send(t.ctx, end)
}

func (t *turn) converse(ctx context.Context) (err error) {
	defer run.Recover(&err)
	asked, err := t.listen(ctx)
	if err != nil || len(asked.Parts) == 0 {
		return err
	}
	t.mu.Lock()
	t.history = slices.Concat(t.history, t.answered.asHeard())
	t.answered = nil
	before := t.history
	t.mu.Unlock()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.answering, cancel)()
	var res agent.Result
	if t.answering.Err() == nil {
		task := agent.Task{Messages: append(slices.Clip(before), asked), Tools: t.tools, SessionID: t.sessionID}
		res, err = t.answer(ctx, task)
		t.sessionID = cmp.Or(res.SessionID, t.sessionID)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.messages, t.answered = append([]model.Message{asked}, res.Messages[min(len(before)+1, len(res.Messages)):]...), t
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
		e.Interrupted = t.interrupted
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

// asHeard returns the turn's messages with only the text that reached the user. Tool calls
// stay, since they were made. It needs the lock, and takes a nil t.
func (t *turn) asHeard() (messages []model.Message) {
	if t == nil {
		return nil
	}
	heard := strings.Join(t.received, "")
	for _, m := range t.messages {
		if said := m.Text(); m.Role == model.RoleAssistant {
			n := min(len(said), len(heard))
			if m.Parts, heard = withText(m.Parts, said, heard[:n]), heard[n:]; m.Parts == nil {
				continue
			}
		}
		messages = append(messages, m)
	}
	// What a model had begun to say, or a tool's final word, is in no message of the agent's.
	if strings.TrimSpace(heard) != "" {
		messages = append(messages, model.Assistant(heard))
	}
	return messages
}

// withText returns parts with heard in the place of said, or nil if nothing is left to tell.
func withText(parts []model.Part, said, heard string) []model.Part {
	if said == heard {
		return parts
	}
	var kept []model.Part
	told := false
	for _, part := range parts {
		switch part.(type) {
		case model.Text:
			if heard != "" {
				kept, told, heard = append(kept, model.Text{Text: heard}), true, ""
			}
		case model.ToolCall:
			kept, told = append(kept, part), true
		case model.Reasoning:
			kept = append(kept, part)
		}
	}
	if !told {
		return nil
	}
	return kept
}
