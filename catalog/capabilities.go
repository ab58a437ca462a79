package catalog

import (
	"slices"

	"github.com/agentmesh/agentmesh/model"
)

// Capabilities returns what the listing says that the model can do. It takes every
// source of media to work, which a client may have to narrow.
func (m Model) Capabilities() model.Capabilities {
	c := model.Capabilities{Inputs: map[model.Modality][]model.Source{}, Outputs: orText(m.Outputs)}
	for _, kind := range orText(m.Inputs) {
		if c.Inputs[kind] = nil; kind != model.ModalityText {
			c.Inputs[kind] = []model.Source{model.SourceData, model.SourceURL, model.SourceOpener}
		}
	}
	if len(m.Parameters) == 0 {
		return c
	}
	c.Parameters = map[string][]string{}
	for _, name := range m.Parameters {
		c.Parameters[name] = nil
	}
	if m.Supports("max_completion_tokens") { // its newer name
		c.Parameters["max_tokens"] = nil
	}
	if m.SupportsReasoning() {
		c.Parameters["reasoning"] = nil
	}
	if m.Produces(model.ModalityText) {
		c.Parameters["reasoning_effort"] = m.efforts()
	}
	return c
}

// efforts returns those that the model honours as they are, or nil for any.
func (m Model) efforts() []string {
	const none = "none"
	listed := slices.DeleteFunc(slices.Clone(m.ReasoningEfforts), func(effort string) bool { return effort == none })
	switch {
	case !m.SupportsReasoning():
		return []string{none}
	case len(listed) == 0 && m.AlwaysReasons:
		return []string{"max", "xhigh", "high", "medium", "low", "minimal"}
	case len(listed) == 0:
		return nil
	case m.AlwaysReasons:
		return listed
	}
	return append(listed, none)
}

func orText(kinds []model.Modality) []model.Modality {
	if len(kinds) == 0 {
		return []model.Modality{model.ModalityText}
	}
	return slices.Clone(kinds)
}
