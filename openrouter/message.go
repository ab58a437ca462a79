package openrouter

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

type wireMessage struct {
	Role model.Role `json:"role"`
	// Content is a string, a list of parts, or null beside tool calls, where
	// some providers refuse "".
	Content          any               `json:"content"`
	ToolCallID       string            `json:"tool_call_id,omitempty"`
	ToolCalls        []wireCall        `json:"tool_calls,omitempty"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitzero"`
	Annotations      []annotation      `json:"annotations,omitempty"`
	Images           []wirePart        `json:"images,omitempty"`
	Audio            *wireSound        `json:"audio,omitempty"`
}

type wireCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type wirePart struct {
	Type  string        `json:"type"`
	Text  string        `json:"text,omitempty"`
	Cache *cacheControl `json:"cache_control,omitempty"`
	Image *wireURL      `json:"image_url,omitempty"`
	Video *wireURL      `json:"video_url,omitempty"`
	File  *wireFile     `json:"file,omitempty"`
	Audio *wireAudio    `json:"input_audio,omitempty"`
}

type wireURL struct {
	URL    string `json:"url"`
	Detail string `json:"detail,omitempty"`
}

type wireFile struct {
	Name string `json:"filename,omitempty"`
	Data string `json:"file_data,omitempty"`
	ID   string `json:"file_id,omitempty"`
}

type wireAudio struct {
	Data   string `json:"data"`
	Format string `json:"format"`
}

// conversation turns the messages of a request into those for the wire.
type conversation struct {
	messages  []wireMessage
	reasoning sentReasoning
	attached  attachments
}

func (c *conversation) add(m model.Message) error {
	switch m.Role {
	case model.RoleSystem, model.RoleDeveloper, model.RoleUser:
		return c.addInput(m)
	case model.RoleAssistant:
		return c.addAssistant(m)
	case model.RoleTool:
		return c.addResults(m)
	}
	return fmt.Errorf("the role %q is unknown", m.Role)
}

func (c *conversation) addInput(m model.Message) error {
	if m.Role != model.RoleUser && len(model.PartsOf[model.Text](m)) < len(m.Parts) {
		return fmt.Errorf("a %s message takes only text", m.Role)
	}
	content, err := c.encodeContent(m.Parts)
	c.messages = append(c.messages, wireMessage{Role: m.Role, Content: cmp.Or[any](content, "")})
	return err
}

func (c *conversation) addAssistant(m model.Message) error {
	w := wireMessage{Role: m.Role}
	said := make([]model.Part, 0, 2)
	for _, part := range m.Parts {
		switch p := part.(type) {
		case model.ToolCall:
			call := wireCall{ID: p.ID, Type: "function"}
			call.Function.Name, call.Function.Arguments = p.Name, p.Arguments
			if strings.TrimSpace(p.Arguments) == "" {
				call.Function.Arguments = "{}"
			}
			w.ToolCalls = append(w.ToolCalls, call)
		case model.Reasoning:
			if p.Details == "" {
				continue
			}
			if c.reasoning == nil {
				c.reasoning = sentReasoning{}
			}
			entries, err := c.reasoning.admit(p.Details)
			if err != nil {
				return err
			}
			w.ReasoningDetails = append(append([]json.RawMessage{}, w.ReasoningDetails...), entries...)
		case model.ParsedFile:
			w.Annotations = append(w.Annotations, annotation{Type: "file", File: &parsedFile{p.Hash, p.Name, json.RawMessage(p.Content)}})
		case model.Image:
			image, err := c.encodePart(p)
			if err != nil {
				return err
			}
			w.Images = append(w.Images, image)
		case model.Audio:
			// Providers take their own sound back only by an id, which soon expires.
			if p.Transcript != "" {
				said = append(said, model.Text{Text: p.Transcript})
			} else if err := c.addSound(&w, p); err != nil {
				return err
			}
		case model.Citation: // for the reader; the service takes none back
		default:
			said = append(said, part)
		}
	}
	var err error
	w.Content, err = c.encodeContent(said)
	// Providers refuse a turn in which the model said and did nothing.
	if w.Content != nil || len(w.ToolCalls) > 0 || len(w.Images) > 0 || w.Audio != nil {
		c.messages = append(c.messages, w)
	}
	return err
}

