package model

import (
	"context"
	"iter"
)

// Chat answers a conversation. It must be safe for concurrent use, and must
// not change the request.
type Chat interface {
	// Complete returns the whole answer. Beside an error, the response holds
	// whatever was produced and spent.
	Complete(ctx context.Context, req Request) (Response, error)
}

// Streamer is a Chat's optional ability to answer in pieces.
type Streamer interface {
	// Stream makes the call when the sequence is ranged over. An error is the
	// last element, and the delta beside it may still carry usage. Leaving the
	// loop early cancels the call.
	Stream(ctx context.Context, req Request) iter.Seq2[Delta, error]
}

// ChatFunc adapts a function to [Chat].
type ChatFunc func(ctx context.Context, req Request) (Response, error)

// Complete calls f.
func (f ChatFunc) Complete(ctx context.Context, req Request) (Response, error) { return f(ctx, req) }

// Response is a model's answer.
type Response struct {
	Message Message `json:"message"`
	// Usage covers every attempt that the call took, failed ones too.
	Usage Usage `json:"usage"`
	Outcome
}

// Outcome says who answered and why the answer ended.
type Outcome struct {
	// ID names the generation at the service.
	ID string `json:"id,omitempty"`
	// Model is the one that answered: it may be a fallback, or the dated name
	// of the one that was asked for.
	Model    string `json:"model,omitempty"`
	Provider string `json:"provider,omitempty"`

	// FinishReason does not tell whether tools were called, since some models
	// call them with FinishStop. Ask [Message.ToolCalls].
	FinishReason FinishReason `json:"finish_reason,omitempty"`
	// NativeFinishReason is the provider's own word.
	NativeFinishReason string `json:"native_finish_reason,omitempty"`
	// Refusal is the model's explanation, if it declined to answer.
	Refusal string `json:"refusal,omitempty"`
	// Counted is set only within a layer of middleware, to the usage that has been billed
	// already. A cache that stores it with the answer is not billed for that again.
	Counted *Usage `json:"counted,omitempty"`
}

// FinishReason says why a model stopped. A service may add reasons.
type FinishReason string

// The known reasons for a model to stop.
const (
	FinishStop          FinishReason = "stop"
	FinishToolCalls     FinishReason = "tool_calls"
	FinishLength        FinishReason = "length"
	FinishContentFilter FinishReason = "content_filter"
	FinishError         FinishReason = "error"
)

// CutShort reports whether the answer was ended by something other than the
// model: its text and its tool calls may be incomplete.
func (r FinishReason) CutShort() bool {
	return r == FinishLength || r == FinishContentFilter || r == FinishError
}
