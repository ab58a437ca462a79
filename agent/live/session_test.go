package live_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/agent/live"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/tool"
)

func TestAnAnswerIsSpokenWhileItIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStudio("Hi. It is 3.14 now. ***", "Bye.")
		c, began := open(t, s.cascade(t, agent.Config{}), live.Settings{}), time.Now()
		chunk := sound("Hel")
		require.NoError(t, c.Send(t.Context(), chunk))
		copy(chunk.Data, "xxx") // as a microphone uses its buffer again
		c.say(sound("lo"), model.Text{Text: " and"}, sound("more"))

		require.Equal(t, []string{"turn_started", "heard Hello", "heard more", "Hi. ", "♪H", "♪i."}, c.until("♪i."))
		require.Equal(t, 4*time.Second, time.Since(began), "two recordings and two words")
		require.Equal(t, []string{"It is 3.14 now. ", "♪I", "♪t is 3.14 now.", "***"}, c.until("***"))
		require.Equal(t, 8*time.Second, time.Since(began), "no sentence waits for the cost of the last")
		require.Equal(t, []string{"turn_ended"}, c.turn())
		require.Equal(t, live.Event{Kind: live.TurnEnded, Turn: 1, Usage: c.end.Usage}, c.end)

		c.say(model.Text{Text: "Thanks"})
		c.turn()
		require.Equal(t, s.requests[0].SessionID, s.requests[1].SessionID)
		require.Equal(t, []string{"user: Hello andmore", "assistant: Hi. It is 3.14 now. ***", "user: Thanks", "assistant: Bye."}, transcript(c.Messages()))
	})
}

func TestTheModelKnowsOnlyWhatTheUserHeard(t *testing.T) {
	const long = "One. Two. Three. Four. Five. Six."
	for name, c := range map[string]struct {
		upTo  string
		heard int
		want  []string
	}{
		"as it is written":        {"♪wo.", live.AllReceived, []string{"user: Count", "assistant: One. Two.", "user: Stop"}},
		"with sound yet to play":  {"♪wo.", 3, []string{"user: Count", "assistant: One.", "user: Stop"}},
		"after it has ended":      {"turn_ended", 7, []string{"user: Count", "assistant: One. Two. Three.", "user: Stop"}},
		"before a word":           {"turn_ended", 0, []string{"user: Count", "user: Stop"}},
		"while it is transcribed": {"turn_started", live.AllReceived, []string{"user: Count", "user: Stop"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newStudio(long, "Sorry.")
				call := open(t, s.cascade(t, agent.Config{}), live.Settings{})
				call.say(sound("Count"))
				call.until(c.upTo)
				require.NoError(t, call.Interrupt(t.Context(), c.heard))
				if c.upTo != "turn_ended" {
					require.NotContains(t, strings.Join(call.turn(), ""), "♪")
					require.True(t, call.end.Interrupted)
					require.NoError(t, call.end.Err)
					require.LessOrEqual(t, len(s.spoken), 3)
				}
				call.say(sound("Stop"))
				call.turn()
				require.Equal(t, c.want, transcript(s.requests[len(s.requests)-1].Messages))
			})
		})
	}
}

func TestANewTurnInterruptsAndSpeechWaitsForTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStudio("One. Two. Three. Four. Five.", "Yes.")
		c := open(t, s.cascade(t, agent.Config{}), live.Settings{})
		c.say(model.Text{Text: "Count"})
		c.until("One. ")
		time.Sleep(time.Hour)
		synctest.Wait()
		require.Equal(t, []string{"One.", "Two."}, s.spoken)
		c.say(model.Text{Text: "Stop"})
		require.Equal(t, []string{"turn_ended"}, c.turn())
		require.Equal(t, []string{"turn_started", "Yes.", "♪Y", "♪es.", "turn_ended"}, c.turn())
	})
}

func TestToolsOfTheAgentAndOfTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &studio{replies: []model.Message{
			model.Assistant("Wait", model.ToolCall{ID: "a", Name: "clock"}, model.ToolCall{ID: "b", Name: "delegate_to_aide", Arguments: `{"task":"x"}`}),
			model.Assistant("Not for the user."),
			model.Assistant("", model.ToolCall{ID: "a", Name: "lamp"}),
			model.Assistant("Done.", model.Image{URL: "https://example.com/a.png"}),
			model.Assistant("", model.ToolCall{ID: "a", Name: "lamp"}),
			model.Assistant("", model.ToolCall{ID: "a", Name: "leave"}),
		}}
		aide, err := agent.New(s, agent.Config{Name: "aide"})
		require.NoError(t, err)
		c := open(t, s.cascade(t, agent.Config{Delegates: []*agent.Agent{aide}, Tools: []tool.Tool{
			tool.New("clock", "", func(context.Context, struct{}) (string, error) { return "noon", nil }),
			tool.New("leave", "", func(context.Context, struct{}) (tool.Result, error) {
				return tool.Result{Text: "Bye.", Final: true}, nil
			}),
		}}), live.Settings{TextOnly: true, Tools: []model.ToolSpec{{Name: "lamp"}}})

		c.say(model.Text{Text: "Light"})
		require.Equal(t, []string{
			"turn_started", "Wait", "tool_started 1/a clock false", "tool_finished 1/a noon",
			"tool_started 1/b delegate_to_aide false", "tool_finished 1/b Not for the user.", "tool_started 1/a lamp true",
		}, c.until("tool_started 1/a lamp"))
		require.NoError(t, c.Send(t.Context(), model.ToolResult{CallID: "1/a", Text: "lit"}))
		require.ErrorContains(t, c.Send(t.Context(), model.ToolResult{CallID: "1/a"}), `no call "1/a" waits`)
		require.Equal(t, []string{"tool_finished 1/a lit", "Done.", "image", "turn_ended"}, c.turn())

		c.say(model.Text{Text: "Again"})
		c.until("tool_started 2/a")
		c.say(model.Text{Text: "Never mind"})
		c.turn()
		require.Error(t, c.Send(t.Context(), model.ToolResult{CallID: "2/a"}))
		require.Contains(t, c.turn(), "Bye.")
		require.Equal(t, []string{
			"user: Again", "assistant: [call]", "tool: " + agent.DefaultPrompts().ToolInterrupted,
			"user: Never mind", "assistant: [call]", "tool: Bye.", "assistant: Bye.",
		}, transcript(c.Messages())[7:])
		require.Empty(t, s.spoken)
	})
}

func TestAFailedTurnLeavesTheSessionOpen(t *testing.T) {
	for reply, want := range map[string]string{"Fine. Half a CRASH": "broken", "Fine. Unspeakable. Later. Later.": "speaking: broken"} {
		synctest.Test(t, func(t *testing.T) {
			s := newStudio(reply, "Yes.")
			c := open(t, s.cascade(t, agent.Config{}), live.Settings{})
			c.say(sound("Go"))
			lines := strings.Join(c.turn(), "|")
			require.Contains(t, lines, "♪ine.")
			require.NotRegexp(t, "Half|Later", lines)
			require.ErrorContains(t, c.end.Err, want)
			c.say(sound("Still there?"))
			require.Contains(t, c.turn(), "Yes.")
		})
	}
}

func TestSilenceIsNotAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, newStudio().cascade(t, agent.Config{}), live.Settings{})
		c.say(sound("  "))
		require.Equal(t, []string{"turn_started", "heard ", "turn_ended"}, c.turn())
		require.Empty(t, c.Messages())
	})
}

