package model

import "github.com/agentmesh/agentmesh/routing"

// Completer continues a text, with no roles or messages. It may be [Streaming], with Text.
type Completer = Operation[CompletionRequest, Completion]

// CompletionRequest needs a Prompt.
type CompletionRequest struct {
	Model   string              `json:"model,omitempty"`
	Prompt  string              `json:"prompt"`
	Routing routing.Preferences `json:"routing,omitzero"`
	// Options that only a chat has, such as tools of the service, are refused.
	Options
}

// Completion is what follows the prompt. Its FinishReason says why it ends.
type Completion struct {
	Text      string `json:"text"`
	Reasoning string `json:"reasoning,omitempty"`
	Receipt
}

// Needs is for [Preflight].
func (r CompletionRequest) Needs() Needs {
	n := newNeeds(r.Model, ModalityText)
	n.readText(r.Prompt)
	return n
}
