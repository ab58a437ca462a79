package openrouter_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/streamtest"
	"github.com/agentmesh/agentmesh/model"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestACompletionStreamsItsText(t *testing.T) {
	srv := operating(t)
	req := altered(toComplete, func(r *model.CompletionRequest) { r.Temperature, r.Stop = new(0.0), []string{"\n"} })
	pieces, res := piecesOf(t, model.Stream(t.Context(), srv.Client().Completer(), req))
	var text strings.Builder
	for _, piece := range pieces {
		text.WriteString(piece.Text)
	}
	require.Greater(t, len(pieces), 1)
	require.Equal(t, " a time there was a lighthouse.", res.Text)
	require.Equal(t, res.Text, text.String())
	require.Equal(t, model.FinishStop, res.FinishReason)
	require.JSONEq(t, `{"model":"example/small","prompt":"Once upon","temperature":0,"stop":["\n"],
		"stream":true,"stream_options":{"include_usage":true}}`, string(srv.Requests()[0].Body))
}

func TestACompletionThatHasShownTextIsNotRetried(t *testing.T) {
	srv := operating(t, ort.Fail(ort.Cut{}))
	res, err := streamtest.Result(model.Stream(t.Context(), srv.Client().Completer(), toComplete))
	require.ErrorIs(t, err, model.ErrTruncated)
	require.Equal(t, " a time", res.Text)
	require.Equal(t, unpriced, res.Usage)
}

func TestACapLowersTheOutputOfACompletion(t *testing.T) {
	srv := ort.Start(t)
	srv.Script(ort.Say(strings.Repeat("word ", 10_000)))
	limit := model.MustUSD("0.0002")
	res, err := srv.Client().Completer().Do(harness.WithBudget(t.Context(), harness.Budget{MaxCost: limit}), toComplete)
	require.ErrorAs(t, err, new(*harness.BudgetError))
	require.Equal(t, model.FinishLength, res.FinishReason)
	sent := srv.Requests()[0]
	require.Equal(t, 451, sent.MaxTokens)
	require.Contains(t, sent.Field("provider"), `"completion":"0.2"`)
}
