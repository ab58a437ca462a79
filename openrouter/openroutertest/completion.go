package openroutertest

import (
	"encoding/json"

	"github.com/agentmesh/agentmesh/model"
)

const typeFunction = "function"

// completion is a plain response, or one chunk of a stream.
type completion struct {
	ID       string `json:"id"`
	Object   string `json:"object"`
	Created  int64  `json:"created"`
	Model    string `json:"model"`
	Provider string `json:"provider"`
	// Fingerprint is null in a plain response, and absent from a chunk.
	Fingerprint json.RawMessage `json:"system_fingerprint,omitempty"`
	Choices     []choice        `json:"choices"`
	Usage       *usage          `json:"usage,omitempty"`
	Error       *apiError       `json:"error,omitempty"`
}

type choice struct {
	Index              int                 `json:"index"`
	Message            *answer             `json:"message,omitempty"`
	Delta              *answer             `json:"delta,omitempty"`
	FinishReason       *model.FinishReason `json:"finish_reason"`
	NativeFinishReason *model.FinishReason `json:"native_finish_reason"`
	Error              *apiError           `json:"error,omitempty"`
}

type answer struct {
	Role        model.Role    `json:"role"`
	Content     *string       `json:"content"`
	Reasoning   string        `json:"reasoning,omitempty"`
	Details     []detail      `json:"reasoning_details,omitempty"`
	ToolCalls   []toolCall    `json:"tool_calls,omitempty"`
	Annotations []object      `json:"annotations,omitempty"`
	Images      []chatPicture `json:"images,omitempty"`
	Audio       *chatSound    `json:"audio,omitempty"`
}

type toolCall struct {
	Index    int      `json:"index"`
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type,omitempty"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
	PromptDetails    struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
	Cost        json.Number `json:"cost,omitempty"`
	BYOK        bool        `json:"is_byok"`
	CostDetails costDetails `json:"cost_details,omitzero"`
}

type costDetails struct {
	Upstream   json.Number `json:"upstream_inference_cost"`
	Prompt     json.Number `json:"upstream_inference_prompt_cost"`
	Completion json.Number `json:"upstream_inference_completions_cost"`
}

// envelope is what every response and every chunk repeats.
func (g *generation) envelope() completion {
	c := completion{ID: g.id, Object: "chat.completion.chunk", Created: g.created.Unix(), Model: g.Model, Provider: g.Provider}
	if !g.streamed {
		c.Object, c.Fingerprint = "chat.completion", json.RawMessage("null")
	}
	return c
}

func (g *generation) completion() completion {
	message := answer{Role: model.RoleAssistant, Reasoning: g.Reasoning, Details: g.details, Images: chatPictures(g.Images...)}
	if len(g.Audio) > 0 || g.Transcript != "" {
		message.Audio = &chatSound{g.Audio, g.Transcript}
	}
	if g.Text != "" || len(g.ToolCalls) == 0 {
		message.Content = &g.Text
	}
	for i, tc := range g.ToolCalls {
		message.ToolCalls = append(message.ToolCalls, toolCall{i, tc.ID, typeFunction, function{tc.Name, tc.Arguments}})
	}
	for _, citation := range g.Citations {
		message.Annotations = append(message.Annotations, annotation(citation))
	}
	c := g.envelope()
	c.Choices = []choice{{Message: &message, FinishReason: &g.FinishReason, NativeFinishReason: &g.FinishReason}}
	c.Usage = g.usage()
	return c
}

func annotation(c model.Citation) object {
	return object{"type": "url_citation", "url_citation": object{
		"url": c.URL, "title": c.Title, "content": c.Excerpt, "start_index": c.Start, "end_index": c.End,
	}}
}

func (g *generation) usage() *usage {
	u := &usage{
		PromptTokens: g.PromptTokens, CompletionTokens: g.CompletionTokens,
		TotalTokens: g.PromptTokens + g.CompletionTokens, BYOK: g.BYOK,
	}
	u.CompletionDetails.Reasoning = g.reasoningTokens
	if !g.NoCost {
		// A part of an amount, taken from that amount, cannot overflow.
		rest, _ := g.Cost.Sub(g.promptCost)
		// Without BYOK the upstream figure repeats the cost, as on the service:
		// a client that adds the two is caught.
		u.Cost, u.CostDetails = number(g.fee()), costDetails{number(g.Cost), number(g.promptCost), number(rest)}
	}
	return u
}
