package openrouter_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentmesh/agentmesh/model"
)

func thinks(fragment string) string { return delta(`"reasoning_details":[` + fragment + `]`) }

func detailsOf(m model.Message) string {
	for _, r := range model.PartsOf[model.Reasoning](m) {
		return r.Details
	}
	return ""
}

func TestLateSignatureGoesBackOnceWithItsText(t *testing.T) {
	resp, err := collect(t, once(t, streamed(whole(
		delta(`"reasoning":"Let ","reasoning_details":[{"type":"reasoning.text","text":"Let ","signature":"","index":0,"novel":7}]`),
		delta(`"reasoning":"me","reasoning_details":[{"type":"reasoning.text","text":"me","index":0}]`),
		says("Yes"),
		thinks(`{"type":"reasoning.text","signature":"sig","format":"anthropic-claude-v1","index":0}`),
	))))
	require.NoError(t, err)
	require.Equal(t, "Let me", resp.Message.Reasoning())

	const want = `[
		{"role":"assistant","content":"Yes","reasoning_details":[
			{"type":"reasoning.text","text":"Let me","signature":"sig","format":"anthropic-claude-v1","index":0,"novel":7}]},
		{"role":"assistant","content":"Yes","reasoning_details":[]}]`
	history := []model.Message{resp.Message, resp.Message}
	require.JSONEq(t, want, sentMessages(t, history...))
	require.JSONEq(t, want, sentMessages(t, roundTrip(t, history)...))
}

func TestReasoningFragmentsThatStayApart(t *testing.T) {
	for name, fragments := range map[string][]string{
		"one index, two types": {`{"type":"reasoning.summary","summary":"a","index":0}`, `{"type":"reasoning.encrypted","data":"b","index":0}`},
		"encrypted":            {`{"type":"reasoning.encrypted","data":"a"}`, `{"type":"reasoning.encrypted","data":"b"}`},
		"unknown types":        {`{"type":"novel","text":"a"}`, `{"type":"novel","text":"b"}`},
		"odd shapes":           {`{"type":"reasoning.text","text":[1]}`, `null`, `"x"`},
		"other index":          {`{"type":"reasoning.text","text":"a","index":0}`, `{"type":"reasoning.text","text":"b","index":1}`},
		"other id":             {`{"type":"reasoning.text","text":"a","id":"1"}`, `{"type":"reasoning.text","text":"b","id":"2"}`},
		"after a signature":    {`{"type":"reasoning.text","text":"a","signature":"s"}`, `{"type":"reasoning.text","text":"b"}`},
	} {
		var chunks []string
		for _, fragment := range fragments {
			chunks = append(chunks, thinks(fragment))
		}
		resp, err := collect(t, once(t, streamed(whole(chunks...))))
		require.NoError(t, err, name)
		require.JSONEq(t, "["+strings.Join(fragments, ",")+"]", detailsOf(resp.Message), name)
	}
}

func TestWhichReasoningGoesBack(t *testing.T) {
	const (
		unsigned  = `{"type":"reasoning.text","text":"a","format":"unknown"}`
		encrypted = `{"type":"reasoning.encrypted","data":"x","format":"google-gemini-v1"}`
	)
	for details, want := range map[string]string{
		``:     ``,
		`null`: ``,
		`[]`:   `[]`,

		`[{"type":"reasoning.text","text":"a"}]`:                                               `[]`,
		`[{"type":"reasoning.text","text":"a","format":"anthropic-claude-v1"}]`:                `[]`,
		`[{"type":"reasoning.text","text":"a","format":"google-gemini-v1"},` + encrypted + `]`: `[` + encrypted + `]`,

		`[` + encrypted + `,` + encrypted + `]`: `[` + encrypted + `]`,
		`[` + unsigned + `,` + unsigned + `]`:   `[` + unsigned + `,` + unsigned + `]`,
	} {
		body := `{"choices":[{"message":{"content":"Yes","reasoning":"a"}}]}`
		if details != "" {
			body = strings.Replace(body, `"a"`, `"a","reasoning_details":`+details, 1)
		}
		resp, err := once(t, plain(body)).Complete(t.Context(), hi)
		require.NoError(t, err)
		message := strings.Trim(sentMessages(t, roundTrip(t, []model.Message{resp.Message})...), "[]")
		require.Equal(t, want, field(t, message, "reasoning_details"), details)
		require.Empty(t, field(t, message, "reasoning"))
	}
}

func TestReasoningSurvivesAnyFragmentation(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var entries []map[string]any
		var chunks []string
		emit := func(base map[string]any, key, value string) {
			fragment := maps.Clone(base)
			fragment[key] = value
			encoded, _ := json.Marshal(fragment)
			chunks = append(chunks, thinks(string(encoded)))
			if rapid.Bool().Draw(r, "answer in between") {
				chunks = append(chunks, says("."))
			}
		}
		for i := range rapid.IntRange(1, 5).Draw(r, "entries") {
			kind := rapid.SampledFrom([]string{"text", "summary", "encrypted"}).Draw(r, "kind")
			entry := map[string]any{"type": "reasoning." + kind, "format": "unknown", "novel": []int{i}}
			if rapid.Bool().Draw(r, "told apart by id") {
				entry["id"] = fmt.Sprint("r", i)
			}
			entry["index"] = i
			entries = append(entries, entry)
			if kind == "encrypted" {
				emit(entry, "data", "blob")
				entry["data"] = "blob"
				continue
			}
			pieces := rapid.SliceOfN(rapid.String(), 1, 5).Draw(r, "pieces")
			for _, piece := range pieces {
				emit(entry, kind, piece)
			}
			if kind == "text" && rapid.Bool().Draw(r, "signed") {
				emit(entry, "signature", "sig")
				entry["signature"] = "sig"
			}
			entry[kind] = strings.Join(pieces, "")
		}

		resp, err := collect(t, once(t, streamed(whole(chunks...)).inPieces(rapid.IntRange(1, 200).Draw(r, "read"))))
		require.NoError(r, err)
		want, _ := json.Marshal(entries)
		require.JSONEq(r, string(want), detailsOf(resp.Message))
		require.Empty(r, resp.Message.Reasoning(), "only the reasoning field is for display")
	})
}
