package openroutertest

import (
	"time"

	"github.com/agentmesh/agentmesh/model"
)

// Reply is what the model answers to one request. The server fills in what is
// not set, and cuts the answer off at the request's max_tokens.
type Reply struct {
	Text string
	// Reasoning is signed, and must come back intact with the ToolCalls.
	Reasoning string
	// ToolCalls without an ID are given one.
	ToolCalls []model.ToolCall
	Citations []model.Citation
	// Images have Data or a URL. Audio is sound in the format that the request asks for,
	// and Transcript what it says. A reply that is cut off has none of the three.
	Images     []model.Media
	Audio      []byte
	Transcript string
	// FinishReason defaults to "tool_calls" if there are any, else to "stop".
	FinishReason model.FinishReason

	// Model and Provider say who answered, in place of whom the server chose.
	// A Model that the catalog knows is billed at its own price.
	Model, Provider string

	// PromptTokens and CompletionTokens default to one token for four bytes.
	PromptTokens, CompletionTokens int
	// Cost defaults to the tokens at the model's catalog price.
	Cost model.USD
	// BYOK reports the cost as the provider's bill, beside a fee of zero.
	BYOK bool
	// NoCost leaves the cost out of the answer. It is billed all the same, and
	// a lookup of the generation tells it.
	NoCost bool

	// Delay is how long the server waits before it sends anything.
	Delay time.Duration
	// Fault makes the reply go wrong.
	Fault Fault
}

// Say returns a reply of plain text.
func Say(text string) Reply { return Reply{Text: text} }

// Call returns a reply that calls one tool. The arguments are sent as they
// are, so they may be malformed on purpose.
func Call(name, argumentsJSON string) Reply {
	return Reply{ToolCalls: []model.ToolCall{{Name: name, Arguments: argumentsJSON}}}
}

// Fail returns a reply that goes wrong before it has said anything.
func Fail(fault Fault) Reply { return Reply{Fault: fault} }
