package live_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/agent/live"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/tool"
)

func served(t *testing.T, client *openrouter.Client, cfg agent.Config) live.Cascade {
	a, err := agent.New(client, cfg)
	require.NoError(t, err)
	return live.Cascade{Agent: a, Speaker: client.Speaker(), Speech: model.SpeechRequest{Model: "hexgrad/kokoro-82m"}}
}

func text(s string) model.Text { return model.Text{Text: s} }

func TestAnInterruptionNeitherLosesNorAwaitsTheBillOfSpeech(t *testing.T) {
	srv := ort.Start(t, ort.WithGenerationLag(2))
	srv.Script(ort.Say("It rains."), ort.Say("Yes."))
	c := open(t, served(t, srv.Client(), agent.Config{}), live.Settings{})
	c.say(text("Weather?"))
	c.until("♪")
	c.say(text("Really?"))
	c.turn()
	require.Equal(t, 2, c.end.Usage.ModelCalls)
	c.until("♪")
	require.NoError(t, c.Close())
	require.Equal(t, srv.Billed(), c.Usage())

	synctest.Test(t, func(t *testing.T) {
		c, began := open(t, newStudio("One.", "Two.").cascade(t, agent.Config{}), live.Settings{}), time.Now()
		c.say(text("Count"))
		c.until("♪ne.")
		synctest.Wait()
		require.Equal(t, 2, c.Usage().UnpricedCalls, "the chat has no price either")
		c.say(text("On"))
		c.turn()
		require.Equal(t, 2, c.end.Usage.UnpricedCalls)
		c.until("♪wo.")
		require.Equal(t, 2*time.Second, time.Since(began), "a word each")
		require.NoError(t, c.Close())
		require.Equal(t, 22*time.Second, time.Since(began), "this speaker's bills take a minute")
	})
}

func TestAnInterruptionAtAnyEventLeavesAHistoryThatTheServiceTakes(t *testing.T) {
	srv := ort.Start(t)
	srv.Handle(func(r ort.Request) ort.Reply {
		if r.LastUserText() == "Stop" || len(r.ToolResults()) > 0 {
			return ort.Say("\nIt is noon. Good day.")
		}
		reply := ort.Call("clock", "{}")
		reply.Text, reply.Reasoning = "\nWait. I will look.", "Hm."
		return reply
	})
	clock := tool.New("clock", "", func(context.Context, struct{}) (string, error) { return "noon", nil })
	cascade := served(t, srv.Client(), agent.Config{Model: "anthropic/claude-sonnet-4.6", Tools: []tool.Tool{clock}})
	for events, ended := 1, false; !ended; events++ {
		c := open(t, cascade, live.Settings{})
		c.say(text("Time?"))
		for i := 0; i < events && !ended; i++ {
			ended = c.until("")[0] == "turn_ended"
		}
		if c.say(text("Stop")); !ended {
			c.turn()
			require.NoError(t, c.end.Err)
		}
		require.Contains(t, c.turn(), "Good day.", events)
		require.NoError(t, c.end.Err)
		for _, m := range c.Messages() {
			require.False(t, slices.ContainsFunc(model.PartsOf[model.Text](m), func(p model.Text) bool { return strings.TrimSpace(p.Text) == "" }), events)
		}
	}
}

func TestWhatWasPaidForIsHeardWhenTheBudgetRunsOut(t *testing.T) {
	srv := ort.Start(t)
	srv.Script(ort.Say("One. Two. Three. Four."))
	cascade := served(t, srv.Client(), agent.Config{})
	ctx := harness.WithBudget(t.Context(), harness.Budget{MaxModelCalls: 2})
	c := openIn(ctx, t, cascade, live.Settings{})
	c.say(text("Count"))
	lines := c.turn()
	require.Equal(t, "One. ", lines[1])
	require.Equal(t, 2, c.end.Usage.ModelCalls)
	require.ErrorAs(t, c.end.Err, new(*harness.BudgetError))
	require.Equal(t, []string{"user: Count", "assistant: One."}, transcript(c.Messages()))
}

