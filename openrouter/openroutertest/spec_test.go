package openroutertest_test

import (
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestResponsesMatchTheSpecification(t *testing.T) {
	var spec map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(read(t, testenv.OpenRouter(t, "openapi.yaml"))), &spec))
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:spec", spec))
	check := func(pointer, body string) {
		t.Helper()
		schema, err := compiler.Compile("urn:spec#" + pointer)
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
		require.NoError(t, err)
		require.NoError(t, schema.Validate(value), body)
	}
	const schemas, answer = "/components/schemas/", "/get/responses/200/content/application~1json/schema"

	for _, opt := range []openroutertest.Option{
		openroutertest.WithKeyLimit(model.MustUSD("1")), openroutertest.WithAlternatingUpstreams(),
	} {
		srv := openroutertest.Start(t, opt)
		reply := fullReply()
		reply.Images, reply.Audio, reply.Transcript = []model.Media{{MIME: "image/png", Data: []byte("png")}}, []byte("pcm"), "Hello"
		srv.Handle(always(reply))
		check(schemas+"ChatResult", post(t, srv, hi).body)
		chunks := events(post(t, srv, hi+`,"stream":true`).body)
		for _, chunk := range chunks[:len(chunks)-1] {
			check(schemas+"ChatStreamChunk", chunk)
		}
		check(schemas+"BadRequestResponse", post(t, srv, messages()).body)
		check("/paths/~1models"+answer, get(t, srv, "/models").body)
		check("/paths/~1models~1{author}~1{slug}~1endpoints"+answer, get(t, srv, "/models/"+sonnet+"/endpoints").body)
		check("/paths/~1generation"+answer, get(t, srv, "/generation?id=gen-1").body)
		check("/paths/~1key"+answer, get(t, srv, "/key").body)
	}
}
