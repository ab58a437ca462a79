package standin

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/schema"
)

func TestSamplesFitTheirSchemas(t *testing.T) {
	for _, doc := range []string{
		`{}`,
		`{"type":["null","string"],"minLength":40}`,
		`{"type":"string","maxLength":0}`,
		`{"type":"string","pattern":"^[A-Z]{3}-\\d{4}(-x|-y)?$"}`,
		`{"type":"string","pattern":"^[a-z]+$","minLength":30,"maxLength":31}`,
		`{"type":"string","format":"date-time"}`,
		`{"type":"integer","exclusiveMinimum":7,"multipleOf":5,"maximum":10}`,
		`{"type":"integer","maximum":-3}`,
		`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":0.01}`,
		`{"type":"number","multipleOf":0.01,"minimum":19.99}`,
		`{"type":"array","minItems":5,"uniqueItems":true,"items":{"type":"integer","minimum":1,"maximum":5}}`,
		`{"type":"array","minItems":3,"uniqueItems":true,"items":{"type":"string","maxLength":3}}`,
		`{"type":"array","prefixItems":[{"const":null},{"type":"boolean"}],"items":false}`,
		`{"type":"array","items":{"type":"string"},"contains":{"const":"x"}}`,
		`{"type":"object","minProperties":2,"additionalProperties":{"type":"integer"}}`,
		`{"type":"object","properties":{"a":{},"b":{}},"maxProperties":1,"required":["b"]}`,
		`{"allOf":[{"properties":{"a":{"type":"integer"}},"required":["a"]},{"properties":{"a":{"minimum":9}},"required":["b"]}]}`,
		`{"oneOf":[{"type":"integer"},{"type":"number"},{"type":"string"}]}`,
		`{"enum":["a","b","c"],"not":{"enum":["a","b"]}}`,
		`{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#"}}},"required":["kids"]}`,
		`{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"properties":{"next":{"anyOf":[{"$ref":"#"},{"type":"null"}]}},"required":["next"]}}}`,
	} {
		validator, err := schema.Compile([]byte(doc))
		require.NoError(t, err, doc)
		for variant := range 4 {
			text := sample([]byte(doc), variant)
			require.NoError(t, validator.Validate(text), "%s gave %s", doc, text)
		}
	}
}

func TestAnImpossibleSchemaEnds(t *testing.T) {
	require.NotEmpty(t, sample([]byte(`{"properties":{"a":{"$ref":"#"}},"required":["a"]}`), 0))
}
