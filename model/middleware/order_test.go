package middleware_test

import (
	"context"
	"iter"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
)

func TestOrderOfAGeneration(t *testing.T) {
	preview := func(item, revision int) imagePiece {
		return imagePiece{Item: item, Revision: revision, Preview: picture}
	}
	result, chunk := imagePiece{Result: painted}, imagePiece{Chunk: []byte{1}, MIME: "image/png"}
	read := func(p painter) (got []imagePiece, err error) {
		op := must(middleware.Operation(p, middleware.Ordered(), middleware.Observe("", func(context.Context, middleware.Observation) {})))
		for piece, failed := range model.Stream(t.Context(), op, model.ImageRequest{}) {
			got, err = append(got, piece), failed
		}
		return got, err
	}
	good := painter{preview(0, 0), preview(1, 0), chunk, {Whole: true}, preview(0, 1), {Text: "a", Item: 2}, result}
	require.Equal(t, []imagePiece(good), must(read(good)))

	for want, bad := range map[string]painter{
		"item 1, where the next to begin is 0": {preview(1, 0)},
		"item -1":                              {chunk, preview(-1, 0)},
		"revision 2 of item 0, where 1 is due": {preview(0, 0), preview(0, 2)},
		"revision 0 of item 0, where 1 is due": {preview(0, 0), preview(0, 0)},
		"is incomplete":                        {{Preview: &model.Media{MIME: "image/png"}}},
		"which was whole":                      {{Whole: true}, chunk},
		"an empty piece":                       {{}},
	} {
		got, err := read(append(bad, result))
		require.ErrorIs(t, err, model.ErrBadResponse)
		require.ErrorContains(t, err, want)
		require.Equal(t, []imagePiece(bad[:len(bad)-1]), got[:len(got)-1])
		require.Equal(t, 1, got[len(got)-1].Result.Usage.UnpricedCalls)
	}
	for _, late := range []imagePiece{result, chunk} {
		got, err := read(painter{result, late})
		require.ErrorContains(t, err, "goes on after its result")
		require.Equal(t, []imagePiece{result}, got)
	}
	_, err := read(painter{chunk})
	require.ErrorIs(t, err, model.ErrNoResult)
}

type deltaList []model.Delta

func (l deltaList) Complete(ctx context.Context, req model.Request) (model.Response, error) {
	return model.Collect(l.Stream(ctx, req))
}

func (l deltaList) Stream(context.Context, model.Request) iter.Seq2[model.Delta, error] {
	return func(yield func(model.Delta, error) bool) {
		for _, d := range l {
			if !yield(d, nil) {
				return
			}
		}
	}
}

func TestOrderOfAChat(t *testing.T) {
	text, end := model.Delta{Text: "a"}, model.Delta{End: &model.Receipt{Usage: cent}}
	call := model.Delta{Parts: []model.Part{model.ToolCall{ID: "1"}}}
	requireAnswer(t, "aa", cent)(model.Collect(stream(t.Context(), must(middleware.Chat(deltaList{text, text, call, end}, middleware.Ordered())))))
	for want, bad := range map[string]deltaList{
		"stops without an End":        {text},
		"goes on after its End":       {end, end},
		"says more after a tool call": {call, text, end},
		"two tool calls with one id":  {call, call, end},
		"a nil part":                  {{Parts: []model.Part{nil}}, end},
	} {
		failover := middleware.FailoverChat(bad, middleware.FailoverConfig{})
		for _, chat := range []model.Chat{
			must(middleware.Chat(bad, middleware.Ordered())),
			must(middleware.Chat(scripted(fail(errBusy)), middleware.Ordered(), failover)),
			must(middleware.Chat(scripted(), middleware.Ordered(), middleware.Stream(
				func(ctx context.Context, req model.Request, _ deltaFunc) iter.Seq2[model.Delta, error] {
					return bad.Stream(ctx, req)
				}))),
		} {
			_, err := model.Collect(stream(t.Context(), chat))
			require.ErrorIs(t, err, model.ErrBadResponse)
			require.ErrorContains(t, err, want)
		}
		must(model.Collect(stream(t.Context(), must(middleware.Chat(scripted(fail(errBusy)), failover, middleware.Ordered())))))
	}
}

func embedder(vectors ...[]float32) model.Embedder {
	return model.Func[model.EmbedRequest, model.Embeddings](func(context.Context, model.EmbedRequest) (model.Embeddings, error) {
		return model.Embeddings{Vectors: vectors, Usage: cent}, nil
	})
}

func TestOneVectorEach(t *testing.T) {
	embed := func(dimensions int, vectors ...[]float32) error {
		res, err := must(middleware.Operation(embedder(vectors...), middleware.OneVectorEach())).
			Do(t.Context(), model.EmbedRequest{Texts: []string{"a", "b"}, Dimensions: dimensions})
		require.Equal(t, cent, res.Usage)
		return err
	}
	one, two := []float32{1}, []float32{1, 2}
	require.NoError(t, embed(0, two, two))
	require.ErrorContains(t, embed(0, two), "1 vectors for 2 inputs")
	require.ErrorContains(t, embed(0, two, one), "vector 1 has 1 dimensions, and not 2")
	require.ErrorContains(t, embed(3, two, two), "vector 0 has 2 dimensions, and not 3")
	require.ErrorIs(t, embed(0, nil, nil), model.ErrBadResponse)
}

func TestOneOutcomeEach(t *testing.T) {
	type batch = model.Batch[model.Response]
	type items = []model.Item[model.Response]
	answered, failed := model.Item[model.Response]{Result: model.Response{Usage: cent}}, model.Item[model.Response]{Err: errBoom}
	start, poll := []middleware.Layer{middleware.OneOutcomeEach()}, []middleware.Layer{middleware.OutcomeCount(func(model.Ticket) int { return 2 })}
	for want, result := range map[string]*batch{
		"":                                {Items: items{answered, failed}},
		"1 outcomes for 2 requests":       {Items: items{answered}},
		"item 1 of the batch has neither": {Items: items{failed, {}}},
		"without a result":                nil,
	} {
		remote := &jobs[[]model.Request, batch]{polled: model.Job[batch]{Status: model.JobCompleted, Result: result}}
		wrapped := must(middleware.Remote(remote, start, poll))
		_, polled := wrapped.Poll(t.Context(), must(wrapped.Start(t.Context(), []model.Request{hello, hello})).Ticket)
		_, awaited := must(middleware.Operation(model.Await(remote, model.Polling{}), start...)).Do(t.Context(), []model.Request{hello, hello})
		if want == "" {
			require.NoError(t, polled)
			require.NoError(t, awaited)
		} else {
			require.ErrorContains(t, polled, want)
			require.ErrorContains(t, awaited, want)
		}
		_, err := middleware.Remote(remote, nil, start)
		require.ErrorContains(t, err, "OutcomeCount for its polls")
	}
}
