package openrouter_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

// chatSchema compiles the spec's chat request, closed to unknown top-level keys.
func chatSchema(t *testing.T) *jsonschema.Schema {
	data, err := os.ReadFile(testenv.OpenRouter(t, "openapi.yaml"))
	require.NoError(t, err)
	// The paths are half of a large file, and no schema refers to them.
	text, _, _ := strings.Cut(string(data), "\npaths:")
	var spec struct {
		Components struct{ Schemas map[string]map[string]any }
	}
	require.NoError(t, yaml.Unmarshal([]byte(text), &spec))
	spec.Components.Schemas["ChatRequest"]["additionalProperties"] = false

	asJSON, err := json.Marshal(map[string]any{"components": map[string]any{"schemas": spec.Components.Schemas}})
	require.NoError(t, err)
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(string(asJSON)))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	require.NoError(t, compiler.AddResource("urn:spec", doc))
	schema, err := compiler.Compile("urn:spec#/components/schemas/ChatRequest")
	require.NoError(t, err)
	return schema
}

func TestRequestsValidateAgainstTheSpec(t *testing.T) {
	schema := chatSchema(t)
	validate := func(body string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
		return errors.Join(err, schema.Validate(value))
	}

	full := fullRequest()
	full.Messages = everyPart()
	variants := map[string]func(*model.Request){
		"everything":           func(*model.Request) {},
		"least":                func(r *model.Request) { *r = hi },
		"any JSON":             func(r *model.Request) { r.Format = &model.Format{} },
		"streamed on the wire": func(r *model.Request) { r.Plugins = nil },
		"sound": func(r *model.Request) {
			r.Plugins, r.Image, r.Outputs = nil, nil, []model.Modality{"text", "audio"}
			r.Messages = append(everyPart(), model.Assistant("", model.Audio{Media: media("audio/wav")}))
		},
		"server tool choice": func(r *model.Request) {
			r.ToolChoice = model.ToolChoice{Name: "openrouter:web_search"}
		},
		// The spec names only effort and summary, but does not forbid the rest.
		"reasoning budget": func(r *model.Request) {
			r.Reasoning = model.ReasoningOptions{MaxTokens: 2000, Enabled: new(true), Exclude: true}
		},
	}
	for _, mode := range []model.ToolMode{model.ToolsAuto, model.ToolsNone, model.ToolsRequired} {
		variants[string(mode)] = func(r *model.Request) { r.ToolChoice = model.ToolChoice{Mode: mode} }
	}
	for i, preferences := range []routing.Preferences{
		routing.New().PreferLowCost(), routing.New().PreferLowLatency(), routing.New().PreferHighThroughput(),
		routing.New().PreferToolAccuracy(), routing.New().SortAcrossModels(false), routing.New().AllowDataCollection(),
	} {
		variants[fmt.Sprint("routing ", i)] = func(r *model.Request) { r.Routing = preferences }
	}
	for name, change := range maps.All(variants) {
		t.Run(name, func(t *testing.T) {
			req := full
			change(&req)
			require.NoError(t, validate(sent(t, req)))

			server := inTurn(streamed(whole(says("Hello"))))
			_, err := model.Collect(once(t, server).Stream(t.Context(), req))
			require.NoError(t, err)
			require.NoError(t, validate(server.bodies[0]))
		})
	}

	t.Run("the validator refuses", func(t *testing.T) {
		good := sent(t, full)
		for right, wrong := range map[string]string{
			`"session_id"`:       `"session"`,
			`"allow_fallbacks"`:  `"fallbacks"`,
			`"tool_call_id"`:     `"call_id"`,
			`"temperature":0`:    `"temperature":"0"`,
			`"type":"image_url"`: `"type":"picture"`,
			`"role":"developer"`: `"role":"boss"`,
			`"prompt":"1"`:       `"prompt":[]`,
		} {
			require.Contains(t, good, right)
			require.Error(t, validate(strings.Replace(good, right, wrong, 1)), wrong)
		}
	})
}

func TestFullRequestSetsEveryField(t *testing.T) {
	req := reflect.ValueOf(fullRequest())
	for _, f := range reflect.VisibleFields(req.Type()) {
		if f.Name == "Audio" { // it is in the documentation, and not in the spec
			continue
		}
		require.False(t, req.FieldByIndex(f.Index).IsZero(), "fullRequest must set %s, so that it is checked against the spec", f.Name)
	}
}
