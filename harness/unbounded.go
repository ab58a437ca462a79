package harness

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/extent"
	"github.com/agentmesh/agentmesh/model"
)

// checkModel refuses the models whose bill is not a matter of tokens.
func checkModel(req *model.Request, in *extent.Input, m catalog.Model) error {
	switch {
	case !m.Priced():
		return errors.New("has no fixed price; name a model that has one")
	case slices.ContainsFunc(m.Outputs, func(kind model.Modality) bool { return kind != model.ModalityText }):
		return errors.New("can answer with images or sound, which an output limit does not bound")
	case strings.Contains(m.ID, "multi-agent"):
		return errors.New("runs several agents within one call, which an output limit does not bound")
	case searches(m.ID):
		return errors.New("searches the web as often as it likes, and each search is billed")
	case in.Files > 0 && !m.Accepts(model.ModalityFile) && !slices.ContainsFunc(req.Plugins, parsesForFree):
		return errors.New(`cannot read files, which the service would parse at a price for each page; ` +
			`use the file-parser plugin with the engine "cloudflare-ai"`)
	}
	return nil
}

// harmlessExtra are the keys of Options.Extra that are known not to add to a bill.
var harmlessExtra = []string{
	"metadata", "trace", "debug", "verbosity", "logprobs", "top_logprobs", "prompt_cache_key", "reasoning_effort", "transforms",
}

// checkOpenEnded refuses what makes the service do, and bill, more than one call.
func checkOpenEnded(req *model.Request) error {
	if req.AsksForMedia() {
		return errors.New("it asks for images or sound, which an output limit does not bound")
	}
	if len(req.ServerTools) > 0 {
		return fmt.Errorf("the server tool %q runs as often as the model likes", req.ServerTools[0].Type)
	}
	for _, id := range slices.Concat([]string{req.Model}, req.Fallbacks) {
		if bringsTools(id) {
			return fmt.Errorf("%q brings searches or settings whose cost is not listed", id)
		}
	}
	for _, p := range req.Plugins {
		if !slices.Contains([]string{"response-healing", "context-compression", "moderation"}, p.ID) && !parsesForFree(p) && !disabled(p) {
			return fmt.Errorf("the plugin %q has a cost of its own", p.ID)
		}
	}
	if len(req.Extra) == 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(req.Extra)) {
		if !slices.Contains(harmlessExtra, key) {
			return fmt.Errorf("what the field %q in Extra does to the bill is unknown", key)
		}
	}
	return nil
}

func disabled(p model.Plugin) bool { return p.Settings["enabled"] == false }

func parsesForFree(p model.Plugin) bool {
	var engine string
	switch pdf := p.Settings["pdf"].(type) {
	case map[string]any:
		engine, _ = pdf["engine"].(string)
	case map[string]string:
		engine = pdf["engine"]
	}
	return p.ID == "file-parser" && !disabled(p) && slices.Contains([]string{"cloudflare-ai", "pdf-text", "native"}, engine)
}
