//go:build linux

package shell_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/shell"
)

func TestACommandWorksInTheRoots(t *testing.T) {
	f := setUp(t, shell.Config{})
	const command = "pwd; cat a ../docs/a; echo new > b; cat; printf oops >&2; exit 3"
	res, err := f.call(f.ctx, command)
	require.NoError(t, err)
	require.Equal(t, "/workspace/repo\nin repo\nin docs\noops\n[exit code 3]", res.Text)
	require.Equal(t, []run.Evidence{{Kind: shell.EvidenceCommand, Subject: command, ExitCode: new(3)}}, res.Evidence)
	require.Equal(t, "new\n", f.get("repo/b"))
	info, err := os.Stat(f.host("repo/b"))
	require.NoError(t, err)
	require.EqualValues(t, os.Geteuid(), info.Sys().(*syscall.Stat_t).Uid)

	require.Contains(t, f.sh("--version"), "[exit code 127]")
	for _, bad := range []string{"a\x00b", strings.Repeat("a", 200_000)} {
		_, err = f.call(f.ctx, bad)
		require.ErrorContains(t, err, "a command has at most")
	}
}

func TestWhatACommandSees(t *testing.T) {
	t.Setenv("HOST_SECRET", "hunter2")
	f := setUp(t, shell.Config{Env: map[string]string{"GIVEN": "$(a) b"}})
	folder, err := os.Open(f.dir)
	require.NoError(t, err)
	defer folder.Close()
	inherited, err := unix.FcntlInt(folder.Fd(), unix.F_DUPFD, 100) // not closed on exec
	require.NoError(t, err)
	defer unix.Close(inherited)

	for command, want := range map[string]string{
		"env | sort":                                       "GIVEN=$(a) b\nPWD=/workspace/repo\n",
		"cat /proc/1/environ 2>/dev/null":                  "",
		"ls /etc | grep -v -e alternatives -e ld.so.cache": "",
		"ls -d /root /home /var /run /sys 2>/dev/null":     "",
		"ls -A /tmp; touch /tmp/a":                         "",
		"ls -A /tmp; touch /tmp/b":                         "",
		"ls /proc/self/fd":                                 "0\n1\n2\n3\n",
		"grep CapEff /proc/self/status":                    "CapEff:\t0000000000000000\n",
		"for d in / /dev /usr /etc /workspace ../docs . /tmp; do test -w $d && echo $d; done": ".\n/tmp\n",
	} {
		output, _, _ := strings.Cut(f.sh(command), "[exit code")
		require.Equal(t, want, output, command)
	}
	require.Contains(t, f.sh("chmod 755 a && echo plain; chmod u+s a"), "plain\nchmod: changing permissions of 'a': Operation not permitted")
	require.Contains(t, f.sh("unshare --user true"), "unshare failed")
	require.Contains(t, f.sh("ipcmk --shmem 4096"), "not implemented")
}

func TestAReadOnlyFolderShowsNoRootWithinIt(t *testing.T) {
	f := withRoots(t)
	f.put("tools/a", "in tools\n")
	f.confine(shell.Config{ReadOnlyFolders: []string{f.dir}, Env: map[string]string{"DIR": f.dir}})
	require.Equal(t, "in tools\n[exit code 0]", f.sh(`cat "$DIR"/*/a`))
	require.Contains(t, f.sh(`touch "$DIR"/tools/b`), "Read-only file system")
}

