package openrouter_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestVectorsComeInTheOrderOfTheirInputs(t *testing.T) {
	for _, data := range []string{
		`{"index":1,"embedding":[0.5,-1]},{"index":0,"embedding":[1,2]}`,
		`{"embedding":"AACAPwAAAEA="},{"embedding":"AAAAPwAAgL8="}`,
		`{"embedding":"\u0041ACAPwAAAEA="},{"embedding":[5e-1,-1]}`,
	} {
		res, err := once(t, plain(`{"data":[`+data+`]}`)).Embedder().Do(t.Context(), toEmbed)
		require.NoError(t, err)
		require.Equal(t, [][]float32{{1, 2}, {0.5, -1}}, res.Vectors)
		require.Equal(t, unpriced, res.Usage)
	}
}

func TestWrongVectorsAreBilledAndNotBoughtAgain(t *testing.T) {
	const good = `{"index":0,"embedding":[1,2]}`
	for second, want := range map[string]string{
		``:                                        "1 vectors for 2 inputs",
		`,` + good:                                "index 0 of a vector is repeated",
		`,{"index":2,"embedding":[1,2]}`:          "none of the 2 inputs",
		`,{"index":-1,"embedding":[1,2]}`:         "none of the 2 inputs",
		`,{"embedding":[1,2]}`:                    "only some",
		`,{"index":1,"embedding":[1]}`:            "1 dimensions, not 2",
		`,{"index":1}`:                            "is empty",
		`,{"index":1,"embedding":[1,null]}`:       "other than numbers",
		`,{"index":1,"embedding":[1,1e99]}`:       "other than numbers",
		`,{"index":1,"embedding":"AADAfwAAAEA="}`: "other than numbers",
		`,{"index":1,"embedding":"AACAPwA="}`:     "other than numbers",
	} {
		server := inTurn(plain(`{"data":[` + good + second + `],` + pricedUsage + `}`))
		res, err := once(t, server).Embedder().Do(t.Context(), toEmbed)
		require.ErrorIs(t, err, model.ErrBadResponse, second)
		require.ErrorContains(t, err, want)
		require.False(t, typed(t, err).Retryable)
		require.Equal(t, priced, res.Usage)
		require.Nil(t, res.Vectors)
	}

	srv := operating(t)
	srv.ScriptOperations(ort.Result{Vectors: [][]float32{{1}, {2}}})
	_, err := srv.Client().Embedder().Do(t.Context(), altered(toEmbed, func(r *model.EmbedRequest) { r.Dimensions = 8 }))
	require.ErrorContains(t, err, "1 dimensions, not 8")
}

func TestEachAttemptOpensTheMediaToEmbed(t *testing.T) {
	opened := 0
	clip := model.Media{MIME: "video/mp4", Opener: model.NewOpener(func(context.Context) (io.ReadCloser, error) {
		opened++
		return io.NopCloser(strings.NewReader("frames")), nil
	})}
	srv := operating(t, ort.Fail(ort.HTTPError{Status: 503}))
	res, err := srv.Client().Embedder().Do(t.Context(), model.EmbedRequest{Model: anyEmbedder, Dimensions: 16, Inputs: []model.Parts{
		{model.Text{Text: "a logo"}, model.Image{Media: tinyPNG}}, {model.Video{Media: clip}},
	}})
	require.NoError(t, err)
	require.Len(t, res.Vectors, 2)
	require.Len(t, res.Vectors[1], 16)
	require.Equal(t, 2, opened)
	got := srv.Operations()[1]
	require.Equal(t, []string{"a logo", ""}, got.Inputs)
	require.Equal(t, []model.Media{tinyPNG, {MIME: "video/mp4", Data: []byte("frames")}}, got.Media)
}

func TestRanksAreCheckedAndSorted(t *testing.T) {
	rank := func(results string, top int) (model.Ranking, error) {
		req := altered(toRank, func(r *model.RerankRequest) { r.Top = top })
		return once(t, plain(`{"results":[{"index":0,"relevance_score":0}`+results+`],`+pricedUsage+`}`)).Reranker().Do(t.Context(), req)
	}
	for top, want := range map[int][]model.Rank{0: {{Index: 1, Score: 0.5}, {}}, 1: {{Index: 1, Score: 0.5}}, 9: {{Index: 1, Score: 0.5}, {}}} {
		res, err := rank(`,{"index":1,"relevance_score":0.5}`, top)
		require.NoError(t, err)
		require.Equal(t, want, res.Ranks)
	}
	for results, want := range map[string]string{
		``:                                  "ranks 1 documents, not 2",
		`,{"index":0,"relevance_score":1}`:  "repeated",
		`,{"index":2,"relevance_score":1}`:  "none of the 2 documents",
		`,{"index":-1,"relevance_score":1}`: "none of the 2 documents",
		`,{"index":1}`:                      "lacks its index or its score",
	} {
		res, err := rank(results, 0)
		require.ErrorIs(t, err, model.ErrBadResponse)
		require.ErrorContains(t, err, want)
		require.Equal(t, priced, res.Usage)
	}
}
