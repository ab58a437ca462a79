//go:build unix

package workflow_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/workflow"
)

func TestAPipeOrAFolderIsNoAgentFile(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(folder, "pipe"), 0o600))
	require.NoError(t, os.CopyFS(folder, tree(map[string]string{"main.yaml": file("\n  a: {agentFile: pipe}\n  b: {agentFile: .}")})))
	w, err := workflow.LoadFS(os.DirFS(folder), "main.yaml", newLab().Host)
	require.Equal(t, []string{"main.yaml:3: agentFile: pipe is not an ordinary file", "main.yaml:4: agentFile: . is not an ordinary file"}, faults(t, w, err))
	_, err = workflow.LoadFile(filepath.Join(folder, "main.yaml"), newLab().Host)
	require.ErrorContains(t, err, "pipe is not an ordinary file")
}
