package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Cascade is a [Client] that transcribes each turn, hands it to an agent, and speaks
// the answer while the agent is still writing it. Each turn is a run of its own, unless
// the session is opened within one.
type Cascade struct {
	Agent *agent.Agent
	// Without a Transcriber a session takes no audio, and without a Speaker it must be TextOnly.
	Transcriber model.Transcriber
	Speaker     model.Speaker
	// Transcription and Speech are the requests to make, but for their audio and text. The
	// agent's privacy settings are added to both, since they carry the same words.
	Transcription model.TranscriptionRequest
	Speech        model.SpeechRequest
	// Host, if set, watches the turns. fxmodule provides one.
	Host *run.Host
}

// Capabilities says what a session can do. The id is ignored.
func (c Cascade) Capabilities(ctx context.Context, _ string) (model.Capabilities, error) {
	can := model.Capabilities{Inputs: map[model.Modality][]model.Source{"text": nil}, Outputs: []model.Modality{"text"}}
	if c.Transcriber != nil {
		can.Inputs["audio"] = []model.Source{model.SourceData, model.SourceOpener}
	}
	if c.Speaker != nil {
		can.Outputs = append(can.Outputs, "audio")
	}
	// Where the voices cannot be had, a wrong one shows with the first sentence.
	if speaker, ok := c.Speaker.(model.Capable); ok {
		if speech, err := speaker.Capabilities(ctx, c.Speech.Model); err == nil {
			can.Parameters = map[string][]string{"voice": speech.Parameters["voice"]}
		}
	}
	return can, nil
}

// Do opens a session, which the caller must close. Opening costs nothing.
func (c Cascade) Do(ctx context.Context, settings Settings) (Session, error) {
	if c.Agent == nil {
		return nil, errors.New("live: the Cascade needs an Agent")
	}
	settings.Voice = cmp.Or(settings.Voice, c.Speech.Voice)
	if err := model.Preflight(ctx, c, settings); err != nil {
		return nil, fmt.Errorf("live: %w", err)
	}
	private := c.Agent.Config().Routing.Privacy()
	c.Transcription.Routing, c.Speech.Routing = private.Merge(c.Transcription.Routing), private.Merge(c.Speech.Routing)
	c.Transcription.Language = cmp.Or(settings.Language, c.Transcription.Language)
	c.Speech.Voice, c.Speech.Format = settings.Voice, cmp.Or(settings.Format, c.Speech.Format)
	if settings.TextOnly {
		c.Speaker = nil
	}

	s := &session{
		Cascade: c, history: slices.Clone(settings.Messages), calls: map[string]chan model.ToolResult{},
		waiting: make(chan *turn, maxWaiting), events: make(chan delivery), stopped: make(chan struct{}),
	}
	for _, spec := range settings.Tools {
		if err := s.offer(spec); err != nil {
			return nil, fmt.Errorf("live: %w", err)
		}
	}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	go s.serve()
	return s, nil
}