func TestBareSamplesGoAsAWAVFileUnderTheAgentsPrivacy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStudio("Yes.")
		c := open(t, s.cascade(t, agent.Config{Routing: routing.New().DenyDataCollection().PreferLowCost()}), live.Settings{Language: "de"})
		c.say(model.Audio{MIME: "audio/pcm; rate=16000", Data: []byte{1, 2, 3, 4}})
		c.turn()
		const wav = "RIFF\x28\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x80\x3e\x00\x00\x00\x7d\x00\x00\x02\x00\x10\x00data\x04\x00\x00\x00\x01\x02\x03\x04"
		require.Equal(t, model.TranscriptionRequest{
			Audio: model.Media{MIME: "audio/wav", Data: []byte(wav)}, Language: "de", Routing: routing.New().DenyDataCollection(),
		}, s.heard[0])
	})
}

func TestWhatASessionRefuses(t *testing.T) {
	ctx, whole := t.Context(), newStudio().cascade(t, agent.Config{})
	_, err := live.Cascade{}.Do(ctx, live.Settings{})
	require.ErrorContains(t, err, "needs an Agent")
	_, err = live.Cascade{Agent: whole.Agent}.Do(ctx, live.Settings{})
	require.ErrorIs(t, err, model.ErrUnsupported)
	_, err = whole.Do(ctx, live.Settings{Tools: []model.ToolSpec{{Name: "a"}, {Name: "a"}}})
	require.ErrorContains(t, err, `two tools are named "a"`)
	require.ErrorContains(t, open(t, live.Cascade{Agent: whole.Agent}, live.Settings{TextOnly: true}).Send(ctx, sound("x")), "no Transcriber")

	c := open(t, whole, live.Settings{})
	require.ErrorContains(t, c.EndTurn(ctx), "the turn is empty")
	require.ErrorContains(t, c.Send(ctx, model.ToolCall{}), "takes text and media")
	require.ErrorContains(t, c.Send(ctx, model.Audio{MIME: "audio/pcm", Data: []byte{1}}), "rate=16000")
	require.ErrorContains(t, c.Send(ctx, sound(strings.Repeat("x", 25<<20+1))), "may have 25 MiB")
	for err = nil; err == nil; err = c.EndTurn(ctx) {
		require.NoError(t, c.Send(ctx, model.Text{Text: "x"}))
	}
	require.ErrorContains(t, err, "range over Receive")
	require.NoError(t, c.Close())
	require.ErrorIs(t, c.Send(ctx, sound("x")), live.ErrClosed)
	for e, err := range c.Receive(ctx) {
		t.Fatal("a session that was closed has no events, but gave", e, err)
	}
}

func TestTheEndOfItsContextEndsASession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		session, err := newStudio("A long answer, and more.").cascade(t, agent.Config{}).Do(ctx, live.Settings{})
		require.NoError(t, err)
		defer session.Close()
		require.NoError(t, errors.Join(session.Send(ctx, model.Text{Text: "x"}), session.EndTurn(ctx)))
		for _, err = range session.Receive(t.Context()) { //nolint:revive // only the last matters
		}
		require.ErrorIs(t, err, live.ErrClosed)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestValidateFindsEachBreach(t *testing.T) {
	start, end := live.Event{Kind: live.TurnStarted, Turn: 1}, live.Event{Kind: live.TurnEnded, Turn: 1}
	segment := live.Event{Kind: live.Segment, Turn: 1, Part: model.Text{}}
	call := live.Event{Kind: live.ToolStarted, Turn: 1, Part: model.ToolCall{ID: "a"}}
	result := live.Event{Kind: live.ToolFinished, Turn: 1, Part: model.ToolResult{CallID: "a"}}
	for i, events := range [][]live.Event{
		{segment}, {start, start}, {start, end, start}, {start, end, end}, {start, end, segment},
		{start, segment, segment}, {start, result}, {start, call, call}, {start, call, end}, {start, call, result, result},
	} {
		var errs []error
		for _, err := range live.Validate(func(yield func(live.Event, error) bool) {
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
			}
		}) {
			errs = append(errs, err)
		}
		require.Len(t, errs, len(events), i)
		require.ErrorIs(t, errs[len(errs)-1], live.ErrOrder, i)
	}
}
