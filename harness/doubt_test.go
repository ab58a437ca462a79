package harness_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/tool"
)

func TestAWriteOfUnknownOutcomeIsNotRepeatedInItsRun(t *testing.T) {
	var made int
	lossy := func(name string, options ...tool.Option) tool.Tool {
		return tool.Raw(name, "", []byte(`{"type":"object"}`), func(context.Context, json.RawMessage) (string, error) {
			made++
			return "", tool.ErrOutcomeUnknown
		}, options...)
	}
	pay, mail, look := lossy("pay"), lossy("mail"), lossy("look", tool.WithEffects(tool.Read))
	for range 2 { // another run knows nothing of the first
		scope, err := engine.Begin(t.Context(), engine.Agent, "clerk", engine.Options{})
		require.NoError(t, err)
		for _, c := range []struct {
			tool      tool.Tool
			arguments string
			made      int
		}{
			{pay, `{"a":1,"b":2}`, 1}, {pay, `{"b": 2, "a": 1}`, 0}, {mail, `{"a":1,"b":2}`, 1},
			{pay, `{"a":9007199254740992}`, 1}, {pay, `{"a":9007199254740993}`, 1},
			{pay, ``, 1}, {pay, `{}`, 0}, {look, ``, 1}, {look, ``, 1},
		} {
			made = 0
			_, err := harness.CallTool(scope, c.tool, tool.Call{Arguments: c.arguments})
			require.ErrorIs(t, err, tool.ErrOutcomeUnknown)
			require.Equal(t, c.made, made, c.arguments)
		}
		scope.End(nil)
	}
}
