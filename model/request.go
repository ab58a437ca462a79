package model

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/agentmesh/agentmesh/routing"
)

// Request is one call of a model. Only Messages is required.
type Request struct {
	// Model is an id such as "openai/gpt-5-mini". Empty means the client's
	// default.
	Model    string    `json:"model,omitempty"`
	Messages []Message `json:"messages"`

	Tools      []ToolSpec `json:"tools,omitempty"`
	ToolChoice ToolChoice `json:"tool_choice,omitzero"`
	// Format asks for an answer in JSON.
	Format *Format `json:"format,omitempty"`

	// Routing is merged over the client's.
	Routing routing.Preferences `json:"routing,omitzero"`
	// SessionID keeps the calls that share it with one provider, whose prompt
	// cache and encrypted reasoning they depend on.
	SessionID string `json:"session_id,omitempty"`

	Options
}

// Options tunes a call. A field that is not set is not sent, and so the
// model's own default holds. Where zero is a meaningful value the field is a
// pointer: write Temperature: new(0.0).
type Options struct {
	// Fallbacks are up to three models to try, in order, if Model fails.
	Fallbacks []string `json:"fallbacks,omitempty"`
	// MaxTokens limits the output, reasoning included.
	MaxTokens int `json:"max_tokens,omitempty"`

	Temperature       *float64        `json:"temperature,omitempty"`
	TopP              *float64        `json:"top_p,omitempty"`
	TopK              *int            `json:"top_k,omitempty"`
	MinP              *float64        `json:"min_p,omitempty"`
	TopA              *float64        `json:"top_a,omitempty"`
	FrequencyPenalty  *float64        `json:"frequency_penalty,omitempty"`
	PresencePenalty   *float64        `json:"presence_penalty,omitempty"`
	RepetitionPenalty *float64        `json:"repetition_penalty,omitempty"`
	Seed              *int            `json:"seed,omitempty"`
	Stop              []string        `json:"stop,omitempty"`
	LogitBias         map[int]float64 `json:"logit_bias,omitempty"`

	Reasoning ReasoningOptions `json:"reasoning,omitzero"`
	// ParallelToolCalls says whether the model may ask for several tools in
	// one turn.
	ParallelToolCalls *bool `json:"parallel_tool_calls,omitempty"`
	// Cache caches the whole prompt, moving on as the conversation grows.
	Cache Cache `json:"cache,omitempty"`

	// Image and Audio ask for those in the answer, beside text. Outputs names the kinds
	// outright, for a model that writes no text or takes no settings. A budget in
	// dollars or tokens refuses a call that asks for media.
	Image   *ImageOutput `json:"image,omitempty"`
	Audio   *AudioOutput `json:"audio,omitempty"`
	Outputs []Modality   `json:"outputs,omitempty"`

	ServerTools []ServerTool `json:"server_tools,omitempty"`
	Plugins     []Plugin     `json:"plugins,omitempty"`

	// User is a stable id of the end user, so that one user's abuse does not
	// block the whole account.
	User string `json:"user,omitempty"`
	// Extra holds further top-level fields of the request body. A key that
	// has a field of its own here is refused.
	Extra map[string]any `json:"extra,omitempty"`
}

