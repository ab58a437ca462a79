package live_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/agent/live"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func openVoice(ctx context.Context, client *openrouter.Client) (live.Session, error) {
	guide, err := agent.New(client, agent.Config{Instructions: "Answer in short, spoken sentences."})
	if err != nil {
		return nil, err
	}
	return live.Cascade{
		Agent:         guide,
		Transcriber:   client.Transcriber(),
		Transcription: model.TranscriptionRequest{Model: "openai/gpt-4o-mini-transcribe", MaxCost: model.MustUSD("0.01")},
		Speaker:       client.Speaker(),
		Speech:        model.SpeechRequest{Model: "hexgrad/kokoro-82m"},
	}.Do(ctx, live.Settings{Format: "pcm"})
}

func Example() {
	ctx, srv, loudspeaker := context.Background(), openroutertest.NewServer(), io.Discard
	defer srv.Close()
	srv.Script(openroutertest.Say("It rains. Take a coat."))
	recording := model.Audio{Media: openroutertest.Spoken("How is the weather?")}
	session, err := openVoice(ctx, srv.Client())
	if err != nil {
		log.Panic(err)
	}
	defer session.Close()

	if err := errors.Join(session.Send(ctx, recording), session.EndTurn(ctx)); err != nil {
		log.Panic(err)
	}
	for e, err := range session.Receive(ctx) {
		switch part := e.Part.(type) {
		case model.Text:
			fmt.Printf("%s: %q\n", e.Kind, part.Text)
		case model.Audio:
			_, _ = loudspeaker.Write(part.Data)
		}
		if err != nil || e.Kind == live.TurnEnded {
			fmt.Println(e.Usage.ModelCalls, "calls", e.Err, err)
			break
		}
	}
	// Output:
	// heard: "How is the weather?"
	// segment: "It rains. "
	// segment: "Take a coat."
	// 4 calls <nil> <nil>
}

func TestASessionIsBilledExactlyAndKeepsToItsCap(t *testing.T) {
	srv, limit := openroutertest.Start(t), model.MustUSD("0.04")
	srv.Handle(func(openroutertest.Request) openroutertest.Reply {
		return openroutertest.Reply{Text: "It rains. Take a coat. Or stay in.", CompletionTokens: 1000}
	})
	session, err := openVoice(harness.WithBudget(t.Context(), harness.Budget{MaxCost: limit}), srv.Client())
	require.NoError(t, err)
	defer session.Close()
	ask := func() {
		require.NoError(t, errors.Join(session.Send(t.Context(), model.Audio{Media: openroutertest.Spoken("Weather?")}), session.EndTurn(t.Context())))
	}

	var spent model.Usage
	ask()
	for e, err := range live.Validate(session.Receive(t.Context())) {
		require.NoError(t, err)
		if sound, ok := e.Part.(model.Audio); ok {
			require.NoError(t, sound.Validate())
		}
		if spent = spent.Add(e.Usage); e.Err != nil {
			require.ErrorAs(t, e.Err, new(*harness.BudgetError))
			require.Greater(t, e.Turn, 3)
			break
		} else if e.Kind == live.TurnEnded {
			ask()
		}
	}
	require.Equal(t, srv.Billed().Cost, spent.Cost)
	require.Zero(t, spent.UnpricedCalls)
	require.LessOrEqual(t, spent.Cost.Cmp(limit), 0)
}
