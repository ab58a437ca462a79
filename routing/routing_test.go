package routing_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

func text(t require.TestingT, p routing.Preferences) string {
	data, err := json.Marshal(p)
	require.NoError(t, err)
	return string(data)
}

func ExamplePreferences_Merge() {
	client := routing.New().DenyDataCollection().PreferLowCost()
	task := routing.New().AllowDataCollection().PreferLowLatency()

	data, _ := json.Marshal(client.Merge(task))
	fmt.Println(string(data))
	// Output: {"data_collection":"deny","sort":"latency"}
}

func TestEveryField(t *testing.T) {
	p := routing.New().WithOrder("anthropic", "openai").Only("anthropic", "openai").Ignore("xai").
		AllowFallbacks(false).RequireParameters(true).DenyDataCollection().RequireZeroDataRetention().
		RequireDistillable().WithQuantizations("fp8").PreferHighThroughput().SortAcrossModels(true).
		WithMaxPrice(routing.Price{Prompt: model.MustUSD("1.50"), Request: model.MustUSD("0")}).
		PreferThroughputAbove(routing.Percentiles{P50: 40}).PreferLatencyBelow(routing.Percentiles{P90: 2.5})
	want := `{"order":["anthropic","openai"],"only":["anthropic","openai"],"ignore":["xai"],"allow_fallbacks":false,
		"require_parameters":true,"data_collection":"deny","zdr":true,"enforce_distillable_text":true,
		"quantizations":["fp8"],"sort":{"by":"throughput","partition":"none"},"max_price":{"prompt":"1.5","request":"0"},
		"preferred_min_throughput":{"p50":40},"preferred_max_latency":{"p90":2.5}}`
	require.JSONEq(t, want, text(t, p))
	require.JSONEq(t, `{"only":["anthropic","openai"],"ignore":["xai"],"data_collection":"deny","zdr":true}`, text(t, p.Privacy()))

	var back routing.Preferences
	require.NoError(t, json.Unmarshal([]byte(want), &back))
	require.Equal(t, p, back)
	require.ErrorContains(t, json.Unmarshal([]byte(`{"zrd":true}`), &back), `"zrd"`)
	require.ErrorContains(t, json.Unmarshal([]byte(`{"zdr":true,"zdr":false}`), &back), `duplicate object member name "zdr"`)
	require.ErrorContains(t, json.Unmarshal([]byte(`{"zdr":true,"ZDR":false}`), &back), `"ZDR"`)
	require.ErrorContains(t, json.Unmarshal([]byte(`{"data_collection":"no"}`), &back), `"no"`)
}

func TestImmutable(t *testing.T) {
	slugs := []string{"a", "b"}
	base := routing.New().Ignore(slugs...).Ignore("c")
	left, right := base.Ignore("l"), base.Ignore("r")
	slugs[0] = "changed"
	require.JSONEq(t, `{"ignore":["a","b","c"]}`, text(t, base))
	require.JSONEq(t, `{"ignore":["a","b","c","l"]}`, text(t, left))
	require.JSONEq(t, `{"ignore":["a","b","c","r"]}`, text(t, right))
}

func TestOnlyNarrows(t *testing.T) {
	upper := routing.New().Only("deepinfra", "openai", "azure/eu")
	lower := routing.New().Only("deepinfra/turbo", "openai/priority", "azure", "xai")
	require.JSONEq(t, `{"only":["deepinfra/turbo","azure/eu"]}`, text(t, upper.Merge(lower)))
	require.ErrorContains(t, upper.Only("xai").Validate(), "no provider is left")
	require.ErrorContains(t, upper.Only("xai").Only("openai").Validate(), "no provider is left")
	require.ErrorContains(t, routing.New().Only().Validate(), "no provider is left")
}

func TestNoLowerLevelLoosensARestriction(t *testing.T) {
	upper := routing.New().DenyDataCollection().RequireZeroDataRetention().Ignore("x").Only("a", "b").
		WithMaxPrice(routing.Price{Prompt: model.MustUSD("2")})
	step := rapid.SampledFrom([]routing.Preferences{
		routing.New(), routing.New().AllowDataCollection(), routing.New().Only("a", "c"), routing.New().Ignore("y"),
		routing.New().Ignore(), routing.New().WithOrder("x"), routing.New().AllowFallbacks(true),
		routing.New().WithMaxPrice(routing.Price{Prompt: model.MustUSD("9")}),
		routing.New().WithMaxPrice(routing.Price{Completion: model.MustUSD("1")}),
	})
	rapid.Check(t, func(t *rapid.T) {
		merged := upper
		for _, lower := range rapid.SliceOf(step).Draw(t, "levels") {
			merged = merged.Merge(lower)
		}
		var got struct {
			Only, Ignore   []string
			ZDR            bool
			DataCollection string `json:"data_collection"`
		}
		require.NoError(t, json.Unmarshal([]byte(text(t, merged)), &got))
		require.Equal(t, "deny", got.DataCollection)
		require.True(t, got.ZDR)
		require.Contains(t, got.Ignore, "x")
		require.NotEmpty(t, got.Only)
		require.Subset(t, []string{"a", "b"}, got.Only)
		require.Equal(t, "2", merged.MaxPrice().Prompt.String())
	})
}
