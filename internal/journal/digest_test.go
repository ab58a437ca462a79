package journal_test

import (
	"crypto/sha256"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/journal"
)

// A digest that changed would have a resumed run pay for its calls again.
func TestDigestsAreThoseOfStoredRuns(t *testing.T) {
	for _, c := range []struct {
		value  any
		hashed string
	}{
		{"<a&b>", `"<a&b>"`},
		{"a\xffb", "\"a\ufffdb\""},
		{json.RawMessage(`"a\ufffdb"`), "\"a\ufffdb\""},
		{json.RawMessage(`{"b": 1.0, "a": "\u0041<"}`), `{"b":1.0,"a":"\u0041<"}`},
		{map[string]any{"b": []int(nil), "a\u2028": 1e21}, `{"a\u2028":1e+21,"b":null}`},
		{[]any{"\u2028", json.RawMessage("\"\u2028\u2029\\u2029\"")}, "[\"\\u2028\",\"\u2028\u2029\\u2029\"]"},
	} {
		sum := sha256.Sum256([]byte("[" + c.hashed + "]\n"))
		require.Equal(t, journal.Digest(sum[:]), journal.DigestOf(c.value), c.hashed)
	}
}
