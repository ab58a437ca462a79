package middleware_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/agentmesh/agentmesh/internal/catalogs"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func noted(log *[]string, name string) middleware.Layer {
	return middleware.Around(func(ctx context.Context, next func(context.Context) error) error {
		*log = append(*log, name)
		defer func() { *log = append(*log, "/"+name) }()
		return next(ctx)
	})
}

func TestLayersRunInDeclaredOrder(t *testing.T) {
	var log []string
	chat := must(middleware.Chat(scripted(say("x", "y")), noted(&log, "a"), noted(&log, "b")))
	deltas := stream(t.Context(), chat)
	require.Empty(t, log, "a stream begins when it is ranged over")
	for d, err := range deltas {
		require.NoError(t, err)
		log = append(log, d.Text)
	}
	require.Equal(t, []string{"a", "b", "x", "y", "/b", "/a", ""}, log)
}

func TestAbilitiesAreKeptExactly(t *testing.T) {
	abilities := func(client any) string {
		_, chat := client.(model.Streamer)
		_, op := client.(model.Streaming[model.ImageRequest, model.Images])
		_, capable := client.(model.Capable)
		return fmt.Sprint(chat, op, capable)
	}
	s, retry := scripted(), middleware.Retry(quickly)
	for _, chat := range []model.Chat{s, model.ChatFunc(s.Complete), struct {
		*script
		reader
	}{script: s}, struct {
		model.Chat
		reader
	}{Chat: s}} {
		require.Equal(t, abilities(chat), abilities(must(middleware.Chat(chat, retry))))
	}
	for _, op := range []model.ImageMaker{painter{}, struct{ model.ImageMaker }{painter{}}, struct {
		painter
		reader
	}{}, struct {
		model.ImageMaker
		reader
	}{ImageMaker: painter{}}} {
		require.Equal(t, abilities(op), abilities(must(middleware.Operation(op, retry))))
	}
	for _, remote := range []model.Remote[int, int]{new(jobs[int, int]), struct {
		*jobs[int, int]
		reader
	}{}} {
		require.Equal(t, abilities(remote), abilities(must(middleware.Remote(remote, nil, nil))))
	}
	client := openroutertest.Start(t).Client()
	require.Same(t, client.Catalog(), catalogs.Of(t.Context(), must(middleware.Chat(must(middleware.Chat(client))))))
	require.Nil(t, catalogs.Of(t.Context(), must(middleware.Chat(s))))
}

func TestNoCallBypassesALayer(t *testing.T) {
	shout := middleware.Plain(func(ctx context.Context, req model.Request, next chatFunc) (model.Response, error) {
		resp, err := next(ctx, req)
		resp.Message = model.Assistant(strings.ToUpper(resp.Message.Text()))
		return resp, err
	})
	dotted := middleware.Stream(func(ctx context.Context, req model.Request, next deltaFunc) iter.Seq2[model.Delta, error] {
		return func(yield func(model.Delta, error) bool) {
			for d, err := range next(ctx, req) {
				if d.Text != "" {
					d.Text += "."
				}
				if !yield(d, err) {
					return
				}
			}
		}
	})
	for name, c := range map[string]struct {
		layers   []middleware.Layer
		plain    string
		streamed []string
	}{
		"plain":           {[]middleware.Layer{shout}, "AB", []string{"AB"}},
		"stream":          {[]middleware.Layer{dotted}, "a.b.", []string{"a.", "b."}},
		"stream in plain": {[]middleware.Layer{shout, dotted}, "A.B.", []string{"A.B."}},
		"plain in stream": {[]middleware.Layer{dotted, shout}, "AB.", []string{"AB."}},
		"both":            {[]middleware.Layer{middleware.Both(shout, dotted)}, "AB", []string{"a.", "b."}},
	} {
		t.Run(name, func(t *testing.T) {
			chat := must(middleware.Chat(scripted(say("a", "b")), c.layers...))
			requireAnswer(t, c.plain, cent)(chat.Complete(t.Context(), hello))
			shown, resp, err := texts(stream(t.Context(), chat))
			require.NoError(t, err)
			require.Equal(t, c.streamed, shown)
			require.Equal(t, cent, resp.Usage)
		})
	}
}

func TestAWholeAnswerLosesNothingInAStream(t *testing.T) {
	want := model.Response{Usage: cent, ID: "g", Message: model.Message{Role: model.RoleAssistant, Parts: []model.Part{
		model.Reasoning{Text: "hm", Details: "[1]"}, model.Text{Text: "hi"},
		model.Audio{MIME: "audio/wav", Data: []byte{2}, Transcript: "hi"},
		model.Image{Media: *picture}, model.ToolCall{ID: "1", Name: "f"},
	}}}
	backup := model.ChatFunc(func(context.Context, model.Request) (model.Response, error) { return want, nil })
	once := must(middleware.Chat(scripted(fail(errBoom)), middleware.FailoverChat(backup, middleware.FailoverConfig{})))
	got, err := model.Collect(stream(t.Context(), must(middleware.Chat(once, middleware.Stream(passStream), middleware.Ordered()))))
	require.NoError(t, err)
	require.Equal(t, want.Message, got.Message)
	require.Equal(t, want.Outcome, got.Outcome)
}

