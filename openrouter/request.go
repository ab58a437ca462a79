package openrouter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

const (
	maxFallbacks    = 3
	maxSessionChars = 256
)

var errNoChatModel = errors.New("no model: set Model on the request or the agent, or Config.DefaultModel")

var noParameters = json.RawMessage(`{"type":"object","properties":{}}`)

// wireRequest is all of a request but its messages.
type wireRequest struct {
	Model     string   `json:"model"`
	Fallbacks []string `json:"models,omitempty"`

	Tools             []wireTool                           `json:"tools,omitempty"`
	ToolChoice        any                                  `json:"tool_choice,omitempty"` // a word or an object
	ParallelToolCalls *bool                                `json:"parallel_tool_calls,omitempty"`
	Format            *openai.ChatCompletionResponseFormat `json:"response_format,omitempty"`
	Plugins           []json.RawMessage                    `json:"plugins,omitempty"`

	// The catalog lists max_tokens, not its newer name, for most models, which
	// matters under require_parameters.
	MaxTokens         int                    `json:"max_tokens,omitempty"`
	Temperature       *float64               `json:"temperature,omitempty"`
	TopP              *float64               `json:"top_p,omitempty"`
	TopK              *int                   `json:"top_k,omitempty"`
	MinP              *float64               `json:"min_p,omitempty"`
	TopA              *float64               `json:"top_a,omitempty"`
	FrequencyPenalty  *float64               `json:"frequency_penalty,omitempty"`
	PresencePenalty   *float64               `json:"presence_penalty,omitempty"`
	RepetitionPenalty *float64               `json:"repetition_penalty,omitempty"`
	Seed              *int                   `json:"seed,omitempty"`
	Stop              []string               `json:"stop,omitempty"`
	LogitBias         map[int]float64        `json:"logit_bias,omitempty"`
	Reasoning         model.ReasoningOptions `json:"reasoning,omitzero"`

	Modalities  []model.Modality   `json:"modalities,omitempty"`
	ImageConfig json.RawMessage    `json:"image_config,omitempty"`
	Audio       *model.AudioOutput `json:"audio,omitempty"`

	Provider  routing.Preferences `json:"provider,omitzero"`
	Cache     *cacheControl       `json:"cache_control,omitempty"`
	SessionID string              `json:"session_id,omitempty"`
	User      string              `json:"user,omitempty"`

	Stream bool `json:"stream,omitempty"`
	// OpenRouter always reports usage; other servers must be asked.
	StreamOptions *openai.StreamOptions `json:"stream_options,omitempty"`
}

type wireTool struct {
	Type       string                     `json:"type"`
	Function   *openai.FunctionDefinition `json:"function,omitempty"`
	Parameters json.RawMessage            `json:"parameters,omitempty"`
	Cache      *cacheControl              `json:"cache_control,omitempty"`
}

type namedChoice struct {
	Type     string               `json:"type"`
	Function *openai.ToolFunction `json:"function,omitempty"`
}

type cacheControl struct {
	Type string      `json:"type"`
	TTL  model.Cache `json:"ttl,omitempty"`
}

func encodeCache(lifetime model.Cache) *cacheControl {
	if lifetime == "" {
		return nil
	}
	return &cacheControl{"ephemeral", lifetime}
}

func encodeRequest(ctx context.Context, req *model.Request, stream bool) (body, error) {
	if err := checkRequest(req); err != nil {
		return nil, err
	}
	w := newWireRequest(req, stream)
	t, keep := borrowTranscript(ctx)
	defer keep.Swap(t)
	pieces, err := t.encode(ctx, make(body, 1, 3+len(t.full)), req.Messages) // the first is for the head
	if err != nil {
		return nil, err
	}
	if err := errors.Join(w.addTools(req), w.addPlugins(req.Plugins), w.addOutputs(req)); err != nil {
		return nil, err
	}
	head := borrowBuffer()
	defer returnBuffer(head)
	if err := wirejson.Write(head, &w); err != nil {
		return nil, fmt.Errorf("the request cannot be written as JSON: %w", err)
	}
	object, err := addExtra(head.Bytes(), req.Extra)
	if err != nil {
		return nil, err
	}
	pieces[0] = slices.Concat(object[:len(object)-1], []byte(`,"messages":[`))
	return append(pieces, []byte("]}")), nil
}

