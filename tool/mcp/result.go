package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentmesh/agentmesh/internal/remote"
	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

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
	if media, text := remote.File(uri, mediaType, data); media != nil {
		r.media = append(r.media, media)
	} else if text != "" {
		r.texts = append(r.texts, text)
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
	same := stdjson.Canonical(string(encoded))
	if !slices.ContainsFunc(r.texts, func(text string) bool { return stdjson.Canonical(text) == same }) {
		r.texts = append(r.texts, string(encoded))
	}
}