func (c *conversation) addSound(w *wireMessage, sound model.Audio) error {
	if w.Audio != nil {
		return errors.New("an assistant message takes only one model.Audio without a Transcript")
	}
	data, err := c.attached.base64(sound.Media)
	if err != nil {
		return fmt.Errorf("a part of type %T: %w", sound, err)
	}
	w.Audio = &wireSound{Data: data}
	return nil
}

func (c *conversation) addResults(m model.Message) error {
	for _, part := range m.Parts {
		result, ok := part.(model.ToolResult)
		if !ok {
			return fmt.Errorf("a tool message takes only model.ToolResult parts, not %T", part)
		}
		w := wireMessage{Role: m.Role, ToolCallID: result.CallID, Content: result.Text}
		if len(result.Media) > 0 {
			content, err := c.encodeContent(append([]model.Part{model.Text{Text: result.Text}}, result.Media...))
			if err != nil {
				return err
			}
			w.Content = cmp.Or[any](content, "")
		}
		c.messages = append(c.messages, w)
	}
	return nil
}

// encodeContent returns a string for lone text, which every server takes, a
// list for anything more, and nil for nothing.
func (c *conversation) encodeContent(parts []model.Part) (any, error) {
	var list []wirePart
	for _, part := range parts {
		if text, ok := part.(model.Text); ok && text.Text == "" && text.Cache != "" {
			return nil, errors.New("an empty text cannot carry a Cache marker")
		} else if ok && text.Text == "" {
			continue
		} else if ok && len(parts) == 1 && text.Cache == "" {
			return text.Text, nil
		}
		encoded, err := c.encodePart(part)
		if err != nil {
			return nil, err
		}
		list = append(list, encoded)
	}
	if list == nil {
		return nil, nil
	}
	return list, nil
}

func (c *conversation) encodePart(part model.Part) (w wirePart, err error) {
	switch p := part.(type) {
	case model.Text:
		w = wirePart{Type: "text", Text: p.Text, Cache: encodeCache(p.Cache)}
	case model.Image:
		w = wirePart{Type: "image_url", Image: &wireURL{Detail: p.Detail}}
		w.Image.URL, err = c.attached.url(p.Media)
	case model.Video:
		w = wirePart{Type: "video_url", Video: &wireURL{}}
		w.Video.URL, err = c.attached.url(p.Media)
	case model.File:
		w = wirePart{Type: "file", File: &wireFile{Name: p.Name, ID: p.ID}}
		if p.ID == "" {
			w.File.Name = cmp.Or(p.Name, "file")
			w.File.Data, err = c.attached.url(p.Media)
		} else if len(p.Data) > 0 || p.Source() != model.SourceData {
			err = errors.New("it has both an ID and content")
		}
	case model.Audio:
		w = wirePart{Type: "input_audio", Audio: &wireAudio{Format: audioFormat(p.MIME)}}
		w.Audio.Data, err = c.attached.base64(p.Media)
	default:
		err = errors.New("it does not belong in this message")
	}
	if err != nil {
		return w, fmt.Errorf("a part of type %T: %w", part, err)
	}
	return w, nil
}

// bareType drops a MIME type's parameters, such as its charset.
func bareType(mime string) string {
	bare, _, _ := strings.Cut(mime, ";")
	return strings.ToLower(strings.TrimSpace(bare))
}

var audioFormats = map[string]string{"mpeg": "mp3", "mp4": "m4a", "wave": "wav", "vnd.wave": "wav", "pcm": "pcm16", "l16": "pcm16", "l24": "pcm24"}

func audioFormat(mime string) string {
	subtype := strings.TrimPrefix(strings.TrimPrefix(bareType(mime), "audio/"), "x-")
	return cmp.Or(audioFormats[subtype], subtype)
}
