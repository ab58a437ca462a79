package workspace_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type args map[string]any

// fixture has the writable root repo and the read-only root docs, side by side in dir.
type fixture struct {
	testing.TB
	ctx   context.Context
	dir   string
	tools map[string]tool.Tool
}

func setUp(tb testing.TB, cfg workspace.Config, files map[string]string) *fixture {
	tb.Helper()
	f := &fixture{tb, tb.Context(), tb.TempDir(), map[string]tool.Tool{}}
	cfg.DefaultRoot, cfg.Roots = "repo", []workspace.Root{
		{ID: "docs", Path: f.host("docs"), Access: workspace.ReadOnly},
		{ID: "repo", Path: f.host("repo"), Access: workspace.ReadWrite},
	}
	for _, r := range cfg.Roots {
		require.NoError(tb, os.Mkdir(r.Path, 0o755))
	}
	for name, content := range files {
		f.put(name, content)
	}
	ws, err := workspace.Open(cfg)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, ws.Close()) })
	for _, t := range ws.Tools() {
		require.NoError(tb, t.Spec().Validate())
		f.tools[t.Spec().Name] = t
	}
	return f
}

func withFiles(tb testing.TB, files map[string]string) *fixture {
	return setUp(tb, workspace.Config{}, files)
}

func (f *fixture) host(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) put(name, content string) {
	require.NoError(f, os.MkdirAll(filepath.Dir(f.host(name)), 0o755))
	require.NoError(f, os.WriteFile(f.host(name), []byte(content), 0o644))
}

func (f *fixture) get(name string) string {
	data, err := os.ReadFile(f.host(name))
	require.NoError(f, err)
	return string(data)
}

func (f *fixture) link(name, target string) { require.NoError(f, os.Symlink(target, f.host(name))) }

func (f *fixture) call(name string, a args) (tool.Result, error) {
	data, _ := json.Marshal(a)
	return harness.CallTool(f.ctx, f.tools[name], tool.Call{Arguments: string(data)})
}

func (f *fixture) ok(name string, a args) string {
	f.Helper()
	res, err := f.call(name, a)
	require.NoError(f, err)
	return res.Text
}

// fails also checks that the error does not tell where the roots are.
func (f *fixture) fails(name string, a args, want string) {
	f.Helper()
	_, err := f.call(name, a)
	require.ErrorContains(f, err, want)
	require.NotContains(f, err.Error(), f.dir)
}
