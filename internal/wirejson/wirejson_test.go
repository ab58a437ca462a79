package wirejson

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type reply struct {
	ID      string `json:"id"`
	Choices []struct {
		Index *int `json:"index"`
		Delta struct {
			Content string            `json:"content"`
			Details []json.RawMessage `json:"reasoning_details"`
		} `json:"delta"`
	} `json:"choices"`
	Usage *struct {
		Cost json.Number `json:"cost"`
		BYOK bool        `json:"is_byok"`
	} `json:"usage"`
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	f.Add(`{"id":"g","choices":[{"index":0,"delta":{"content":"a\n\u00e9\ud83d\ude00<","reasoning_details":[{"a":1}]}}],"usage":{"cost":1.4e-7}}`)
	f.Add("\n  {\"choices\":null,\"other\":[1,{\"x\":\"\\\"\"}]}")
	f.Add(`{"id":"cut`)
	f.Add("{\"id\":\"\xff\"}")
	f.Add(``)
	f.Fuzz(func(t *testing.T, text string) {
		before := strings.Clone(text)
		var want, fromBytes, fromString reply
		wantErr := json.Unmarshal([]byte(text), &want)
		require.Equal(t, wantErr == nil, Unmarshal([]byte(text), &fromBytes) == nil)
		require.Equal(t, wantErr == nil, UnmarshalString(text, &fromString) == nil)
		if value, err := Value(text); err == nil {
			var wantValue any
			require.NoError(t, json.Unmarshal([]byte(text), &wantValue))
			require.Equal(t, wantValue, value)
		}
		require.Equal(t, before, text, "a decoder wrote to its input")
		if wantErr != nil {
			return
		}
		require.Equal(t, want, fromBytes)
		require.Equal(t, want, fromString)

		wantJSON, err := json.Marshal(want)
		require.NoError(t, err)
		gotJSON, err := Marshal(&want)
		require.NoError(t, err)
		var a, b reply
		require.NoError(t, json.Unmarshal(wantJSON, &a))
		var escaped strings.Builder
		require.NoError(t, json.NewEncoder(&escaped).Encode(json.RawMessage(gotJSON)))
		require.NoError(t, json.Unmarshal([]byte(escaped.String()), &b))
		require.Equal(t, a, b)
	})
}

func TestValueRefusesRepeatedKeysAndDeepNesting(t *testing.T) {
	_, err := Value(`{"n":999,"n":null}`)
	require.ErrorContains(t, err, "duplicate")
	_, err = Value(strings.Repeat("[", 1_000_000))
	require.ErrorContains(t, err, "depth")
}
