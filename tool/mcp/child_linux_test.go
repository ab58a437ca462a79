package mcp_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
)

func requireGone(t *testing.T, pid string) {
	t.Helper()
	require.Eventually(t, func() bool {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err != nil || bytes.Contains(stat, []byte(") Z "))
	}, time.Minute, time.Millisecond)
}

func TestAChildThatCannotStart(t *testing.T) {
	cfg := child("broken")
	cfg.Env, cfg.Args = map[string]string{"TOKEN": "s3cret-env"}, append(cfg.Args, "--api-key", "s3cret-arg", "postgres://u:s3cret-url@db")
	_, err := mcp.Connect(t.Context(), cfg)
	require.ErrorContains(t, err, "exit status 3")
	require.ErrorContains(t, err, "bad token [hidden]")
	require.NotContains(t, err.Error(), "s3cret")
	require.Less(t, len(err.Error()), 3000)

	cfg.Dir = "nowhere"
	_, err = mcp.Connect(t.Context(), cfg)
	require.ErrorContains(t, err, `there is no folder "nowhere"`)

	cfg = child("mute")
	cfg.StartTimeout = 100 * time.Millisecond
	_, err = mcp.Connect(t.Context(), cfg)
	require.ErrorContains(t, err, "no answer within 100ms")
}

func TestAnOldChildThatDiesOfDiscovery(t *testing.T) {
	require.NotEmpty(t, connect(t, child("touchy")).text("pid", ""))
}

func TestAChildIsStartedAgain(t *testing.T) {
	cfg := child("plain")
	cfg.MaxMessageBytes = 100 << 10
	c := connect(t, cfg)
	require.Equal(t, tool.Write, c.tool("pid").Spec().Does())
	for name, says := range map[string]string{"die": `exit status 7(?s:.*)out of memory`, "flood": "limit of 102400 bytes"} {
		before := c.text("pid", "")
		_, err := c.call(name, "")
		require.ErrorIs(t, err, tool.ErrOutcomeUnknown)
		require.Regexp(t, says, err.Error())
		require.NotEqual(t, before, c.text("pid", ""))
		requireGone(t, before)
	}

	idle := c.text("pid", "")
	pid, _ := strconv.Atoi(idle)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	require.Eventually(t, func() bool { return syscall.Kill(pid, 0) != nil }, time.Minute, time.Millisecond)
	require.NotEqual(t, idle, c.text("pid", ""))
}

func TestCallersShareOneRestart(t *testing.T) {
	c := connect(t, child("plain"))
	_, err := c.call("die", "")
	require.Error(t, err)
	pid, pids := c.tool("pid"), make([]string, 16)
	var callers errgroup.Group
	for i := range pids {
		callers.Go(func() error {
			result, err := pid.Call(t.Context(), tool.Call{})
			pids[i] = result.Text
			return err
		})
	}
	require.NoError(t, callers.Wait())
	require.Len(t, slices.Compact(pids), 1)
}

func TestAStaleChildIsEndedThoughItIsFrozen(t *testing.T) {
	t.Parallel()
	c := connect(t, child("plain"))
	first := c.text("pid", "")
	c.text("freeze", "")
	c.GiveUpSession()
	require.NotEqual(t, first, c.text("pid", ""))
	requireGone(t, first)
}

func TestCloseLeavesNoProcess(t *testing.T) {
	c := connect(t, child("plain"))
	server, helper := c.text("pid", ""), c.text("spawn", "")
	require.NoError(t, c.Close())
	requireGone(t, server)
	requireGone(t, helper)
}

func TestModule(t *testing.T) {
	var pid string
	options := func(fault error) fx.Option {
		return fx.Options(fx.NopLogger, mcp.Module(child("plain")), fx.Invoke(fx.Annotate(func(c *mcp.Client) error {
			pid = client{c, t}.text("pid", "")
			return fault
		}, fx.ParamTags(`name:"srv"`))))
	}
	app := fxtest.New(t, options(nil)).RequireStart()
	require.DirExists(t, "/proc/"+pid)
	app.RequireStop()
	requireGone(t, pid)

	require.ErrorContains(t, fx.New(options(errors.New("another fault"))).Err(), "another fault")
	requireGone(t, pid)
	require.ErrorContains(t, fx.New(fx.NopLogger, mcp.Module(child("broken"))).Err(), "exit status 3")
}
