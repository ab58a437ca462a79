package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
)

func rootScope(t *testing.T) *engine.Scope {
	root, err := engine.Begin(t.Context(), engine.Pipeline, "p", engine.Options{})
	require.NoError(t, err)
	return root
}

func act(in *engine.Scope, writes bool, resources ...string) engine.Action {
	return in.Enter(engine.Tool, "tool").Act(resources, writes)
}

var checked = []run.Evidence{{Kind: "check"}}

func TestWriteVoidsEvidence(t *testing.T) {
	// Upper case begins and lower case ends: the Check, and a Write in another branch.
	for order, overtakes := range map[string]bool{"WwCc": false, "CcWw": true, "CcW": true, "CWwc": true, "WCwc": true, "WCcw": true, "WCc": true} {
		for _, c := range []struct {
			read, written string
			related       bool
		}{
			{"a/b", "a/b", true}, {"a/**", "a/b/c", true}, {"a/b/c", "a", true}, {"a/b", "", true}, {"", "z", true},
			{"a/b", "a/./x/..//b/", true}, {"**", "z", true}, {"a/b", "a/bc", false}, {"a/**", "z/a", false},
		} {
			root := rootScope(t)
			left, right := root.Enter(engine.Node, "left"), root.Enter(engine.Node, "right")
			var check, write engine.Action
			for _, step := range order {
				switch step {
				case 'C':
					check = act(left, false, strings.Fields(c.read)...)
				case 'c':
					check.End(checked, false)
				case 'W':
					write = act(right, true, strings.Fields(c.written)...)
				case 'w':
					write.End(nil, true)
				}
			}
			require.Equal(t, overtakes && c.related, left.Record().Evidence[0].Void, "%s %+v", order, c)
			require.Empty(t, right.Record().Evidence)
		}
	}
}

func TestOwnWriteAndReadsVoidNothing(t *testing.T) {
	root := rootScope(t)
	act(root, true).End(checked, true)
	act(root, false).End([]run.Evidence{{Void: true}}, false)
	record := root.Record()
	require.False(t, record.Evidence[0].Void)
	require.True(t, record.Evidence[1].Void, "void evidence that is handed on stays void")
	require.Equal(t, "p/tool", record.Evidence[0].Path)
	require.Equal(t, 2, record.Metrics.ToolCalls)
	require.Equal(t, "tool", root.Wrote())
}

func TestEnclosingWriteVoidsEvidenceOnlyOnceItEnds(t *testing.T) {
	root := rootScope(t)
	outer := root.Enter(engine.Tool, "outer")
	write := outer.Act(nil, true)
	inner := outer.Enter(engine.Agent, "agent")
	act(inner, false, "a").End(checked, false)
	require.False(t, inner.Record().Evidence[0].Void)
	require.True(t, root.Record().Evidence[0].Void)
	write.End(nil, true)
	require.True(t, inner.Record().Evidence[0].Void)
}
