package openrouter_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
)

type exchange struct {
	Request  struct{ Path string }
	Response struct {
		Status  int
		Headers map[string]string
		Body    string
	}
	Expect json.RawMessage
}

// reading is what a recording says of a response, apart from its cost.
type reading struct {
	ID, Model, Provider, Text, Reasoning string

	ToolCalls          []model.ToolCall   `json:"tool_calls"`
	FinishReason       model.FinishReason `json:"finish_reason"`
	NativeFinishReason string             `json:"native_finish_reason"`
	DetailsCount       int                `json:"reasoning_details_count"`
	DetailsTypes       []string           `json:"reasoning_details_types"`
	DetailsSigned      int                `json:"reasoning_details_signed"`
	Annotations        int                `json:"annotations_count"`
	PromptTokens       int                `json:"prompt_tokens"`
	CompletionTokens   int                `json:"completion_tokens"`
	CachedTokens       int                `json:"cached_tokens"`
	CacheWriteTokens   int                `json:"cache_write_tokens"`
	ReasoningTokens    int                `json:"reasoning_tokens"`
}

type expectation struct {
	reading
	Cost     *decimal.Decimal
	Upstream *decimal.Decimal `json:"upstream_inference_cost"`
	BYOK     bool             `json:"is_byok"`
	Error    *struct {
		Code    int
		Message string
	}
}

func TestRecordingsReadAsExpected(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.OpenRouter(t, "recordings"), "*.json"))
	require.NoError(t, err)
	var chats, streams int
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		var recording struct{ Exchanges []exchange }
		require.NoError(t, json.Unmarshal(data, &recording))

		for i, x := range recording.Exchanges {
			if !strings.HasSuffix(x.Request.Path, "/chat/completions") {
				continue
			}
			chats++
			contentType := x.Response.Headers["content-type"]
			if strings.HasPrefix(contentType, eventStream) {
				streams++
			}
			t.Run(fmt.Sprint(filepath.Base(file), "/", i), func(t *testing.T) {
				var want expectation
				decoder := json.NewDecoder(strings.NewReader(string(x.Expect)))
				decoder.DisallowUnknownFields() // so that no field goes unchecked
				require.NoError(t, decoder.Decode(&want))

				reply := respond(x.Response.Status, x.Response.Body, "Content-Type", contentType)
				resp, err := once(t, reply).Complete(t.Context(), hi)
				want.check(t, resp, err)
				for _, size := range []int{3, 61, 1 << 20} {
					collected, err := collect(t, once(t, reply.inPieces(size)))
					want.check(t, collected, err)
					require.Equal(t, resp, collected)
				}
			})
		}
	}
	require.GreaterOrEqual(t, chats, 104)
	require.GreaterOrEqual(t, streams, 31)
	t.Logf("%d chat exchanges, %d of them streams", chats, streams)
}

func (want expectation) check(t *testing.T, resp model.Response, err error) {
	t.Helper()
	if want.Error == nil {
		require.NoError(t, err)
	} else {
		require.Equal(t, want.Error.Code, typed(t, err).Status)
		require.Equal(t, want.Error.Message, typed(t, err).Message)
		if want.ID == "" {
			require.Equal(t, unbilled, resp.Usage)
			return
		}
	}
	require.Equal(t, want.reading, readingOf(t, resp))

	if want.Cost == nil {
		require.False(t, resp.Usage.Cost.IsSet())
		require.Equal(t, 1, resp.Usage.UnpricedCalls)
		return
	}
	cost := *want.Cost
	if want.BYOK {
		cost = cost.Add(*want.Upstream)
	}
	require.Equal(t, cost.Round(12).String(), resp.Usage.Cost.String())
	require.Zero(t, resp.Usage.UnpricedCalls)
}

func readingOf(t *testing.T, resp model.Response) reading {
	m, u := resp.Message, resp.Usage
	got := reading{
		ID: resp.ID, Model: resp.Model, Provider: resp.Provider, Text: m.Text(), Reasoning: m.Reasoning(),
		ToolCalls: append([]model.ToolCall{}, m.ToolCalls()...), DetailsTypes: []string{},
		FinishReason: resp.FinishReason, NativeFinishReason: resp.NativeFinishReason,
		Annotations:  len(m.Citations()) + len(model.PartsOf[model.ParsedFile](m)),
		PromptTokens: u.PromptTokens, CompletionTokens: u.CompletionTokens,
		CachedTokens: u.CachedTokens, CacheWriteTokens: u.CacheWriteTokens, ReasoningTokens: u.ReasoningTokens,
	}
	var entries []struct{ Type, Signature string }
	if details := detailsOf(m); details != "" {
		require.NoError(t, json.Unmarshal([]byte(details), &entries))
	}
	for _, entry := range entries {
		got.DetailsCount++
		got.DetailsTypes = append(got.DetailsTypes, entry.Type)
		if entry.Signature != "" {
			got.DetailsSigned++
		}
	}
	return got
}
