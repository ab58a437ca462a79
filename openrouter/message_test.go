package openrouter_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func media(mime string) model.Media { return model.Media{MIME: mime, Data: []byte("abc")} }

func everyPart() []model.Message {
	link := model.Media{URL: "https://example.com/x"}
	return []model.Message{
		{Role: model.RoleSystem, Parts: []model.Part{model.Text{Text: "Rules", Cache: model.Cache1h}}},
		{Role: model.RoleDeveloper, Parts: []model.Part{model.Text{Text: "More rules"}}},
		model.User("Look",
			model.Image{Media: media("image/png"), Detail: "low"}, model.Image{Media: link},
			model.File{Media: media("application/PDF; x=y"), Name: "a.pdf"}, model.File{Media: link}, model.File{ID: "file-1"},
			model.Audio{Media: media("audio/mpeg")}, model.Audio{Media: media("audio/x-wav")},
			model.Video{Media: media("video/mp4")}, model.Video{Media: link}),
		model.Assistant("",
			model.Reasoning{Text: "Hm", Details: `[{"type":"reasoning.text","text":"Hm","signature":"s"}]`},
			model.ToolCall{ID: "1", Name: "find", Arguments: `{"b": 1, "a": 2}`}, model.ToolCall{ID: "2", Name: "now"}),
		model.ToolMessage(model.ToolResult{CallID: "1", Text: "Found", Media: []model.Part{model.Image{Media: link}}}),
		model.ToolMessage(model.ToolResult{CallID: "2"}),
		model.Assistant("", model.Reasoning{Text: "A turn with nothing to send"}),
		model.Assistant("Done", model.Citation{URL: link.URL}, model.Image{Media: link},
			model.ParsedFile{Hash: "h", Name: "a.pdf", Content: `[{"type":"text","text":"Page"}]`}),
	}
}

func TestMessagesOnTheWire(t *testing.T) {
	const want = `[
		{"role":"system","content":[{"type":"text","text":"Rules","cache_control":{"type":"ephemeral","ttl":"1h"}}]},
		{"role":"developer","content":"More rules"},
		{"role":"user","content":[
			{"type":"text","text":"Look"},
			{"type":"image_url","image_url":{"url":"data:image/png;base64,YWJj","detail":"low"}},
			{"type":"image_url","image_url":{"url":"https://example.com/x"}},
			{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,YWJj"}},
			{"type":"file","file":{"filename":"file","file_data":"https://example.com/x"}},
			{"type":"file","file":{"file_id":"file-1"}},
			{"type":"input_audio","input_audio":{"data":"YWJj","format":"mp3"}},
			{"type":"input_audio","input_audio":{"data":"YWJj","format":"wav"}},
			{"type":"video_url","video_url":{"url":"data:video/mp4;base64,YWJj"}},
			{"type":"video_url","video_url":{"url":"https://example.com/x"}}]},
		{"role":"assistant","content":null,
		 "reasoning_details":[{"type":"reasoning.text","text":"Hm","signature":"s"}],
		 "tool_calls":[
			{"id":"1","type":"function","function":{"name":"find","arguments":"{\"b\": 1, \"a\": 2}"}},
			{"id":"2","type":"function","function":{"name":"now","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"1","content":[
			{"type":"text","text":"Found"},{"type":"image_url","image_url":{"url":"https://example.com/x"}}]},
		{"role":"tool","tool_call_id":"2","content":""},
		{"role":"assistant","content":"Done",
		 "images":[{"type":"image_url","image_url":{"url":"https://example.com/x"}}],
		 "annotations":[{"type":"file","file":{"hash":"h","name":"a.pdf","content":[{"type":"text","text":"Page"}]}}]}]`
	history := everyPart()
	require.JSONEq(t, want, sentMessages(t, history...))
	require.Equal(t, everyPart(), history, "the client changed the request")
	require.JSONEq(t, want, sentMessages(t, roundTrip(t, history)...))
}

func sentMessages(tb testing.TB, messages ...model.Message) string {
	tb.Helper()
	return field(tb, sent(tb, model.Request{Messages: messages}), "messages")
}

func roundTrip(tb testing.TB, messages []model.Message) (back []model.Message) {
	tb.Helper()
	stored, err := json.Marshal(messages)
	require.NoError(tb, err)
	require.NoError(tb, json.Unmarshal(stored, &back))
	return back
}

func TestFaultyMessagesAreRefusedUnsent(t *testing.T) {
	for want, message := range map[string]model.Message{
		`message 1: the role "boss"`:          {Role: "boss"},
		"takes only text":                     {Role: model.RoleSystem, Parts: []model.Part{model.Image{Media: media("image/png")}}},
		"only model.ToolResult":               {Role: model.RoleTool, Parts: []model.Part{model.Text{Text: "x"}}},
		"does not belong":                     model.User("x", model.ToolCall{}),
		"<nil>":                               model.User("x", nil),
		"exactly one of Data, URL and Opener": model.User("x", model.Video{}),
		"needs its MIME type":                 model.User("x", model.File{Media: media("")}),
		"only as Data or from an Opener":      model.User("x", model.Audio{URL: "https://example.com/x"}),
		"model.Image":                         model.Assistant("x", model.Image{}),
		"model.File":                          model.ToolMessage(model.ToolResult{Media: []model.Part{model.File{}}}),
		"both an ID and content":              model.User("x", model.File{ID: "file-1", Media: media("text/plain")}),
		"Cache marker":                        model.User("x", model.Text{Cache: model.Cache5m}),
		"only one model.Audio":                model.Assistant("", model.Audio{Media: media("audio/wav")}, model.Audio{Media: media("audio/wav")}),
		"Reasoning.Details":                   model.Assistant("x", model.Reasoning{Details: "{"}),
		"as JSON":                             model.Assistant("x", model.ParsedFile{Content: "{"}),
	} {
		t.Run(want, func(t *testing.T) {
			requireRefused(t, model.Request{Messages: []model.Message{model.User("Hi"), message}}, want)
		})
	}
}
