package harness_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func TestCallTool(t *testing.T) {
	where := tool.New("where", "", func(ctx context.Context, _ struct{}) (string, error) { return engine.From(ctx).Path(), nil })
	res, err := harness.CallTool(t.Context(), where, tool.Call{})
	require.NoError(t, err)
	require.Equal(t, "where", res.Text)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = harness.CallTool(ctx, where, tool.Call{})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, model.ToolInterrupted, harness.StatusOf(ctx, err))
	require.Equal(t, model.ToolFailed, harness.StatusOf(t.Context(), err))

	_, err = harness.CallTool(t.Context(), struct{ tool.Tool }{}, tool.Call{})
	require.ErrorAs(t, err, new(*run.PanicError))
}
