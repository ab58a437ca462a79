package tool_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/tool"
)

func TestEffects(t *testing.T) {
	require.Equal(t, tool.Write, tool.Spec{}.Does())
	require.False(t, tool.Spec{}.Repeatable())
	require.True(t, tool.Spec{Idempotent: true}.Repeatable())
	require.True(t, tool.Spec{Effects: tool.Read | tool.Network}.Repeatable())
	require.Equal(t, "read+network", (tool.Read | tool.Network).String())
}

func TestTouchesMustTakeTheToolsArguments(t *testing.T) {
	touches := tool.Touches(func(context.Context, int) ([]string, error) { return nil, nil })
	spec := tool.New("t", "", func(context.Context, string) (string, error) { return "", nil }, touches).Spec()
	require.ErrorContains(t, spec.Validate(), "takes int, but the tool takes string")
}
