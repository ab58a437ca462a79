package openroutertest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

// Request is a chat request as the server read it from the wire. Treat it as
// read-only: its slices are shared.
type Request struct {
	// Model is the id that was asked for, suffix included. While the server
	// tries a fallback, a [Server.Handle] function sees the fallback's id.
	Model    string
	Messages []model.Message
	// Tools are the function tools. Server tools are in Field("tools").
	Tools  []model.ToolSpec
	Format *model.Format
	// Outputs are the kinds of answer that were asked for, if any were named.
	Outputs   []model.Modality
	Stream    bool
	SessionID string
	MaxTokens int

	Header http.Header
	Body   []byte
}

// SystemText returns the system and developer messages, with blank lines
// between them.
func (r Request) SystemText() string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == model.RoleSystem || m.Role == model.RoleDeveloper {
			texts = append(texts, m.Text())
		}
	}
	return strings.Join(texts, "\n\n")
}

// LastUserText returns the text of the latest user message, or "".
func (r Request) LastUserText() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == model.RoleUser {
			return m.Text()
		}
	}
	return ""
}

// ToolResults returns all the tool results of the conversation in order, each
// with the name of its tool. Their Status is not on the wire, so it is unset.
func (r Request) ToolResults() []model.ToolResult {
	var results []model.ToolResult
	for _, m := range r.Messages {
		results = append(results, model.PartsOf[model.ToolResult](m)...)
	}
	return results
}

// HasTool reports whether the request offers the named tool.
func (r Request) HasTool(name string) bool {
	return slices.ContainsFunc(r.Tools, func(t model.ToolSpec) bool { return t.Name == name })
}

// Field returns the JSON of a top-level field of the body, such as "provider"
// or "temperature", or "" if it was not sent.
func (r Request) Field(name string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(r.Body, &fields) != nil {
		return ""
	}
	return string(fields[name])
}
