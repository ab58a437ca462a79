package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInit(t *testing.T) {
	d := newDesk(t)
	d.do(exitOK, "init")
	require.Contains(t, d.do(exitOK, "run", "workflow.yaml", "--offline", "Ship it.").out, `"decision":"approve"`)

	d.write("other/agents/reviewer.yaml", "mine")
	d.do(exitFailed, "init", "other")
	require.NoFileExists(t, "other/workflow.yaml")
	kept, _ := os.ReadFile("other/agents/reviewer.yaml")
	require.Equal(t, "mine", string(kept))
}

func TestViews(t *testing.T) {
	d := newDesk(t)
	d.do(exitOK, "init", "a")
	require.Contains(t, d.do(exitOK, "graph", "a/workflow.yaml").out, `["verdict"]`)
	require.Contains(t, d.do(exitOK, "graph", "a/workflow.yaml", "--format", "dot").out, `digraph "Review"`)
	require.True(t, json.Valid([]byte(d.do(exitOK, "schema").out)))
	export := d.do(exitOK, "export", "a/workflow.yaml").out
	d.write("one.yaml", export)
	require.Equal(t, export, d.do(exitOK, "export", "one.yaml").out)
	require.NoFileExists(t, d.store)
}

func TestValidateSaysWhatARunNeeds(t *testing.T) {
	d := newDesk(t)
	d.write("bad.yaml", "name: bad\nagents:\n  a: {txet: x}\n")
	d.write("w.yaml", `
name: w
settings: {policy: {network: true}}
workspace:
  version: 1
  defaultRootId: out
  roots:
    - {id: near, path: notes, access: readOnly}
    - {id: far, path: ../far, access: readOnly}
    - {id: out, path: out, access: readWrite}
agents:
  a: {agent: {role: Coder, tools: [write_file, run_command]}}
`)
	p := d.do(exitInvalid, "validate", "bad.yaml", "w.yaml")
	require.Contains(t, p.err, "bad.yaml:3:")
	require.Contains(t, p.out, "--allow-shell --allow-network")

	verdicts := decoded[[]verdict](d, exitInvalid, "validate", "bad.yaml", "w.yaml")
	require.Equal(t, 3, verdicts[0].Faults[0].Line)
	needs := verdicts[1].Needs
	require.Equal(t, []string{"far", "out"}, []string{filepath.Base(needs.Read[0]), filepath.Base(needs.Write[0])})
	require.Len(t, needs.Read, 1)
	d.do(exitOK, "graph", "w.yaml")
	require.NoDirExists(t, "out")
	require.NoFileExists(t, d.store)
}
