// Package streamed has what all that stream a model's answer must agree on.
package streamed

import "github.com/agentmesh/agentmesh/model"

// Rest returns the parts of m that are left for a stream's last delta: all that
// [model.DeltaOf] does not show.
func Rest(m model.Message) (rest []model.Part) {
	for _, part := range m.Parts {
		switch p := part.(type) {
		case model.Text, model.Image, model.File, model.Audio, model.Video:
		case model.Reasoning:
			if p.Details != "" {
				rest = append(rest, model.Reasoning{Details: p.Details})
			}
		default:
			rest = append(rest, p)
		}
	}
	return rest
}
