// Package streamed has what all that stream a model's answer must agree on.
package streamed

import "github.com/agentmesh/agentmesh/model"

// Shown returns in one piece what a stream shows of m before its end: the text, the
// reasoning and the media.
func Shown(m model.Message) model.Delta {
	d := model.Delta{Text: m.Text(), Reasoning: m.Reasoning(), Parts: m.Media()}
	if len(d.Parts) > 0 {
		if sound, ok := d.Parts[0].(model.Audio); ok && sound.Source() == model.SourceData {
			d.Audio, d.Parts = new(sound), d.Parts[1:]
		}
	}
	return d
}

// Rest returns the parts of m that are left for a stream's last delta: all that
// [Shown] leaves out.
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