func TestPolicyDecidesWhatIsMounted(t *testing.T) {
	f := setUp(t, shell.Config{})
	under := func(write, read []string) (string, error) {
		ctx := harness.WithPolicy(f.ctx, harness.Policy{Tools: []string{"*"}, Resources: write, ReadOnlyResources: read})
		res, err := f.call(ctx, `for d in /workspace/*; do test -w $d && echo -n +; echo -n "${d##*/} "; done; pwd`)
		return strings.TrimSuffix(res.Text, "\n[exit code 0]"), err
	}
	for want, policy := range map[string][2][]string{
		"docs +repo /workspace/repo": {{"**"}},
		"+repo /workspace/repo":      {{"repo/**"}},
		"docs repo /workspace/repo":  {{"repo/src/**"}, {"**"}},
		"docs /workspace/docs":       {{"repo/*"}, {"docs/**"}},
	} {
		got, err := under(policy[0], policy[1])
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := under([]string{"repo/src/**"}, nil)
	require.ErrorAs(t, err, new(*harness.DeniedError))

	resources, err := f.box.Tool().Spec().Resources(f.ctx, tool.Call{Arguments: `{"command":"true"}`})
	require.NoError(t, err)
	require.Equal(t, []string{"repo/**", "docs/**"}, resources)
}

func TestACheckCountsUntilSomethingChanges(t *testing.T) {
	f := setUp(t, shell.Config{})
	check := f.box.Check("fixed", "", "grep", "-qx", "$(fixed)", "a")
	require.Equal(t, tool.Read, check.Spec().Effects)
	scope, err := engine.Begin(f.ctx, engine.Node, "work", engine.Options{})
	require.NoError(t, err)
	defer scope.End(nil)
	f.ctx = scope
	verify := func() error {
		return harness.Verify(scope, "", harness.EvidenceOf(scope), harness.Passed(shell.EvidenceCheck, "fixed"))
	}
	use := func(check tool.Tool) string {
		res, err := harness.CallTool(scope, check, tool.Call{})
		require.NoError(t, err)
		return res.Text
	}

	use(check)
	require.ErrorContains(t, verify(), "exit code 1")
	f.sh(`echo '$(fixed)' > a`)
	use(check)
	require.Contains(t, use(f.box.Check("writes", "", "touch", "b")), "Read-only file system")
	require.Contains(t, use(f.box.Check("missing", "", "no-such-program")), "[exit code 127]")
	require.NoError(t, verify())
	f.sh("true")
	require.ErrorContains(t, verify(), "must be run again")
}

func TestNewRefuses(t *testing.T) {
	f := withRoots(t)
	for want, cfg := range map[string]shell.Config{
		"negative":           {MaxProcesses: -1},
		`variable "A"`:       {Env: map[string]string{"A": "x\x00--share-net"}},
		"not absolute":       {ReadOnlyFolders: []string{"tools"}},
		"no such file":       {ReadOnlyFolders: []string{f.host("missing")}},
		"has its own":        {ReadOnlyFolders: []string{"/"}},
		`in the root "repo"`: {ReadOnlyFolders: []string{f.host("repo")}},
	} {
		_, err := shell.New(f.ctx, f.ws, cfg)
		require.ErrorContains(t, err, want)
		require.NotErrorIs(t, err, shell.ErrUnavailable)
	}

	t.Setenv("PATH", f.dir)
	_, err := shell.New(f.ctx, f.ws, shell.Config{})
	require.ErrorIs(t, err, shell.ErrUnavailable)
	require.ErrorContains(t, err, "install bubblewrap")

	require.NoError(t, os.WriteFile(f.host("bwrap"), []byte("#!/bin/sh\necho 'No permissions to create new namespace'\nexit 1\n"), 0o755))
	_, err = shell.New(f.ctx, f.ws, shell.Config{})
	require.ErrorIs(t, err, shell.ErrUnavailable)
	require.Regexp(t, "user.max_user_namespaces|as an ordinary user", err.Error())
}

func TestASandboxThatCannotBeBuiltEndsTheRun(t *testing.T) {
	f := setUp(t, shell.Config{})
	require.NoError(t, os.RemoveAll(f.host("docs")))
	_, err := f.call(f.ctx, "touch ran")
	require.ErrorIs(t, err, tool.ErrAborted)
	require.NoFileExists(t, f.host("repo/ran"))
}

func TestCommandsRunSideBySide(t *testing.T) {
	f := setUp(t, shell.Config{MaxProcesses: 3})
	var group errgroup.Group
	for range 12 {
		group.Go(func() error { _, err := f.call(f.ctx, "sleep 0.1 && echo done >> log"); return err })
	}
	require.NoError(t, group.Wait())
	require.Equal(t, strings.Repeat("done\n", 12), f.get("repo/log"))
}

func BenchmarkStart(b *testing.B) {
	f := setUp(b, shell.Config{})
	for b.Loop() {
		f.sh("true")
	}
}
