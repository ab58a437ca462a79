package model_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func TestEveryOptionIsANeedOrKnownToBeNone(t *testing.T) {
	none := []string{"ParallelToolCalls", "Cache", "ServerTools", "Plugins", "User", "Extra"}
	for f := range reflect.TypeFor[model.Options]().Fields() {
		var req model.Request
		switch v := reflect.ValueOf(&req.Options).Elem().FieldByIndex(f.Index); f.Type.Kind() {
		case reflect.Pointer:
			v.Set(reflect.New(f.Type.Elem()))
		case reflect.Slice:
			v.Set(reflect.MakeSlice(f.Type, 1, 1))
		case reflect.Map:
			v.Set(reflect.MakeMap(f.Type))
			v.SetMapIndex(reflect.Zero(f.Type.Key()), reflect.Zero(f.Type.Elem()))
		case reflect.Int:
			v.SetInt(1)
		case reflect.String:
			v.SetString("x")
		default:
			v.Field(0).SetString("x")
		}
		require.Equal(t, slices.Contains(none, f.Name), reflect.DeepEqual(req.Needs(), model.Request{}.Needs()), f.Name)
		require.Equal(t, req.Options, model.Options{}.Merge(req.Options), f.Name)
		require.Equal(t, req.Options, req.Merge(model.Options{}), f.Name)
	}
}

func TestNeedsOfAChat(t *testing.T) {
	link, data := model.Media{URL: "https://example.com/x"}, model.Media{MIME: "a/b", Data: []byte("x")}
	require.Equal(t, model.Needs{Model: "a/b",
		Inputs:  map[model.Modality][]model.Source{"text": nil, "file": nil, "image": {"url", "data"}, "video": {"opener"}},
		Outputs: []model.Modality{"text", "audio"},
		Parameters: map[string][]string{
			"tools": nil, "tool_choice": nil, "structured_outputs": nil, "reasoning_effort": {"none"},
		}}, model.Request{
		Model: "a/b",
		Messages: []model.Message{
			model.User("Look", model.Image{Media: link}, model.File{ID: "1"}, model.Video{Opener: model.FileOpener("x")}),
			model.Assistant("", model.Audio{Media: data, Transcript: "Yes"}),
			model.ToolMessage(model.ToolResult{Media: []model.Part{model.Image{Media: data}, model.Image{Media: link}}}),
		},
		Tools: []model.ToolSpec{{Name: "t"}}, ToolChoice: model.ToolChoice{Name: "t"}, Format: &model.Format{Schema: json.RawMessage("{}")},
		Audio: &model.AudioOutput{}, Reasoning: model.ReasoningOptions{Enabled: new(false)},
	}.Needs())
}
