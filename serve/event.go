package serve

import (
	"context"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// The kinds of event that a server adds to those of package run.
const (
	// RunStarted is the first event of a run. RunResumed says that a process has taken it up again:
	// whatever had started and not finished has ended, and starts again. What had finished is not shown
	// again, except as Replayed, such as after a crash that may have lost events.
	RunStarted run.EventKind = "run_started"
	RunResumed run.EventKind = "run_resumed"
	// RunStatus has the Run. It comes once a stream has caught up, and with each change of
	// status. It is not stored, and has no ID.
	RunStatus run.EventKind = "run_status"
)

// Event is a run.Event as it is stored and sent. Pieces of text that follow one another may be joined.
type Event struct {
	// ID numbers the events of a run from 1, across its resumes.
	ID    int64         `json:"id,omitempty"`
	At    time.Time     `json:"at"`
	Kind  run.EventKind `json:"kind"`
	Path  string        `json:"path,omitempty"`
	Name  string        `json:"name,omitempty"`
	Agent string        `json:"agent,omitempty"`

	Text    string           `json:"text,omitempty"`
	Media   *Part            `json:"media,omitempty"`
	Call    model.ToolCall   `json:"call,omitzero"`
	Status  model.ToolStatus `json:"status,omitempty"`
	Model   *ModelCall       `json:"model,omitempty"`
	Targets []string         `json:"targets,omitempty"`
	Attempt int              `json:"attempt,omitempty"`
	DelayMS int64            `json:"delay_ms,omitempty"`
	Index   int              `json:"index,omitempty"`
	Count   int              `json:"count,omitempty"`
	Usage   model.Usage      `json:"usage,omitzero"`
	Error   string           `json:"error,omitempty"`
	// Held says that the error is only a pause or a suspension, after which the work goes on.
	Held     bool `json:"held,omitempty"`
	Replayed bool `json:"replayed,omitempty"`
	Run      *Run `json:"run,omitempty"`
}

// ModelCall is the detail of one attempt of a model call. [Client.Exchange] has the messages of a chat.
type ModelCall struct {
	Operation    string             `json:"operation"`
	Began        time.Time          `json:"began"`
	Requested    string             `json:"requested,omitempty"`
	Provider     string             `json:"provider,omitempty"`
	FinishReason model.FinishReason `json:"finish_reason,omitempty"`
}

func eventOf(ctx context.Context, e *run.Event) Event {
	out := Event{
		At: time.Now(), Kind: e.Kind, Path: e.Path, Name: e.Name, Agent: e.Agent, Text: e.Text, Call: e.Call, Status: e.Status,
		Targets: e.Targets, Attempt: e.Attempt, DelayMS: e.Delay.Milliseconds(), Index: e.Index, Count: e.Count, Usage: e.Usage, Replayed: e.Replayed,
	}
	if e.Err != nil {
		out.Error, out.Held = fmt.Sprint(e.Err), engine.Suspends(ctx, e.Err)
	}
	if e.Media != nil {
		out.Media = new(partOf(e.Media))
	}
	if x := e.Exchange; x != nil {
		out.Model = &ModelCall{x.Operation, x.Began, x.Requested, x.Provider, x.FinishReason}
	}
	return out
}

// continues reports whether e is only more of the text of last.
func (e *Event) continues(last *Event) bool {
	return (e.Kind == run.TextDelta || e.Kind == run.ReasoningDelta) && e.Kind == last.Kind && e.Path == last.Path && e.Replayed == last.Replayed
}