func newWireRequest(req *model.Request, stream bool) wireRequest {
	w := wireRequest{
		Model: req.Model, Fallbacks: req.Fallbacks, Format: encodeFormat(req.Format),
		MaxTokens: req.MaxTokens, Temperature: req.Temperature, TopP: req.TopP, TopK: req.TopK, MinP: req.MinP, TopA: req.TopA,
		FrequencyPenalty: req.FrequencyPenalty, PresencePenalty: req.PresencePenalty, RepetitionPenalty: req.RepetitionPenalty,
		Seed: req.Seed, Stop: req.Stop, LogitBias: req.LogitBias, Reasoning: req.Reasoning,
		Provider: req.Routing, Cache: encodeCache(req.Cache), SessionID: req.SessionID, User: req.User, Stream: stream,
	}
	if stream {
		w.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	return w
}

func checkRequest(req *model.Request) error {
	switch {
	case req.Model == "":
		return errNoChatModel
	case len(req.Fallbacks) > maxFallbacks:
		return fmt.Errorf("%d fallback models are more than the %d that the service takes", len(req.Fallbacks), maxFallbacks)
	case req.MaxTokens < 0:
		return errors.New("MaxTokens is negative")
	case req.Reasoning.Effort != "" && req.Reasoning.MaxTokens != 0:
		return errors.New("set Reasoning.Effort or Reasoning.MaxTokens, not both")
	case len(req.SessionID) > maxSessionChars:
		return fmt.Errorf("SessionID is longer than %d bytes", maxSessionChars)
	}
	return req.Routing.Validate()
}

func encodeFormat(f *model.Format) *openai.ChatCompletionResponseFormat {
	switch {
	case f == nil:
		return nil
	case len(f.Schema) == 0:
		return &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONObject}
	}
	return &openai.ChatCompletionResponseFormat{
		Type: openai.ChatCompletionResponseFormatTypeJSONSchema,
		JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{
			Name: cmp.Or(f.Name, "answer"), Description: f.Description, Schema: f.Schema, Strict: f.Strict,
		},
	}
}

func (w *wireRequest) addTools(req *model.Request) error {
	w.Tools = make([]wireTool, 0, len(req.Tools)+len(req.ServerTools))
	name := req.ToolChoice.Name
	for _, t := range req.Tools {
		if len(t.Parameters) == 0 {
			t.Parameters = noParameters
		}
		w.Tools = append(w.Tools, wireTool{Type: "function", Cache: encodeCache(t.Cache), Function: &openai.FunctionDefinition{
			Name: t.Name, Description: t.Description, Parameters: t.Parameters, Strict: t.Strict,
		}})
		if name != "" && t.Name == name {
			w.ToolChoice = namedChoice{"function", &openai.ToolFunction{Name: name}}
		}
	}
	for _, t := range req.ServerTools {
		server := wireTool{Type: t.Type}
		if len(t.Parameters) > 0 {
			var err error
			if server.Parameters, err = json.Marshal(t.Parameters); err != nil {
				return fmt.Errorf("server tool %q: %w", t.Type, err)
			}
		}
		w.Tools = append(w.Tools, server)
		if name != "" && t.Type == name {
			w.ToolChoice = namedChoice{Type: name}
		}
	}

	switch mode := req.ToolChoice.Mode; {
	case name != "" && w.ToolChoice == nil:
		return fmt.Errorf("ToolChoice names %q, which is not among the request's tools", name)
	case name != "" && mode == model.ToolsNone:
		return fmt.Errorf("ToolChoice both forces %q and forbids every tool", name)
	case len(w.Tools) == 0 && mode == model.ToolsRequired:
		return errors.New("ToolChoice requires a tool, but the request has none")
	case len(w.Tools) == 0:
		// Providers refuse settings for tools that are not there.
		return nil
	case name == "" && mode != "":
		w.ToolChoice = mode
	}
	w.ParallelToolCalls = req.ParallelToolCalls
	return nil
}

func (w *wireRequest) addPlugins(plugins []model.Plugin) error {
	for _, p := range plugins {
		fields := map[string]any{}
		maps.Copy(fields, p.Settings)
		fields["id"] = p.ID
		encoded, err := json.Marshal(fields)
		if err != nil {
			return fmt.Errorf("plugin %q: %w", p.ID, err)
		}
		w.Plugins = append(w.Plugins, encoded)
	}
	return nil
}

// ownKeys are closed to Extra, through which a task could otherwise lift a
// privacy setting or an output limit.
var ownKeys = func() []string {
	keys := []string{"messages", "max_completion_tokens"}
	for field := range reflect.TypeFor[wireRequest]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	return keys
}()

func addExtra(body []byte, extra map[string]any) ([]byte, error) {
	if len(extra) == 0 {
		return body, nil
	}
	for key := range extra {
		if strings.EqualFold(key, "n") {
			return nil, errors.New(`the key "n" in Extra would pay for answers that are never read; make several calls instead`)
		}
		if slices.Contains(ownKeys, strings.ToLower(key)) {
			return nil, fmt.Errorf("the key %q in Extra has a field of its own in model.Request; set that instead", key)
		}
	}
	fields, err := json.Marshal(extra)
	if err != nil {
		return nil, fmt.Errorf("a value in Extra: %w", err)
	}
	body[len(body)-1] = ','
	return append(body, fields[1:]...), nil
}
