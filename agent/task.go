package agent

import (
	"fmt"

	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/portable"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// Task is one job for an agent. It needs a Description, Attachments or Messages.
type Task struct {
	// Description says what to do.
	Description string
	// ExpectedOutput says what the answer should look like.
	ExpectedOutput string
	// Attachments are images, files, audio or video that go with Description.
	Attachments []model.Part
	// Messages is the conversation so far, such as an earlier [Result.Messages].
	// With nothing else in the task, the agent carries on from there.
	Messages []model.Message
	// Conversation, if set, makes the task the next turn of a stored history. Its
	// Messages are then added to that, and its SessionID counts for the first turn only.
	Conversation Conversation

	// Tools are offered beside the agent's own, for this task only.
	Tools []tool.Tool
	// ToolChoice binds the first turn only: forced on every turn, a model could
	// never answer.
	ToolChoice model.ToolChoice

	// Guardrails check the answer, in order.
	Guardrails []guardrail.Guardrail
	// Verifiers then judge the work by the evidence of its tools. A refusal goes
	// back to the model as a guardrail's does, and uses the same retries.
	Verifiers []harness.Verifier
	// MaxRetries is how often a rejected answer may be given again: n means
	// n+1 attempts.
	MaxRetries int
	// Schema, if set, makes the answer JSON that fits it, as [RunAs] does for a type
	// that is known at compile time. RunAs ignores it.
	Schema *Schema
	// AnswerMode says how a value of a schema or a type is asked for.
	AnswerMode AnswerMode

	// Model replaces the agent's. Routing and Options are merged over the
	// agent's.
	Model   string
	Routing routing.Preferences
	Options model.Options
	// SessionID keeps calls with one provider. By default each run has its own;
	// pass on [Result.SessionID] with the Messages to stay with the provider
	// that holds their prompt cache and can read their encrypted reasoning.
	SessionID string
}

// Result is what came of a task.
type Result struct {
	// Output is the answer, with the transcript of one that is spoken. It is empty if
	// the run failed, or if the answer is only Media.
	Output string
	// Media holds the answer's images and sound, or what a final tool returned. What
	// earlier turns, tools and delegates made is in Messages.
	Media []model.Part
	// Messages is the whole conversation without the agent's system prompt.
	// Every tool call in it has a result, however the run ended, so it can be
	// passed on as [Task.Messages]. With [Task.Conversation] it is this turn only.
	Messages []model.Message
	// Citations are the web sources that the answer cites.
	Citations []model.Citation

	// Usage covers every turn, retry, delegate and failed call. Bill breaks it
	// down by agent and model.
	Usage model.Usage
	Bill  run.Bill

	// Record has the evidence, the denied calls, the metrics and the trace id.
	run.Record

	RunID     string
	SessionID string
}

func init() {
	portable.Register(&TurnLimitError{}, &IncompleteError{}, &CannotCompleteError{}, &guardrail.ViolationError{})
}

// TurnLimitError is the error of a run whose model was still calling tools
// after [Config.MaxTurns] turns.
type TurnLimitError struct {
	Turns int
	// Messages and Usage are those of the run's [Result].
	Messages []model.Message
	Usage    model.Usage
}

// Error names the limit.
func (e *TurnLimitError) Error() string {
	return fmt.Sprintf("no answer after %d turns; raise Config.MaxTurns if the task needs more", e.Turns)
}

// IncompleteError is the error of a run whose model was cut short or declined
// to answer. No tool of that turn has run.
type IncompleteError struct {
	Reason model.FinishReason
	// Refusal is the model's explanation, if it declined.
	Refusal string
	// Partial is the text as far as it got.
	Partial string
}

// Error says why the answer is incomplete.
func (e *IncompleteError) Error() string {
	switch {
	case e.Refusal != "":
		return "the model declined to answer: " + e.Refusal
	case e.Reason == model.FinishLength:
		return "the answer was cut off at the output limit; raise Options.MaxTokens, which counts reasoning too"
	}
	return fmt.Sprintf("the answer was cut short (%s)", e.Reason)
}
