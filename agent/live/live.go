// Package live holds a conversation as it is spoken: input and output flow at once, in
// turns, and the user can cut an answer short.
//
// A [Session] is the contract, and [Cascade] keeps it with three ordinary models:
// transcription, an agent, and speech, sentence by sentence. [Validate] checks the
// order of any session's events.
//
// Finding the end of the user's speech and playing the sound are the caller's.
package live

import (
	"context"
	"errors"
	"iter"

	"github.com/agentmesh/agentmesh/model"
)

// Client opens sessions. The context of Do is that of the whole session: its budget and
// policy govern every turn, and its end closes the session.
type Client = model.Operation[Settings, Session]

// Settings describes a session. Every field is optional.
type Settings struct {
	// Voice and Format are as in model.SpeechRequest. With TextOnly nothing is spoken.
	Voice, Format string
	TextOnly      bool
	// Language is that of the user's speech, such as "en".
	Language string
	// Tools are run by the caller; see [Event.Yours].
	Tools []model.ToolSpec
	// Messages is the conversation so far, such as an earlier [Session.Messages].
	Messages []model.Message
}

// Needs is for model.Preflight.
func (s Settings) Needs() (n model.Needs) {
	if n.Outputs = []model.Modality{model.ModalityText}; !s.TextOnly {
		n.Outputs = append(n.Outputs, model.ModalityAudio)
	}
	if s.Voice != "" && !s.TextOnly {
		n.Parameters = map[string][]string{"voice": {s.Voice}}
	}
	return n
}

// Session is one conversation. Its methods are safe for concurrent use, and may be called
// from the loop over Receive.
type Session interface {
	// Send adds text or media to the user's turn. Bytes of audio that follow others of the
	// same type continue that recording, and the caller may reuse them at once.
	//
	// A model.ToolResult instead answers the call with its CallID.
	Send(ctx context.Context, part model.Part) error
	// EndTurn has the turn answered. An answer that is still under way is interrupted.
	EndTurn(ctx context.Context) error
	// Interrupt cuts the latest answer short, also one that has ended here and is still
	// being played. heard is how many of its segments the user got, or [AllReceived]. The
	// model will not take the rest to have been said.
	Interrupt(ctx context.Context, heard int) error
	// Receive yields events until the session ends, which is an error unless it was closed.
	// One loop may range at a time, and a later one goes on where that left off. Speech
	// waits for it.
	Receive(ctx context.Context) iter.Seq2[Event, error]
	// Messages returns the conversation up to the last turn that has ended.
	Messages() []model.Message
	// Usage returns what the session has spent, with the bills that came after their turn.
	Usage() model.Usage
	// Close ends the session, and waits for its work to stop and its bills to come. So a
	// tool of the agent's must not call it, but can cancel the session's context.
	Close() error
}

// AllReceived is for [Session.Interrupt]: the user got all that the caller has received.
const AllReceived = -1

// ErrClosed refuses what is sent to a session that has ended.
var ErrClosed = errors.New("the live session has ended")

// Kind says what an [Event] is.
type Kind string

// What can happen in a turn. It begins with TurnStarted and ends with TurnEnded, and
// turns do not overlap.
const (
	TurnStarted Kind = "turn_started"
	// Heard has the model.Text of one recording of the user's.
	Heard Kind = "heard"
	// Segment has the next Part of the answer: the model.Text of a sentence, a
	// model.Audio chunk of the sentence before it, or other media.
	Segment Kind = "segment"
	// ToolStarted has a model.ToolCall, and ToolFinished the model.ToolResult with its id.
	ToolStarted  Kind = "tool_started"
	ToolFinished Kind = "tool_finished"
	// TurnEnded has the Usage of the turn and, unless it completed, Interrupted or Err.
	// The session goes on after either.
	TurnEnded Kind = "turn_ended"
)

// Event is something that happened in a session.
type Event struct {
	Kind Kind
	// Turn counts from 1, and Index the segments of a turn from 0.
	Turn, Index int
	Part        model.Part
	// Yours says that a call is of one of [Settings.Tools], and waits for its result.
	Yours bool

	Usage       model.Usage
	Interrupted bool
	Err         error
}
