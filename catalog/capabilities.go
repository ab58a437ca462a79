package catalog

import (
	"slices"

	"github.com/agentmesh/agentmesh/model"
)

// Capabilities returns what the listing says that the model can do. It takes every
// source of media to work, which a client may have to narrow.
func (m Model) Capabilities() model.Capabilities {
	c := model.Capabilities{Inputs: map[Modality][]model.Source{}, Outputs: orText(m.Outputs)}
	for _, kind := range orText(m.Inputs) {
		if c.Inputs[kind] = nil; kind != Text {
			c.Inputs[kind] = []model.Source{model.SourceData, model.SourceURL, model.SourceOpener}
		}
	}
	if len(m.Parameters) > 0 {
		c.Parameters = map[string][]string{}
	}
	for _, name := range m.Parameters {
		c.Parameters[name] = nil
	}
	return c
}

func orText(kinds []Modality) []Modality {
	if len(kinds) == 0 {
		return []Modality{Text}
	}
	return slices.Clone(kinds)
}
