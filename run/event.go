package run

import (
	"time"

	"github.com/agentmesh/agentmesh/internal/sealed"
	"github.com/agentmesh/agentmesh/model"
)

// EventKind says what happened. New kinds may be added: ignore those that you
// do not know.
type EventKind string

// What can happen in a run. An event that finishes some work has the Usage of
// that work, and its Err if it failed.
const (
	PipelineStarted  EventKind = "pipeline_started"
	PipelineFinished EventKind = "pipeline_finished"
	NodeStarted      EventKind = "node_started"
	NodeFinished     EventKind = "node_finished"
	AgentStarted     EventKind = "agent_started"
	AgentFinished    EventKind = "agent_finished"

	// Routed has the Targets that a fork or a conditional edge leads to.
	Routed EventKind = "routed"
	// Retrying says that a node or an item will be tried again after Delay. It
	// has the Err and the number of the Attempt that failed.
	Retrying EventKind = "retrying"
	// NodeSkipped has the Err of the node that this one depended on.
	NodeSkipped EventKind = "node_skipped"
	// ItemStarted and ItemFinished have the Index of an item of a map, and the
	// Count of all its items.
	ItemStarted  EventKind = "item_started"
	ItemFinished EventKind = "item_finished"
	// ValuesSent says that a step of a flow sent Count values to its Targets.
	ValuesSent   EventKind = "values_sent"
	UndoStarted  EventKind = "undo_started"
	UndoFinished EventKind = "undo_finished"

	// ToolStarted has the Call and, for a delegation, the delegate in Targets.
	ToolStarted EventKind = "tool_started"
	// ToolFinished has the Call, its Status, and the Text of its result or its
	// Err. A call that does not run has this event alone.
	ToolFinished EventKind = "tool_finished"

	// TextDelta and ReasoningDelta have the next piece of Text from a model.
	// Only streams get them.
	TextDelta      EventKind = "text_delta"
	ReasoningDelta EventKind = "reasoning_delta"
	// MediaDelta has Media from a model: a whole picture, or the next piece of its
	// sound and of that one's transcript. Only streams get it.
	MediaDelta EventKind = "media_delta"
	// DraftWithdrawn takes back the answer that the agent at this Path has just
	// given. Name is the guardrail that rejected it, and Text the reason.
	DraftWithdrawn EventKind = "draft_withdrawn"
	// ModelCalled is one attempt of a model call, with the model's Name, its
	// GenerationID and its Usage. With CostSettled, these events add up to the
	// cost of the run.
	ModelCalled EventKind = "model_called"

	// CostSettled corrects the Usage of an earlier ModelCalled, whose cost a
	// budget has looked up since, or whose job has ended.
	CostSettled EventKind = "cost_settled"
	// VerificationStarted and VerificationFinished have the verifier's Name.
	VerificationStarted  EventKind = "verification_started"
	VerificationFinished EventKind = "verification_finished"

	// Done is the last event of a stream. The ResultOf of the package that made the
	// stream reads its result.
	Done EventKind = "done"
)

// Event is something that happened in a run. Which fields are set depends on
// its kind.
type Event struct {
	Kind EventKind
	// Seq numbers the events of a stream from 1.
	Seq   int
	RunID string
	// Path says where in the run it happened, such as "research/write/Writer".
	Path string
	// Name is that of the pipeline, node, agent, tool, guardrail or model.
	Name string
	// Agent is the innermost agent at work, if there is one.
	Agent string

	Text         string
	Media        model.Part
	Call         model.ToolCall
	Status       model.ToolStatus
	GenerationID string
	Exchange     *Exchange
	Targets      []string
	Attempt      int
	Delay        time.Duration
	Index, Count int
	Usage        model.Usage
	Err          error
	// Replayed says that a node, an item or a tool has finished with what an earlier process
	// had recorded, and has done no work. In a piece of a model's answer, it says the same of that.
	Replayed bool

	result `json:"-"` //nolint:unused // reached through package sealed
}

// result is that of a stream, which only the engine may reach.
type result = sealed.Box[any] //nolint:unused // reached through package sealed

// Exchange is the detail of a [ModelCalled] event.
type Exchange struct {
	// Operation is "chat", or that of a model.Call.
	Operation string
	// Requested is the model that was asked for.
	Requested string
	model.Outcome
	Began time.Time
	// Messages are those that a chat was sent, and Answer is its reply. They are good only
	// until the event has been handled, and must not be changed.
	Messages []model.Message
	Answer   model.Message
}

// opens reports whether an event of this kind is the first of a scope.
func (k EventKind) opens() bool {
	switch k {
	case PipelineStarted, NodeStarted, AgentStarted, ToolStarted, ItemStarted, UndoStarted, VerificationStarted:
		return true
	default:
		return false
	}
}
