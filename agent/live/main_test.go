package live_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/agent/live"
	"github.com/agentmesh/agentmesh/internal/streamtest"
	"github.com/agentmesh/agentmesh/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBroken = errors.New("broken")

// studio has three models. Sound is the text itself, and each word takes a second to write.
type studio struct {
	mu       sync.Mutex
	replies  []model.Message
	requests []model.Request
	heard    []model.TranscriptionRequest
	spoken   []string
}

func (s *studio) Complete(ctx context.Context, req model.Request) (model.Response, error) {
	return model.Collect(s.Stream(ctx, req))
}

func (s *studio) Stream(ctx context.Context, req model.Request) iter.Seq2[model.Delta, error] {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := s.replies[len(s.requests)]
	s.requests = append(s.requests, req)
	return func(yield func(model.Delta, error) bool) {
		for word := range strings.SplitAfterSeq(reply.Text(), " ") {
			if err := sleep(ctx, time.Second); err != nil || word == "CRASH" {
				yield(model.Delta{}, cmp.Or(err, errBroken))
				return
			}
			if !yield(model.Delta{Text: word}, nil) {
				return
			}
		}
		others := slices.DeleteFunc(slices.Clone(reply.Parts), func(p model.Part) bool { _, text := p.(model.Text); return text })
		yield(model.Delta{Parts: others, End: &model.Receipt{}}, nil)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// mouth speaks in two chunks, and then takes long to learn what that cost.
type mouth struct{ *studio }

func (m mouth) Do(ctx context.Context, req model.SpeechRequest) (model.Speech, error) {
	return streamtest.Result(m.Stream(ctx, req))
}

func (m mouth) Stream(ctx context.Context, req model.SpeechRequest) iter.Seq2[model.Piece[model.Speech], error] {
	type piece = model.Piece[model.Speech]
	return func(yield func(piece, error) bool) {
		m.mu.Lock()
		m.spoken = append(m.spoken, req.Text)
		m.mu.Unlock()
		if strings.Contains(req.Text, "Unspeakable") {
			yield(piece{Result: &model.Speech{}}, cmp.Or(sleep(ctx, 5*time.Second), errBroken))
			return
		}
		sound := []byte(req.Text)
		if yield(piece{Chunk: sound[:1], MIME: "audio/mpeg"}, nil) && yield(piece{Chunk: sound[1:], MIME: "audio/mpeg"}, nil) && yield(piece{Whole: true}, nil) {
			yield(piece{Result: &model.Speech{}}, sleep(ctx, time.Minute))
		}
	}
}

func (s *studio) cascade(t *testing.T, cfg agent.Config) live.Cascade {
	a, err := agent.New(s, cfg)
	require.NoError(t, err)
	return live.Cascade{Agent: a, Speaker: mouth{s}, Transcriber: model.Func[model.TranscriptionRequest, model.Transcript](
		func(ctx context.Context, req model.TranscriptionRequest) (model.Transcript, error) {
			s.heard = append(s.heard, req)
			return model.Transcript{Text: string(req.Audio.Data)}, sleep(ctx, time.Second)
		})}
}

func newStudio(replies ...string) *studio {
	s := &studio{}
	for _, reply := range replies {
		s.replies = append(s.replies, model.Assistant(reply))
	}
	return s
}

// call is a session whose events are validated.
type call struct {
	live.Session
	t    *testing.T
	next func() (live.Event, error, bool)
	end  live.Event // of the last turn
}

func open(t *testing.T, c live.Cascade, settings live.Settings) *call {
	return openIn(t.Context(), t, c, settings)
}

func openIn(ctx context.Context, t *testing.T, c live.Cascade, settings live.Settings) *call {
	session, err := c.Do(ctx, settings)
	require.NoError(t, err)
	next, stop := iter.Pull2(live.Validate(session.Receive(t.Context())))
	t.Cleanup(func() { require.NoError(t, session.Close()); stop() })
	return &call{Session: session, t: t, next: next}
}

func sound(text string) model.Audio {
	return model.Audio{MIME: "audio/ogg", Data: []byte(text)}
}

func (c *call) say(parts ...model.Part) {
	for _, part := range parts {
		require.NoError(c.t, c.Send(c.t.Context(), part))
	}
	require.NoError(c.t, c.EndTurn(c.t.Context()))
}

// until returns the events up to one that reads so.
func (c *call) until(last string) (lines []string) {
	for len(lines) == 0 || !strings.HasPrefix(lines[len(lines)-1], last) {
		e, err, more := c.next()
		require.True(c.t, more)
		require.NoError(c.t, err)
		line := string(e.Kind)
		switch p := e.Part.(type) {
		case model.Text:
			line = strings.TrimPrefix(line+" "+p.Text, "segment ")
		case model.Audio:
			line = "♪" + string(p.Data)
		case model.ToolCall:
			line += fmt.Sprint(" ", p.ID, " ", p.Name, " ", e.Yours)
		case model.ToolResult:
			line += " " + p.CallID + " " + p.Text
		case model.Image:
			line = "image"
		}
		if lines = append(lines, line); e.Kind == live.TurnEnded {
			c.end = e
			break
		}
	}
	return lines
}

func (c *call) turn() []string { return c.until("turn_ended") }

func transcript(messages []model.Message) (lines []string) {
	for _, m := range messages {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(m.Role, ": ", m.Text(), strings.Repeat("[call]", len(m.ToolCalls())))))
	}
	return lines
}
