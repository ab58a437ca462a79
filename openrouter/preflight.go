package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// Preflight says which chats and completions are held against the catalog before they are sent.
type Preflight int

const (
	// PreflightHard checks the kinds and sources of media, and the settings that say what an
	// answer must be: a binding tool choice, a format, reasoning, Stop and LogitBias. A request
	// with none of these needs no catalog. If that does not tell, the request is sent.
	PreflightHard Preflight = iota
	// PreflightAll checks all the [model.Request.Needs] of every request, and fails if the
	// catalog does not tell. The service would ignore a setting that the model lacks.
	PreflightAll
	// PreflightNone is for a server whose catalog is wrong.
	PreflightNone
)

const (
	// A check that nobody asked for waits only so long for the catalog, and after a
	// failure leaves it alone for a while.
	catalogPatience = 5 * time.Second
	catalogPause    = time.Minute
)

// Capabilities returns what a model can do in a chat: what the catalog lists, within
// what the wire takes. Of a preset, and of a model that is listed by its name alone,
// only the latter is known.
func (c *Client) Capabilities(ctx context.Context, modelID string) (model.Capabilities, error) {
	var m catalog.Model
	switch id := cmp.Or(modelID, c.cfg.DefaultModel); {
	case id == "":
		return model.Capabilities{}, failure(model.ErrInvalidRequest, "%v", errNoChatModel)
	case !strings.HasPrefix(id, "@preset/"):
		var err error
		if m, err = c.catalog.Get(ctx, id); err != nil {
			return model.Capabilities{}, fmt.Errorf("%s: %w", service, err)
		}
	}
	if len(m.Inputs) == 0 {
		m.Inputs = []model.Modality{model.ModalityText, model.ModalityImage, model.ModalityAudio, model.ModalityVideo}
	}
	if len(m.Outputs) == 0 {
		m.Outputs = chatOutputs
	}
	m.Inputs = append(m.Inputs, model.ModalityFile) // the service parses them for a model that cannot
	can := m.Capabilities()
	refuseURLs(&can, model.ModalityAudio)
	can.Outputs = slices.DeleteFunc(can.Outputs, func(kind model.Modality) bool { return !slices.Contains(chatOutputs, kind) })
	return can, nil
}

func refuseURLs(can *model.Capabilities, kind model.Modality) {
	if _, reads := can.Inputs[kind]; reads {
		can.Inputs[kind] = []model.Source{model.SourceData, model.SourceOpener}
	}
}

// preflight refuses what [Config.Preflight] finds that a model cannot do.
func (c *Client) preflight(ctx context.Context, req *model.Request) error {
	if mode := c.cfg.Preflight; mode == PreflightAll || mode == PreflightHard && (hasHardSetting(req) || req.AsksForMedia() || hasMedia(req.Messages)) {
		return c.checkNeeds(ctx, req)
	}
	return nil
}

func (c *Client) checkNeeds(ctx context.Context, req *model.Request) error {
	needs := req.Needs()
	needs.Model = cmp.Or(needs.Model, c.cfg.DefaultModel)
	if c.cfg.Preflight == PreflightAll {
		return model.Preflight(ctx, c, needs)
	}
	// Other settings are left out, or an agent whose text turns have passed would fail over
	// one of them at its first picture.
	maps.DeleteFunc(needs.Parameters, func(name string, _ []string) bool { return !slices.Contains(hardSettings, name) })
	return model.Preflight(ctx, lenient{c, needs.Capabilities}, needs)
}

// hardSettings are those without which an answer is not the one that was asked for. The
// service's require_parameters cannot guard them alone: it binds every field that is sent,
// and so turns most models down over one that they merely fail to list.
var hardSettings = []string{"tool_choice", "response_format", "structured_outputs", "reasoning", "stop", "logit_bias"}

// hasHardSetting spares most requests the making of their needs.
func hasHardSetting(req *model.Request) bool {
	return req.ToolChoice.Forces() || req.ToolChoice.Mode == model.ToolsNone || req.Format != nil ||
		req.Reasoning.On() || len(req.Stop) > 0 || len(req.LogitBias) > 0
}

// lenient takes a model of which the catalog does not tell to be able to do what is asked.
type lenient struct {
	client *Client
	asked  model.Capabilities
}

func (l lenient) Capabilities(ctx context.Context, modelID string) (model.Capabilities, error) {
	if failed := l.client.catalogFailed.Load(); modelID == "" || failed != nil && time.Since(*failed) < catalogPause {
		return l.asked, nil
	}
	patience, cancel := context.WithTimeout(ctx, catalogPatience)
	defer cancel()
	can, err := l.client.Capabilities(patience, modelID)
	if err == nil {
		return can, nil
	}
	if !errors.Is(err, catalog.ErrNotFound) && ctx.Err() == nil {
		l.client.catalogFailed.Store(new(time.Now()))
	}
	return l.asked, nil
}

func hasMedia(messages []model.Message) bool {
	for i := range messages {
		for _, part := range messages[i].Parts {
			switch p := part.(type) {
			case model.Image, model.File, model.Audio, model.Video:
				return true
			case model.ToolResult:
				if len(p.Media) > 0 {
					return true
				}
			}
		}
	}
	return false
}

const strictToolsBeta = "structured-outputs-2025-11-13"

// checkHonoured refuses what the service is known to drop without a word, whatever its
// catalog says.
func (c *Client) checkHonoured(req *model.Request) error {
	switch {
	case speaks(req) && heals(req):
		return failure(model.ErrUnsupported, "the response-healing plugin works only unstreamed, and audio only streamed")
	case !isAnthropic(req.Model) && !slices.ContainsFunc(req.Fallbacks, isAnthropic):
	case req.Reasoning.On() && req.ToolChoice.Forces():
		return failure(model.ErrUnsupported, "Anthropic's models do not reason when ToolChoice forces a tool; leave out one of the two")
	case slices.ContainsFunc(req.Tools, func(t model.ToolSpec) bool { return t.Strict }) &&
		!strings.Contains(strings.Join(c.http.Header.Values("X-Anthropic-Beta"), ","), strictToolsBeta):
		return failure(model.ErrUnsupported, "Anthropic's models keep to a Strict tool only if Config.Header has X-Anthropic-Beta: %s", strictToolsBeta)
	}
	return nil
}

func isAnthropic(id string) bool { return strings.HasPrefix(strings.TrimPrefix(id, "~"), "anthropic/") }

func heals(req *model.Request) bool {
	return slices.ContainsFunc(req.Plugins, func(p model.Plugin) bool { return p.ID == "response-healing" && p.Settings["enabled"] != false })
}
