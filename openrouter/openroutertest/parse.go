package openroutertest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

// chatRequest is the part of the wire request that the server acts on.
type chatRequest struct {
	Model               string           `json:"model"`
	Models              []string         `json:"models"`
	Messages            []chatMessage    `json:"messages"`
	Tools               []chatTool       `json:"tools"`
	ToolChoice          json.RawMessage  `json:"tool_choice"`
	ResponseFormat      responseFormat   `json:"response_format"`
	Provider            json.RawMessage  `json:"provider"`
	Modalities          []model.Modality `json:"modalities"`
	Stream              bool             `json:"stream"`
	SessionID           string           `json:"session_id"`
	MaxTokens           int              `json:"max_tokens"`
	MaxCompletionTokens int              `json:"max_completion_tokens"`
	Reasoning           struct {
		Effort    string `json:"effort"`
		MaxTokens int    `json:"max_tokens"`
		Exclude   bool   `json:"exclude"`
	} `json:"reasoning"`
}

type chatMessage struct {
	Role       model.Role      `json:"role"`
	Content    content         `json:"content"`
	ToolCalls  []toolCall      `json:"tool_calls"`
	ToolCallID string          `json:"tool_call_id"`
	Details    reasoningRecord `json:"reasoning_details"`
	Images     []chatPicture   `json:"images"`
	Audio      *chatSound      `json:"audio"`
}

// content is a string or an array of parts. It is nil if null or absent.
type content []contentPart

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]contentPart)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

type contentPart struct {
	Type  string        `json:"type"`
	Text  string        `json:"text"`
	Cache *cacheControl `json:"cache_control"`
	Image struct {
		URL    string `json:"url"`
		Detail string `json:"detail"`
	} `json:"image_url"`
	Video struct {
		URL string `json:"url"`
	} `json:"video_url"`
	Audio struct {
		Data   []byte `json:"data"`
		Format string `json:"format"`
	} `json:"input_audio"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
		ID   string `json:"file_id"`
	} `json:"file"`
}

type cacheControl struct {
	TTL model.Cache `json:"ttl"`
}

func (c *cacheControl) lifetime() model.Cache {
	if c == nil {
		return ""
	}
	return cmp.Or(c.TTL, model.Cache5m)
}

type chatTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
		Strict      bool            `json:"strict"`
	} `json:"function"`
	Cache *cacheControl `json:"cache_control"`
}

type responseFormat struct {
	Type       string `json:"type"`
	JSONSchema struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"schema"`
		Strict      bool            `json:"strict"`
	} `json:"json_schema"`
}

// call is one chat request on its way through the server.
type call struct {
	Request
	wire  chatRequest
	prefs preferences
}

// parseCall returns as much as it could read also beside an error, so that a
// malformed request can be captured.
func parseCall(header http.Header, body []byte) (*call, error) {
	c := new(call)
	err := json.Unmarshal(body, &c.wire)
	c.Request = Request{
		Model:     c.wire.Model,
		Messages:  toMessages(c.wire.Messages),
		Tools:     toTools(c.wire.Tools),
		Format:    c.wire.ResponseFormat.toFormat(),
		Outputs:   c.wire.Modalities,
		Stream:    c.wire.Stream,
		SessionID: cmp.Or(c.wire.SessionID, header.Get("X-Session-Id")),
		MaxTokens: cmp.Or(c.wire.MaxCompletionTokens, c.wire.MaxTokens),
		Header:    header.Clone(),
		Body:      body,
	}
	return c, err
}

func toMessages(wire []chatMessage) []model.Message {
	messages := make([]model.Message, len(wire))
	toolNames := map[string]string{}
	for i, m := range wire {
		var parts []model.Part
		if m.Details.raw != "" {
			parts = append(parts, model.Reasoning{Text: m.Details.text(), Details: m.Details.raw})
		}
		for _, p := range m.Content {
			if part := p.toPart(); part != nil {
				parts = append(parts, part)
			}
		}
		parts = append(parts, m.ownMedia()...)
		for _, tc := range m.ToolCalls {
			toolNames[tc.ID] = tc.Function.Name
			parts = append(parts, model.ToolCall{ID: tc.ID, Name: tc.Function.Name, Arguments: tc.Function.Arguments})
		}
		if m.Role == model.RoleTool {
			parts = []model.Part{toResult(m.ToolCallID, toolNames[m.ToolCallID], parts)}
		}
		messages[i] = model.Message{Role: m.Role, Parts: parts}
	}
	return messages
}

func toResult(id, name string, parts []model.Part) model.ToolResult {
	result := model.ToolResult{CallID: id, Name: name}
	for _, part := range parts {
		if text, ok := part.(model.Text); ok {
			result.Text += text.Text
		} else {
			result.Media = append(result.Media, part)
		}
	}
	return result
}

// toPart returns nil for a part of an unknown type.
func (p contentPart) toPart() model.Part {
	switch p.Type {
	case "text":
		return model.Text{Text: p.Text, Cache: p.Cache.lifetime()}
	case "image_url":
		return model.Image{Media: toMedia(p.Image.URL), Detail: p.Image.Detail}
	case "video_url":
		return model.Video{Media: toMedia(p.Video.URL)}
	case "input_audio":
		return model.Audio{MIME: "audio/" + p.Audio.Format, Data: p.Audio.Data}
	case "file":
		return model.File{Media: toMedia(p.File.Data), Name: p.File.Name, ID: p.File.ID}
	}
	return nil
}

func toMedia(url string) model.Media {
	rest, isData := strings.CutPrefix(url, "data:")
	if mime, encoded, ok := strings.Cut(rest, ";base64,"); isData && ok {
		if data, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return model.Media{MIME: mime, Data: data}
		}
	}
	return model.Media{URL: url}
}

func toTools(wire []chatTool) []model.ToolSpec {
	var tools []model.ToolSpec
	for _, t := range wire {
		if f := t.Function; t.Type == typeFunction {
			tools = append(tools, model.ToolSpec{
				Name: f.Name, Description: f.Description, Parameters: f.Parameters, Strict: f.Strict,
				Cache: t.Cache.lifetime(),
			})
		}
	}
	return tools
}

func (f responseFormat) toFormat() *model.Format {
	switch s := f.JSONSchema; f.Type {
	case "json_schema":
		return &model.Format{Name: s.Name, Description: s.Description, Schema: s.Schema, Strict: s.Strict}
	case "json_object":
		return &model.Format{}
	}
	return nil
}
