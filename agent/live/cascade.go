package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/run"
)

// Cascade is a [Client] that transcribes each turn, hands it to an agent, and speaks
// the answer while the agent is still writing it. Each turn is a run of its own, unless
// the session is opened within one.
type Cascade struct {
	Agent *agent.Agent
	// Without a Transcriber a session takes no audio, and without a Speaker it must be TextOnly,
	// unless the agent's model answers with audio itself.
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
	can := model.Capabilities{Inputs: map[model.Modality][]model.Source{model.ModalityText: nil}, Outputs: []model.Modality{model.ModalityText}}
	if c.Transcriber != nil {
		can.Inputs[model.ModalityAudio] = []model.Source{model.SourceData, model.SourceOpener}
	}
	if c.Speaker != nil || c.agentSpeaks() {
		can.Outputs = append(can.Outputs, model.ModalityAudio)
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
	voice, err := c.ownVoice(settings)
	if err != nil {
		return nil, fmt.Errorf("live: %w", err)
	}
	private := c.Agent.Config().Routing.Privacy()
	c.Transcription.Routing, c.Speech.Routing = private.Merge(c.Transcription.Routing), private.Merge(c.Speech.Routing)
	c.Transcription.Language = cmp.Or(settings.Language, c.Transcription.Language)
	c.Speech.Voice, c.Speech.Format = settings.Voice, cmp.Or(settings.Format, c.Speech.Format)
	if settings.TextOnly {
		c.Speaker = nil
	}
	if err := errors.Join(gate(&c.Speaker), gate(&c.Transcriber)); err != nil {
		return nil, fmt.Errorf("live: %w", err)
	}

	s := &session{
		Cascade: c, ownVoice: voice, history: slices.Clone(settings.Messages), calls: map[string]chan model.ToolResult{},
		waiting: make(chan *turn, maxWaiting), events: make(chan delivery),
	}
	for _, spec := range settings.Tools {
		if err := s.offer(spec); err != nil {
			return nil, fmt.Errorf("live: %w", err)
		}
	}
	s.paying, s.stopPaying = context.WithCancel(ctx)
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.working.Go(s.serve)
	return s, nil
}

// gate has the calls of a client of any make counted, and held to a cap.
func gate[Req, Res any](op *model.Operation[Req, Res]) (err error) {
	if *op != nil {
		*op, err = middleware.Operation(*op)
	}
	return err
}

func (c Cascade) agentSpeaks() bool {
	return c.Agent != nil && slices.Contains(new(c.Agent.Config().Options).Modalities(), model.ModalityAudio)
}

// ownVoice returns what to ask of an agent that speaks for itself, and nil for any other.
func (c Cascade) ownVoice(settings Settings) (*model.AudioOutput, error) {
	switch {
	case !c.agentSpeaks():
		return nil, nil
	case c.Speaker != nil || settings.TextOnly:
		return nil, fmt.Errorf("%w: the agent answers with audio, so the session can neither have a Speaker nor be TextOnly", model.ErrUnsupported)
	case settings.Format == "pcm":
		settings.Format = "pcm16"
	}
	own := cmp.Or(c.Agent.Config().Options.Audio, &model.AudioOutput{})
	return &model.AudioOutput{Voice: cmp.Or(settings.Voice, own.Voice), Format: cmp.Or(settings.Format, own.Format)}, nil
}
