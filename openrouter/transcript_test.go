package openrouter

import (
	"bytes"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentmesh/agentmesh/model"
)

func TestAKeptTranscriptNeverSendsStaleBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		picture := []byte{0}
		image := model.Image{MIME: "image/png", Data: picture}
		parts := rapid.SampledFrom([]model.Part{
			model.Text{Text: "a"}, model.Text{Text: "a", Cache: model.Cache5m}, model.Text{Text: "b"}, image, nil,
			model.File{Media: image.Media}, model.File{Media: image.Media, Name: "n"}, model.Text{Text: strings.Repeat("long", pieceBytes/8)},
			model.Audio{Media: image.Media}, model.ToolCall{ID: "1", Name: "f"},
			model.Reasoning{Details: `[{"type":"reasoning.encrypted","data":"d"}]`},
			model.ToolResult{CallID: "1", Text: "r"}, model.ToolResult{CallID: "1", Text: "r", Media: []model.Part{image}},
		})
		roles := rapid.SampledFrom([]model.Role{model.RoleUser, model.RoleAssistant, model.RoleAssistant, model.RoleTool})
		var kept transcript
		messages := []model.Message{model.User("first")}
		pick := func(t *rapid.T) *model.Message { return &messages[rapid.IntRange(0, len(messages)-1).Draw(t, "at")] }
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				messages = append(messages, model.Message{Role: roles.Draw(t, "role"), Parts: rapid.SliceOfN(parts, 1, 2).Draw(t, "parts")})
			},
			"drop":        func(*rapid.T) { messages = messages[:max(len(messages)-1, 1)] },
			"edit a part": func(t *rapid.T) { pick(t).Parts[0] = parts.Draw(t, "part") },
			"edit a role": func(t *rapid.T) { pick(t).Role = roles.Draw(t, "role") },
			"edit bytes":  func(*rapid.T) { picture[0]++ },
			"": func(t *rapid.T) {
				want, wantErr := new(transcript).encode(t.Context(), nil, messages)
				got, gotErr := kept.encode(t.Context(), nil, messages)
				require.Equal(t, wantErr, gotErr)
				require.Equal(t, string(bytes.Join(want, nil)), string(bytes.Join(got, nil)))
			},
		})
	})
}

func FuzzEventsAreTheSameHoweverTheyArrive(f *testing.F) {
	f.Add("\uFEFFdata: a\r\ndata:b\r\n\r\n: note\rretry: 1\r\rdata: c\n\ndata: cut")
	f.Fuzz(func(t *testing.T, stream string) {
		var want, whole, trickled []string
		var data []string
		lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(stream, "\uFEFF")), "\n")
		for _, line := range lines[:len(lines)-1] {
			if value, ok := strings.CutPrefix(line, "data:"); ok {
				data = append(data, strings.TrimPrefix(value, " "))
			} else if line == "" && data != nil {
				want, data = append(want, strings.Join(data, "\n")), nil
			}
		}
		for data, err := range events(strings.NewReader(stream), 1<<30) {
			require.NoError(t, err)
			whole = append(whole, data)
		}
		for data, err := range events(iotest.OneByteReader(strings.NewReader(stream)), 1<<30) {
			require.NoError(t, err)
			trickled = append(trickled, data)
		}
		require.Equal(t, want, whole)
		require.Equal(t, want, trickled)
	})
}