// Merge returns o with every field that lower sets replaced by lower's. The
// keys of Extra are merged.
func (o Options) Merge(lower Options) Options {
	extra := o.Extra
	if len(lower.Extra) > 0 {
		extra = make(map[string]any, len(o.Extra)+len(lower.Extra))
		maps.Copy(extra, o.Extra)
		maps.Copy(extra, lower.Extra)
	}
	if lower.LogitBias != nil {
		o.LogitBias = lower.LogitBias
	}
	return Options{
		Fallbacks:         orSlice(lower.Fallbacks, o.Fallbacks),
		MaxTokens:         cmp.Or(lower.MaxTokens, o.MaxTokens),
		Temperature:       cmp.Or(lower.Temperature, o.Temperature),
		TopP:              cmp.Or(lower.TopP, o.TopP),
		TopK:              cmp.Or(lower.TopK, o.TopK),
		MinP:              cmp.Or(lower.MinP, o.MinP),
		TopA:              cmp.Or(lower.TopA, o.TopA),
		FrequencyPenalty:  cmp.Or(lower.FrequencyPenalty, o.FrequencyPenalty),
		PresencePenalty:   cmp.Or(lower.PresencePenalty, o.PresencePenalty),
		RepetitionPenalty: cmp.Or(lower.RepetitionPenalty, o.RepetitionPenalty),
		Seed:              cmp.Or(lower.Seed, o.Seed),
		Stop:              orSlice(lower.Stop, o.Stop),
		LogitBias:         o.LogitBias,
		Reasoning:         cmp.Or(lower.Reasoning, o.Reasoning),
		ParallelToolCalls: cmp.Or(lower.ParallelToolCalls, o.ParallelToolCalls),
		Cache:             cmp.Or(lower.Cache, o.Cache),
		Image:             cmp.Or(lower.Image, o.Image),
		Audio:             cmp.Or(lower.Audio, o.Audio),
		Outputs:           orSlice(lower.Outputs, o.Outputs),
		ServerTools:       orSlice(lower.ServerTools, o.ServerTools),
		Plugins:           orSlice(lower.Plugins, o.Plugins),
		User:              cmp.Or(lower.User, o.User),
		Extra:             extra,
	}
}

func orSlice[T any](first, second []T) []T {
	if first != nil {
		return first
	}
	return second
}

// ReasoningOptions says how much a model thinks. Set Effort or MaxTokens, not
// both.
type ReasoningOptions struct {
	// Effort is passed on as it is. The usual ones are "none", "minimal",
	// "low", "medium", "high", "xhigh" and "max".
	Effort    string `json:"effort,omitempty"`
	MaxTokens int    `json:"max_tokens,omitempty"`
	// Enabled turns reasoning on at the default effort, or off.
	Enabled *bool `json:"enabled,omitempty"`
	// Exclude hides the reasoning. It is billed all the same.
	Exclude bool `json:"exclude,omitempty"`
	// Summary is "auto", "concise" or "detailed".
	Summary string `json:"summary,omitempty"`
}

// Cache is how long a provider keeps a prompt for reuse. Anthropic and Qwen
// cache only when asked; most others do so by themselves.
type Cache string

// The lifetimes of a cached prompt.
const (
	Cache5m Cache = "5m"
	Cache1h Cache = "1h"
)

// ToolSpec tells a model about a tool that it may call.
type ToolSpec struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is the JSON Schema of the arguments. Nil means none.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Strict asks the provider to enforce the schema.
	Strict bool `json:"strict,omitempty"`
	// Cache marks the tools up to this one for the prompt cache.
	Cache Cache `json:"cache,omitempty"`
}

// ToolChoice says whether a model must call a tool. The zero value leaves it
// to the model.
type ToolChoice struct {
	Mode ToolMode `json:"mode,omitempty"`
	// Name forces this tool, or the server tool of this type.
	Name string `json:"name,omitempty"`
}

// ToolMode is a [ToolChoice] that names no tool.
type ToolMode string

// The modes of a [ToolChoice].
const (
	ToolsAuto     ToolMode = "auto"
	ToolsNone     ToolMode = "none"
	ToolsRequired ToolMode = "required"
)

// Format asks for an answer in JSON. Providers differ in how well they obey,
// so check the answer; agent.RunAs does.
type Format struct {
	// Name is a label of letters, digits, _ and -. Empty means "answer".
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// Schema is a JSON Schema. Nil asks for any JSON object.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Strict asks the provider to enforce the schema.
	Strict bool `json:"strict,omitempty"`
}

// ServerTool is a tool that the service runs by itself within one call, and
// bills with it.
type ServerTool struct {
	// Type is a name such as "openrouter:web_search".
	Type       string         `json:"type"`
	Parameters map[string]any `json:"parameters,omitempty"`
}

// Plugin is a step that the service applies once to a call.
type Plugin struct {
	// ID is a name such as "file-parser" or "response-healing".
	ID       string         `json:"id"`
	Settings map[string]any `json:"settings,omitempty"`
}
