package guardrail_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/guardrail"
)

func TestReadyGuardrails(t *testing.T) {
	schema, err := guardrail.JSONSchema([]byte(`{"type":"array","items":{"type":"integer"}}`))
	require.NoError(t, err)
	for _, c := range []struct {
		guardrail         guardrail.Guardrail
		good, bad, reason string
	}{
		{guardrail.NotEmpty(), "a", " \n", "the answer is empty"},
		{guardrail.Length(2, 3), "日本語", "abcd", "the answer has 4 characters, and may have at most 3"},
		{guardrail.Length(2, 0), "abcdef", "é", "the answer has 1 characters, and must have at least 2"},
		{guardrail.Pattern(regexp.MustCompile(`\d`)), "a1", "a", `the answer must match the regular expression \d`},
		{schema, "[1]", `["a"]`, "at /0: got string, want integer"},
		{schema, "[]", "[1", "not valid JSON: unexpected end of JSON input"},
	} {
		t.Run(c.guardrail.Name(), func(t *testing.T) {
			require.NoError(t, c.guardrail.Check(t.Context(), c.good))
			require.Equal(t, guardrail.Reject(c.reason), c.guardrail.Check(t.Context(), c.bad))
		})
	}
}

func TestFaultyGuardrailsDoNotBlameTheAnswer(t *testing.T) {
	require.EqualError(t, guardrail.Length(5, 2).Check(t.Context(), "abc"), "no answer can have from 5 to 2 characters")
	_, err := guardrail.JSONSchema([]byte(`{"type":"text"}`))
	require.ErrorContains(t, err, "the schema is invalid")
}
