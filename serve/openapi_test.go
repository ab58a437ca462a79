package serve_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

type branching struct {
	Leaves []*branching `json:"leaves"`
}

func TestTheAnswersFitTheOpenAPIDocument(t *testing.T) {
	w := newWorld(t)
	g := mesh.NewGraph[branching]()
	g.AddEdge(mesh.Start, mesh.End)
	tree, err := g.Compile("a tree", mesh.WithStore(w.store))
	require.NoError(t, err)
	s := w.serve(serving(w.desk()), func(c *serve.Config) {
		c.Endpoints[0].OutputSchema = []byte(`{"$id": "urn:desk", "$ref": "#/$defs/any", "$defs": {"any": {"type": "object"}}}`)
		c.Endpoints = append(c.Endpoints, serve.Pipeline(tree))
	})

	text := s.ask[json.RawMessage]("ann", "GET /openapi.json", "")
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("mem:///api", doc))
	fits := func(name string, value json.RawMessage) error {
		schema, err := compiler.Compile("mem:///api#/components/schemas/" + name)
		require.NoError(t, err)
		parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
		require.NoError(t, err)
		return schema.Validate(parsed)
	}
	for _, ref := range regexp.MustCompile(`"\$ref":"([^"]*)"`).FindAllStringSubmatch(string(text), -1) {
		_, err := compiler.Compile("mem:///api" + ref[1])
		require.NoError(t, err)
	}
	require.Contains(t, string(text), `"/pipelines/a%20tree/runs"`)
	require.NoError(t, fits("ATreeInput", []byte(`{"leaves": [{"leaves": []}]}`)))
	require.Error(t, fits("ATreeInput", []byte(`{"leaves": [1]}`)))
	s.ask[serve.Run]("ann", "POST /pipelines/a%20tree/runs", `{"input": {"leaves": [{"leaves": []}]}}`)

	id := s.start("ann", "refund")
	for _, e := range s.until(run.Paused, "ann", id) {
		event, err := json.Marshal(e)
		require.NoError(t, err)
		require.NoError(t, fits("Event", event))
		if e.Kind == run.ModelCalled {
			require.NoError(t, fits("Exchange", s.ask[json.RawMessage]("ann", fmt.Sprintf("GET /runs/%s/events/%d/messages", id, e.ID), "")))
		}
	}
	for path, name := range map[string]string{
		"me": "Caller", "pipelines": "DescriptionPage", "runs": "RunPage", "pauses": "PausePage", "runs/ID": "Report", "runs/ID/steps": "StepPage", "runs/ID/steps/1": "Step",
	} {
		require.NoError(t, fits(name, s.ask[json.RawMessage]("ann", "GET /"+strings.Replace(path, "ID", id, 1), "")), path)
	}
}
