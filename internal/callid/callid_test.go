package callid

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func TestUniqueRepairsACopy(t *testing.T) {
	parts := []model.Part{model.Text{Text: "x"}, model.ToolCall{ID: "a"}, model.ToolCall{ID: "a"}, model.ToolCall{Name: "f"}}
	before := slices.Clone(parts)
	got := Unique(parts)
	require.Equal(t, before, parts)
	require.Equal(t, parts[:2], got[:2])

	repeated, empty := got[2].(model.ToolCall), got[3].(model.ToolCall)
	require.Regexp(t, `^call_\w+$`, repeated.ID)
	require.Regexp(t, `^call_\w+$`, empty.ID)
	require.NotEqual(t, repeated.ID, empty.ID)
	require.Equal(t, "f", empty.Name)
	require.Equal(t, got, Unique(got))
}
