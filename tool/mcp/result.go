package mcp

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

// pictures are the types that providers take. Any other would fail the model's next turn.
var pictures = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func (c *Client) result(answer *sdk.CallToolResult) (tool.Result, error) {
	if answer.NeedsInput() {
		return tool.Result{}, fmt.Errorf("MCP server %q asks for input, and is offered no sampling, roots or elicitation", c.cfg.Name)
	}
	var r reading
	for _, content := range answer.Content {
		r.add(content)
	}
	r.addStructured(answer.StructuredContent)
	text := strings.Join(r.texts, "\n")
	if answer.IsError {
		return tool.Result{}, errors.New(cut(c.censor.Replace(cmp.Or(text, "the server gives no reason")), c.cfg.MaxTextBytes))
	}
	return tool.Result{Text: cut(text, c.cfg.MaxTextBytes), Media: r.media}, nil
}

func cut(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return fmt.Sprintf("%s\n[cut off: %d of %d bytes]", strings.ToValidUTF8(text[:most], ""), most, len(text))
}

// reading is a result as a model gets it.
type reading struct {
	texts []string
	media []model.Part
}

func (r *reading) add(content sdk.Content) {
	switch c := content.(type) {
	case *sdk.TextContent:
		r.texts = append(r.texts, c.Text)
	case *sdk.ImageContent:
		r.addData("", c.MIMEType, c.Data)
	case *sdk.AudioContent:
		r.addData("", c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		r.texts = append(r.texts, strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", cmp.Or(c.Title, c.Name), c.URI, c.Description)))
	case *sdk.EmbeddedResource:
		if res := c.Resource; res != nil && res.Blob != nil {
			r.addData(res.URI, res.MIMEType, res.Blob)
		} else if res != nil {
			r.texts = append(r.texts, res.Text)
		}
	default:
		r.texts = append(r.texts, "[left out: content that does not belong in a result]")
	}
}

func (r *reading) addData(uri, mediaType string, data []byte) {
	kind, _, _ := mime.ParseMediaType(mediaType)
	switch media := (model.Media{MIME: kind, Data: data}); {
	case len(data) == 0:
	case slices.Contains(pictures, kind):
		r.media = append(r.media, model.Image{Media: media})
	case strings.HasPrefix(kind, "audio/"):
		r.media = append(r.media, model.Audio{Media: media})
	case strings.HasPrefix(kind, "video/"):
		r.media = append(r.media, model.Video{Media: media})
	case kind == "application/pdf":
		r.media = append(r.media, model.File{Media: media, Name: path.Base(cmp.Or(uri, "document.pdf"))})
	case utf8.Valid(data) && !bytes.Contains(data, []byte{0}):
		r.texts = append(r.texts, string(data))
	default:
		r.texts = append(r.texts, strings.TrimSpace(fmt.Sprintf("[left out: %d bytes of %s] %s", len(data), cmp.Or(kind, "an unknown type"), uri)))
	}
}

// addStructured leaves out what the text has said, as it usually has: a model is paid to read both.
func (r *reading) addStructured(value any) {
	if value == nil {
		return
	}
	if wrapper, _ := value.(map[string]any); len(wrapper) == 1 && len(r.texts) == 1 {
		for _, only := range wrapper {
			if text, isText := only.(string); isText && text == r.texts[0] {
				return
			}
		}
	}
	encoded, _ := stdjson.Marshal(value) // it has come from JSON
	same := canonical(string(encoded))
	if !slices.ContainsFunc(r.texts, func(text string) bool { return canonical(text) == same }) {
		r.texts = append(r.texts, string(encoded))
	}
}

// canonical is the same for JSON that differs only in its form.
func canonical(text string) string {
	if value := jsontext.Value(text); value.Canonicalize(jsontext.CanonicalizeRawInts(false)) == nil {
		return string(value)
	}
	return text
}