func TestConstructionRefusesWhatCannotWork(t *testing.T) {
	plain, backup := model.ChatFunc(scripted().Complete), middleware.FailoverConfig{Model: "m"}
	double := model.Func[int, int](func(_ context.Context, n int) (int, error) { return 2 * n, nil })
	for want, layer := range map[string]middleware.Layer{
		"layer 2 (Stream for model.Request to model.Delta): it is for streams, and the client cannot stream": middleware.Stream(passStream),

		"(Both): it is for streams":    middleware.Both(middleware.Plain(passPlain), middleware.Stream(passStream)),
		"(Ordered): it is for streams": middleware.Ordered(),
		"one of its layers is nil":     middleware.Both(nil, nil),
		"layer 2 is nil":               nil,
		"its function is nil":          middleware.Observe("", nil),
		"cannot be negative":           middleware.Retry(middleware.RetryConfig{MaxAttempts: -1}),
		"out of range":                 middleware.Breaker(middleware.BreakerConfig{Failures: -1}),
		"a burst of at least 1":        middleware.RateLimit(rate.NewLimiter(1, 0)),
		"must be at least 1":           middleware.BestOf(0, 1, longest),
		"its backup is nil":            middleware.FailoverChat((*script)(nil), backup),
		"int has no such field":        middleware.Failover(double, backup),
		"is not model.Capable":         middleware.Preflight(),
		"for the requests of a batch":  middleware.OneOutcomeEach(),

		"(OneVectorEach for model.EmbedRequest to model.Embeddings): it does not fit a call of model.Request to model.Response": middleware.OneVectorEach(),
	} {
		chat, err := middleware.Chat(plain, middleware.Retry(quickly), layer)
		require.ErrorContains(t, err, want)
		require.Nil(t, chat)
	}
	_, err := middleware.Chat(nil)
	require.ErrorContains(t, err, "nothing to wrap")
	_, err = middleware.Remote[int, int](nil, nil, nil)
	require.ErrorContains(t, err, "nothing to wrap")
	_, err = middleware.Seq(scripted().Stream, middleware.Ordered())
	require.ErrorContains(t, err, "only the streams of chats and operations")
	_, err = middleware.Metered(double, "double", func(context.Context, int) (model.Bound, error) { return model.Bound{}, nil })
	require.ErrorContains(t, err, "int has no usage")

	first := middleware.BestOf(2, 2, func(context.Context, int, []model.Job[int]) (int, error) { return 0, nil })
	_, err = middleware.Remote(new(jobs[int, int]), []middleware.Layer{first}, nil)
	require.ErrorContains(t, err, "bought once and belongs to the client that started it (around Start)")
}

func TestAroundCannotInventOrRepeatACall(t *testing.T) {
	type next = func(context.Context) error
	for want, around := range map[string]func(context.Context, next) error{
		"has no result": func(context.Context, next) error { return nil },
		"boom":          func(ctx context.Context, next next) error { _ = next(ctx); return nil },
		"only once":     func(ctx context.Context, next next) error { _ = next(ctx); return next(ctx) },
	} {
		client := scripted(fail(errBoom))
		_, err := must(middleware.Chat(client, middleware.Around(around))).Complete(t.Context(), hello)
		require.ErrorContains(t, err, want)
		require.LessOrEqual(t, client.calls.Load(), int64(1))
	}
}

func TestAnApplicationsOwnStream(t *testing.T) {
	calls := 0
	count := must(middleware.Seq(func(_ context.Context, to int) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for i := 0; calls > 0 && i < to; i++ {
				if !yield(i, nil) {
					return
				}
			}
			calls++
			yield(-1, errBoom)
		}
	}, middleware.Retry(quickly)))
	var got []string
	for n, err := range count(t.Context(), 2) {
		got = append(got, fmt.Sprint(n, err))
	}
	require.Equal(t, []string{"0 <nil>", "1 <nil>", "-1 boom"}, got)
	for _, err := range count(t.Context(), 2) {
		require.NoError(t, err)
		break
	}
	require.Equal(t, 2, calls)
}

func TestPreflight(t *testing.T) {
	client := scripted(say("hi"))
	chat := must(middleware.Chat(struct {
		*script
		reader
	}{script: client}, middleware.Preflight()))
	requireAnswer(t, "hi", cent)(chat.Complete(t.Context(), hello))

	look := model.Request{Messages: []model.Message{{Role: model.RoleUser, Parts: []model.Part{model.Image{Media: *picture}}}}}
	resp, err := model.Collect(chat.(model.Streamer).Stream(t.Context(), look))
	require.ErrorIs(t, err, model.ErrUnsupported)
	require.Zero(t, resp.Usage)
	require.EqualValues(t, 1, client.calls.Load())
}
