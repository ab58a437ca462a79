//go:build linux

package shell_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/shell"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture has the writable root repo and the read-only root docs, side by side in dir.
type fixture struct {
	testing.TB
	ctx context.Context
	dir string
	ws  *workspace.Workspace
	box *shell.Sandbox
}

func withRoots(tb testing.TB) *fixture {
	f := &fixture{TB: tb, ctx: tb.Context(), dir: tb.TempDir()}
	f.put("repo/a", "in repo\n")
	f.put("docs/a", "in docs\n")
	var err error
	f.ws, err = workspace.Open(workspace.Config{DefaultRoot: "repo", Roots: []workspace.Root{
		{ID: "docs", Path: f.host("docs"), Access: workspace.ReadOnly},
		{ID: "repo", Path: f.host("repo"), Access: workspace.ReadWrite},
	}})
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, f.ws.Close()) })
	return f
}

func setUp(tb testing.TB, cfg shell.Config) *fixture { return withRoots(tb).confine(cfg) }

func (f *fixture) confine(cfg shell.Config) *fixture {
	box, err := shell.New(f.ctx, f.ws, cfg)
	if errors.Is(err, shell.ErrUnavailable) {
		testenv.Missing(f, err.Error())
	}
	require.NoError(f, err)
	f.box = box
	return f
}

func (f *fixture) host(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) put(name, content string) {
	require.NoError(f, os.MkdirAll(filepath.Dir(f.host(name)), 0o700))
	require.NoError(f, os.WriteFile(f.host(name), []byte(content), 0o600))
}

func (f *fixture) get(name string) string {
	data, err := os.ReadFile(f.host(name))
	require.NoError(f, err)
	return string(data)
}

func encode(fields map[string]string) string {
	data, _ := json.Marshal(fields)
	return string(data)
}

func (f *fixture) call(ctx context.Context, command string) (tool.Result, error) {
	return harness.CallTool(ctx, f.box.Tool(), tool.Call{Arguments: encode(map[string]string{"command": command})})
}

func (f *fixture) sh(command string) string {
	f.Helper()
	res, err := f.call(f.ctx, command)
	require.NoError(f, err)
	return res.Text
}

// Root and other users get their sandboxes in different ways, so a run as root
// repeats the tests as an ordinary user.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	setUp(t, shell.Config{})
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.timeout=10m")
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}
