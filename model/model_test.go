package model_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

var everyPart = []model.Message{
	model.System("be <brief>"),
	model.User("look",
		model.Image{MIME: "image/png", Data: []byte{0, 255}, Detail: "low"},
		model.File{URL: "https://example.com/a.pdf", Name: "a.pdf"},
		model.Audio{MIME: "audio/wav", Data: []byte("RIFF")},
		model.Video{URL: "https://example.com/a.mp4"},
		model.Text{Text: " here", Cache: model.Cache1h}),
	{Role: model.RoleAssistant, Parts: []model.Part{
		model.Reasoning{Text: "hm", Details: `[{"type":"reasoning.text", "text":"<hm>","signature":"s"}]`},
		model.Reasoning{},
		model.ToolCall{ID: "1", Name: "f", Arguments: `{"b":1,  "a":2}`},
		model.Citation{URL: "https://example.com", Title: "t", Excerpt: "e", Start: 1, End: 2},
		model.ParsedFile{Hash: "h", Name: "a.pdf", Content: `[]`},
	}},
	model.ToolMessage(model.ToolResult{
		CallID: "1", Name: "f", Status: model.ToolFailed,
		Media: []model.Part{model.Image{URL: "https://example.com/b.png"}},
	}),
}

func TestMessagesSurviveJSON(t *testing.T) {
	data, err := json.Marshal(everyPart)
	require.NoError(t, err)
	var back []model.Message
	require.NoError(t, json.Unmarshal(data, &back))
	require.Equal(t, everyPart, back)
	require.Equal(t, "look here", back[1].Text())
	require.Empty(t, back[2].Text())
	require.Equal(t, "hm", back[2].Reasoning())
}

func TestJSONThatWouldLoseContentIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"role":"user","parts":[{"type":"hologram"}]}`:                                     `unknown type "hologram"`,
		`{"role":"user","content":"hello"}`:                                                 `not "content"`,
		`{"role":"tool","parts":[{"type":"tool_result","media":[{"type":"tool_result"}]}]}`: "another tool result",
	} {
		require.ErrorContains(t, json.Unmarshal([]byte(text), new(model.Message)), want)
	}
}

func FuzzMessageJSON(f *testing.F) {
	for _, m := range everyPart {
		data, err := json.Marshal(m)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second model.Message
		if json.Unmarshal(data, &first) != nil {
			return
		}
		once, err := json.Marshal(first)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(once, &second))
		twice, err := json.Marshal(second)
		require.NoError(t, err)
		require.Equal(t, string(once), string(twice))
	})
}

func TestCollectKeepsWhatArrivedBeforeAnError(t *testing.T) {
	cut := errors.New("cut")
	usage := model.Usage{ModelCalls: 1, Cost: model.MustUSD("0.01")}
	resp, err := model.Collect(func(yield func(model.Delta, error) bool) {
		_ = yield(model.Delta{Reasoning: "a"}, nil) && yield(model.Delta{Reasoning: "b", Text: "c"}, nil) &&
			yield(model.Delta{Text: "d"}, nil) &&
			yield(model.Delta{Text: "e", Parts: []model.Part{model.Reasoning{Details: "[]"}}, End: &model.Receipt{Usage: usage}}, cut)
	})
	require.ErrorIs(t, err, cut)
	require.Equal(t, []model.Part{model.Reasoning{Text: "ab", Details: "[]"}, model.Text{Text: "cde"}}, resp.Message.Parts)
	require.Equal(t, usage, resp.Usage)
}

// setAll gives every field of a struct a value other than zero.
func setAll(v reflect.Value, n int) {
	for _, field := range v.Fields() {
		switch field.Kind() {
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), n, n))
		case reflect.Map:
			field.Set(reflect.MakeMap(field.Type()))
			field.SetMapIndex(reflect.Zero(field.Type().Key()), reflect.Zero(field.Type().Elem()))
		case reflect.String:
			field.SetString(fmt.Sprint(n))
		case reflect.Int:
			field.SetInt(int64(n))
		case reflect.Struct:
			if field.Type() == reflect.TypeFor[model.USD]() {
				field.Set(reflect.ValueOf(model.MustUSD(fmt.Sprint(n))))
			} else {
				setAll(field, n)
			}
		default:
			field.SetBool(true)
		}
	}
}

func TestOptionsMergeCoversEveryField(t *testing.T) {
	var upper, lower model.Options
	setAll(reflect.ValueOf(&upper).Elem(), 1)
	setAll(reflect.ValueOf(&lower).Elem(), 2)
	require.Equal(t, upper, upper.Merge(model.Options{}))
	require.Equal(t, lower, model.Options{}.Merge(lower))
	require.Equal(t, lower, upper.Merge(lower))
}

func TestUsageAddCoversEveryField(t *testing.T) {
	var one, two model.Usage
	setAll(reflect.ValueOf(&one).Elem(), 1)
	setAll(reflect.ValueOf(&two).Elem(), 2)
	require.Equal(t, two, one.Add(one))
}

func TestACostThatOverflowsIsCountedAsUnknown(t *testing.T) {
	huge := model.Usage{ModelCalls: 1, Cost: model.MustUSD("9000000")}
	require.Equal(t, "at least $9000000 for 2 calls and 0 tokens (1 of unknown cost)", huge.Add(huge).String())
}

func ExampleError() {
	var err error = &model.Error{
		Kind: model.ErrRateLimited, Service: "openrouter", Status: 429,
		Message: "Provider returned error", Provider: "Google", ProviderMessage: "Quota exceeded",
	}
	fmt.Println(errors.Is(err, model.ErrRateLimited), err)
	// Output: true openrouter: rate limited (429): Provider returned error; Google says: Quota exceeded
}