func TestClientsOfAnotherMakeKeepToTheCap(t *testing.T) {
	s := newStudio()
	c := openIn(harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1")}), t, s.cascade(t, agent.Config{}), live.Settings{})
	c.say(sound("Hello"))
	c.turn()
	require.ErrorContains(t, c.end.Err, "states no bound")
	require.Empty(t, s.heard)
}

func TestAnAgentSpeaksForItself(t *testing.T) {
	srv := ort.Start(t)
	srv.Handle(func(ort.Request) ort.Reply {
		return ort.Reply{Audio: []byte("aabbccddeeffgghh"), Transcript: "It rains all day. Take a coat."}
	})
	cascade := served(t, srv.Client(), agent.Config{Model: "example/omni", Options: model.Options{Audio: &model.AudioOutput{Voice: "alloy"}}})
	_, err := cascade.Do(t.Context(), live.Settings{})
	require.ErrorContains(t, err, "neither have a Speaker")

	cascade.Speaker = nil
	c := open(t, cascade, live.Settings{Voice: "echo", Format: "pcm"})
	c.say(text("Weather?"))
	var words, sound string
	lines := c.turn()
	for _, line := range lines[1 : len(lines)-1] {
		if chunk, ok := strings.CutPrefix(line, "♪"); ok {
			sound += chunk
		} else {
			words += line
		}
	}
	require.NoError(t, c.end.Err)
	require.Equal(t, []string{"It rains all day. Take a coat.", "aabbccddeeffgghh"}, []string{words, sound})
	require.JSONEq(t, `{"voice":"echo","format":"pcm16"}`, srv.Requests()[0].Field("audio"))
	require.Equal(t, []model.Message{model.User("Weather?"), model.Assistant(words)}, c.Messages())
	require.NoError(t, c.Interrupt(t.Context(), 0))
	require.Len(t, c.Messages(), 1)
}

func TestWhatTheModelRefusesDoesNotSpoilLaterTurns(t *testing.T) {
	srv, film := ort.Start(t), model.Video{MIME: "video/mp4", Data: []byte("film")}
	srv.Script(ort.Call("film", "{}"), ort.Say("Yes."))
	films := tool.New("film", "", func(context.Context, struct{}) (tool.Result, error) {
		return tool.Result{Text: "Here.", Media: []model.Part{film}}, nil
	})
	c := open(t, served(t, srv.Client(), agent.Config{Tools: []tool.Tool{films}}), live.Settings{TextOnly: true})
	for _, part := range []model.Part{film, text("Film it")} {
		c.say(part)
		c.turn()
		require.ErrorIs(t, c.end.Err, model.ErrUnsupported)
	}
	c.say(text("Still there?"))
	require.Contains(t, c.turn(), "Yes.")
	require.Equal(t, []string{"user: Film it", "assistant: [call]", "tool: Here.", "user: Still there?", "assistant: Yes."}, transcript(c.Messages()))
}

func TestTheCallerIsNotToldOfACallThatPolicyDenies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &studio{replies: []model.Message{
			model.Assistant("Wait", model.ToolCall{ID: "a", Name: "lamp"}), model.Assistant("Hm", model.ToolCall{ID: "b", Name: "unknown"}), model.Assistant("No."),
		}}
		ctx := harness.WithPolicy(t.Context(), harness.Policy{})
		c := openIn(ctx, t, s.cascade(t, agent.Config{}), live.Settings{TextOnly: true, Tools: []model.ToolSpec{{Name: "lamp"}}})
		c.say(text("Light"))
		require.Equal(t, []string{"turn_started", "Wait", "Hm", "No.", "turn_ended"}, c.turn())
	})
}

func TestEachTurnCanBeValidatedByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, newStudio("A.", "B.").cascade(t, agent.Config{}), live.Settings{})
		for range 2 {
			require.NoError(t, errors.Join(c.Send(t.Context(), text("x")), c.EndTurn(t.Context())))
			for e, err := range live.Validate(c.Receive(t.Context())) {
				if require.NoError(t, err); e.Kind == live.TurnEnded {
					break
				}
			}
		}
	})
}
