package middleware_test

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	usd     = model.MustUSD
	errBoom = errors.New("boom")
	errBusy = &model.Error{Kind: model.ErrUnavailable, Status: 503, Retryable: true}
	cent    = model.Usage{ModelCalls: 1, PromptTokens: 3, TotalTokens: 3, Cost: usd("0.01")}
	hello   = model.Request{Messages: []model.Message{model.User("hello")}}
	always  = func(error) bool { return true }
	quickly = middleware.RetryConfig{InitialDelay: time.Microsecond, When: always}
)

func cents(n int) (sum model.Usage) {
	for range n {
		sum = sum.Add(cent)
	}
	return sum
}

// must fails by a panic, so that it can take the results of a call.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// turn is one call of a script: what it says, and how it then ends.
type turn struct {
	says []string
	err  error
}

func say(pieces ...string) turn { return turn{says: pieces} }
func fail(err error) turn       { return turn{err: err} }

// script is a chat of another make, which bills a cent for each call and repeats its last turn.
type script struct {
	turns          []turn
	calls, streams atomic.Int64
}

func scripted(turns ...turn) *script { return &script{turns: turns} }

func (s *script) Complete(context.Context, model.Request) (model.Response, error) {
	return model.Collect(s.play)
}

func (s *script) Stream(context.Context, model.Request) iter.Seq2[model.Delta, error] {
	s.streams.Add(1)
	return s.play
}

func (s *script) play(yield func(model.Delta, error) bool) {
	turn := s.turns[min(int(s.calls.Add(1)), len(s.turns))-1]
	for _, text := range turn.says {
		if !yield(model.Delta{Text: text}, nil) {
			return
		}
	}
	yield(model.Delta{End: &model.Receipt{Usage: cent}}, turn.err)
}

func stream(ctx context.Context, chat model.Chat) iter.Seq2[model.Delta, error] {
	return chat.(model.Streamer).Stream(ctx, hello)
}

// texts returns the pieces of text that a stream shows, and its response.
func texts(stream iter.Seq2[model.Delta, error]) (shown []string, _ model.Response, err error) {
	var c model.Collector
	for d, failed := range stream {
		if c.Add(d); d.Text != "" {
			shown = append(shown, d.Text)
		}
		err = failed
	}
	return shown, c.Response(), err
}

type ask = func(context.Context, model.Chat) (model.Response, error)

func plainAndStreamed(t *testing.T, test func(*testing.T, ask)) {
	t.Run("plain", func(t *testing.T) {
		test(t, func(ctx context.Context, chat model.Chat) (model.Response, error) { return chat.Complete(ctx, hello) })
	})
	t.Run("streamed", func(t *testing.T) {
		test(t, func(ctx context.Context, chat model.Chat) (model.Response, error) {
			return model.Collect(stream(ctx, chat))
		})
	})
}

func requireAnswer(t *testing.T, text string, usage model.Usage) func(model.Response, error) {
	return func(resp model.Response, err error) {
		t.Helper()
		require.NoError(t, err)
		require.Equal(t, text, resp.Message.Text())
		require.Equal(t, usage, resp.Usage)
	}
}

func longest(_ context.Context, _ model.Request, candidates []model.Response) (best int, _ error) {
	for i, c := range candidates {
		if len(c.Message.Text()) > len(candidates[best].Message.Text()) {
			best = i
		}
	}
	return best, nil
}

type (
	chatFunc   = model.Func[model.Request, model.Response]
	deltaFunc  = middleware.StreamFunc[model.Request, model.Delta]
	imagePiece = model.Piece[model.Images]
)

func passPlain(ctx context.Context, req model.Request, next chatFunc) (model.Response, error) {
	return next(ctx, req)
}

func passStream(ctx context.Context, req model.Request, next deltaFunc) iter.Seq2[model.Delta, error] {
	return next(ctx, req)
}

// painter is an operation of another make, which streams what it is given.
type painter []imagePiece

var (
	picture = &model.Media{MIME: "image/png", Data: []byte{1}}
	painted = &model.Images{Images: []model.Media{*picture}, Usage: cent}
)

func (painter) Do(context.Context, model.ImageRequest) (model.Images, error) { return *painted, nil }

func (p painter) Stream(context.Context, model.ImageRequest) iter.Seq2[imagePiece, error] {
	return func(yield func(imagePiece, error) bool) {
		for _, piece := range p {
			if !yield(piece, nil) {
				return
			}
		}
	}
}

// reader can only read text.
type reader struct{}

func (reader) Capabilities(context.Context, string) (model.Capabilities, error) {
	return model.Capabilities{Inputs: map[model.Modality][]model.Source{"text": nil}, Outputs: []model.Modality{"text"}}, nil
}

// jobs is a remote of another make, whose starts end as it is told, and then succeed.
type jobs[Req, Res any] struct {
	starts []error
	polled model.Job[Res]
	polls  []error
	bought int
}

func (j *jobs[Req, Res]) Start(context.Context, Req) (job model.Job[Res], err error) {
	if j.bought++; j.bought <= len(j.starts) {
		return job, j.starts[j.bought-1]
	}
	return model.Job[Res]{Ticket: "t", Status: model.JobPending}, nil
}

func (j *jobs[Req, Res]) Poll(context.Context, model.Ticket) (job model.Job[Res], err error) {
	if len(j.polls) > 0 {
		err, j.polls = j.polls[0], j.polls[1:]
		return job, err
	}
	return j.polled, nil
}
