//go:build linux

package shell_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/agentmesh/agentmesh/tool/shell"
)

// Every command here is finite and modest, so it ends by itself if its limit fails.

func limited(t *testing.T, limits shell.Limits) *fixture {
	return setUp(t, shell.Config{Limits: limits})
}

func TestTheKernelRefusesWhatIsBeyondALimit(t *testing.T) {
	f := limited(t, shell.Limits{MaxProcesses: 8, MaxMemoryBytes: 64 << 20, MaxTmpBytes: 1 << 20, MaxFileBytes: 4 << 20})
	started := f.sh("for i in $(seq 40); do sleep 20 & echo started; done")
	require.Equal(t, 7, strings.Count(started, "started"), started)
	require.Contains(t, f.sh("prlimit --nproc=100 true"), "not permitted")

	require.Equal(t, "[exit code 0]", f.sh("dd if=/dev/zero of=/dev/null bs=16M count=1 status=none"))
	require.Contains(t, f.sh("dd if=/dev/zero of=/dev/null bs=128M count=1"), "memory exhausted")

	for _, file := range []string{"/tmp/a", "/dev/shm/a"} {
		require.Equal(t, "[exit code 0]", f.sh("head -c 900K /dev/zero > "+file))
		require.Contains(t, f.sh("head -c 2M /dev/zero > "+file), "No space left")
	}
	f.sh("head -c 8M /dev/zero > big")
	require.Len(t, f.get("repo/big"), 4<<20)
}

func TestLimitsHoldForAllProcessesTogether(t *testing.T) {
	for want, c := range map[string]struct {
		limits  shell.Limits
		command string
	}{
		// No one process comes near the limit.
		"memory": {shell.Limits{MaxMemoryBytes: 64 << 20}, "for i in 1 2 3 4; do dd if=/dev/zero bs=30M count=1 | sleep 20 & done; wait"},
		"cpu":    {shell.Limits{MaxCPU: 200 * time.Millisecond}, "for i in $(seq 200); do timeout 0.05 sh -c 'while :; do :; done'; done"},
		"time":   {shell.Limits{Timeout: 100 * time.Millisecond}, "trap '' TERM; sleep 20"},
	} {
		f := limited(t, c.limits)
		res, err := f.call(f.ctx, c.command)
		require.NoError(t, err)
		require.Equal(t, "[killed at its "+want+" limit]\n[exit code 137]", res.Text)
		require.Equal(t, map[string]string{"limit": want}, res.Evidence[0].Fields)
		require.Equal(t, 137, *res.Evidence[0].ExitCode)
	}
}

func TestOutputKeepsItsStartAndEnd(t *testing.T) {
	f := limited(t, shell.Limits{MaxOutputBytes: 12})
	require.Equal(t, "1\n2\n3\n4\n5\n6\n[exit code 0]", f.sh("seq 6"))
	require.Equal(t, "1\n2\n3\n\n[588876 bytes left out]\n99999\n[exit code 0]", f.sh("seq 99999"))
	require.Equal(t, "a?b\n[exit code 0]", f.sh(`printf 'a\377b'`))
}

func TestNoDescendantOutlivesItsCommand(t *testing.T) {
	// The daemon holds a lock for as long as it lives.
	const daemon = `(setsid flock a sh -c 'touch locked; sleep 20' >/dev/null 2>&1 &); timeout 20 sh -c 'until test -e locked; do sleep 0.01; done';`
	requireGone := func(f *fixture) {
		require.FileExists(t, f.host("repo/locked"))
		file, err := os.Open(f.host("repo/a"))
		require.NoError(t, err)
		defer file.Close()
		require.NoError(t, unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB))
	}

	f := limited(t, shell.Limits{})
	require.Equal(t, "held\n[exit code 0]", f.sh(daemon+"flock -n a true || echo held"))
	requireGone(f)

	f = limited(t, shell.Limits{Timeout: 5 * time.Second}) // in which the daemon must have started
	require.Contains(t, f.sh(daemon+"sleep 20"), "time limit")
	requireGone(f)

	f = limited(t, shell.Limits{})
	ctx, cancel := context.WithTimeout(f.ctx, 20*time.Second)
	go func() {
		defer cancel()
		for ctx.Err() == nil && unix.Access(f.host("repo/locked"), unix.F_OK) != nil {
			time.Sleep(time.Millisecond)
		}
	}()
	_, err := f.call(ctx, daemon+"sleep 20")
	require.ErrorIs(t, err, context.Canceled)
	requireGone(f)
}

func TestATimeoutWhileTheSandboxIsBuiltLeavesNothing(t *testing.T) {
	for timeout := time.Microsecond; timeout < 20*time.Millisecond; timeout *= 2 {
		require.Equal(t, "[killed at its time limit]\n[exit code 137]", limited(t, shell.Limits{Timeout: timeout}).sh("sleep 20; echo survived"))
	}
}
