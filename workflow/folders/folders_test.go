package folders_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/workflow"
	"github.com/agentmesh/agentmesh/workflow/folders"
)

const copying = `name: copy
workspaceFile: conf/workspace.json
agents:
  read: {tool: read_file, arguments: {root: evidence, path: fact.txt}}
  write: {tool: write_file, dependsOn: read, arguments: {root: "{{ input }}", path: copy.txt, content: "{{ outputs.read }}"}}
`

// project makes a folder with a workflow whose two roots are at these paths.
func project(t *testing.T, evidence, outputs string) string {
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", fstest.MapFS{
		"flow.yaml": {Data: []byte(copying)},
		"conf/workspace.json": {Data: fmt.Appendf(nil, `{"version": 1, "defaultRootId": "outputs", "roots": [
			{"id": "evidence", "path": %q, "access": "readOnly"}, {"id": "outputs", "path": %q, "access": "readWrite"}]}`, evidence, outputs)},
		"in/fact.txt": {Data: []byte("a fact")}, "out/sub/keep": {}, "outside/keep": {}, "private/keep": {},
	}))
	return "flow.yaml"
}

func host(t *testing.T, read, write string) workflow.Host {
	grant := &folders.Grant{Read: []string{read}, Write: []string{write}}
	t.Cleanup(func() { require.NoError(t, grant.Close()) })
	return workflow.Host{OpenWorkspace: grant.Open}
}

func TestRootsWithinTheGrantWorkAlsoFromAnExport(t *testing.T) {
	path := project(t, "../in", "../out/sub")
	here, err := os.Getwd()
	require.NoError(t, err)
	h := host(t, here, filepath.Join(here, "out"))
	w, err := workflow.LoadFile(path, h)
	require.NoError(t, err)
	snapshot, err := w.Export()
	require.NoError(t, err)

	t.Chdir(t.TempDir())
	w, err = workflow.Load(snapshot, h)
	require.NoError(t, err)
	p, err := w.Compile()
	require.NoError(t, err)
	_, err = p.Run(t.Context(), workflow.State{Input: "outputs"})
	require.NoError(t, err)
	copied, err := os.ReadFile(filepath.Join(here, "out", "sub", "copy.txt"))
	require.NoError(t, err)
	require.Contains(t, string(copied), "a fact")

	_, err = p.Run(t.Context(), workflow.State{Input: "evidence"})
	require.ErrorContains(t, err, "read-only")
	require.NoFileExists(t, filepath.Join(here, "in", "copy.txt"))
}

func TestRootsBeyondTheGrantAreRefused(t *testing.T) {
	for _, c := range []struct{ evidence, outputs, want string }{
		{"../private", "../out", `root "evidence": reading`},
		{"../in/link", "../out", `root "evidence": reading`},
		{"../in", "../outside", `root "outputs": writing to`},
		{"../in", "../out/../private", `root "outputs": writing to`},
		{"../out", "../in", `root "outputs": writing to`},
	} {
		path := project(t, c.evidence, c.outputs)
		if err := os.Symlink("../private", "in/link"); err != nil {
			t.Skip("no symbolic links here:", err)
		}
		_, err := workflow.LoadFile(path, host(t, "in", "out"))
		require.ErrorIs(t, err, workflow.ErrNotGranted)
		require.ErrorContains(t, err, "flow.yaml:2: "+c.want)
	}
	_, err := workflow.LoadFile(project(t, "../out/sub", "../out"), host(t, "in", "out"))
	require.ErrorContains(t, err, "overlaps")
}

func TestThereIsNoShellUnlessItIsGranted(t *testing.T) {
	project(t, "../in", "../out")
	require.NoError(t, os.WriteFile("flow.yaml", []byte(copying+"  sh: {tool: run_command, arguments: {command: ls}}\n"), 0o600))
	_, err := workflow.LoadFile("flow.yaml", host(t, "in", "out"))
	require.ErrorIs(t, err, workflow.ErrNotGranted)
}
