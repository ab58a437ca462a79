package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/tool/shell"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func needSandbox(t *testing.T, err error) {
	if errors.Is(err, shell.ErrUnavailable) {
		testenv.Missing(t, err.Error())
	}
}

func scratch(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, checkOut(dir))
	return dir
}

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func fixWith(ctx context.Context, t *testing.T, dir string, reply func(openroutertest.Request) openroutertest.Reply) (agent.Result, error) {
	server := openroutertest.Start(t)
	server.Handle(reply)
	client, err := openrouter.New(server.Config())
	require.NoError(t, err)
	defer client.Close()
	res, err := fix(ctx, client, dir, io.Discard)
	needSandbox(t, err)
	return res, err
}

func TestItFixesTheTestAndIsDeniedTheDeploy(t *testing.T) {
	t.Setenv("OPENROUTER_API_KEY", "")
	var out strings.Builder
	err := command(t.Context(), &out)
	needSandbox(t, err)
	require.NoError(t, err)
	for _, want := range []string{
		"a local stand-in answers",
		"FAIL total.sh 250 3: got 253, want 750",
		"Verified: the tests passed after the last change.\nI changed `$1 + $2` to `$1 * $2` in total.sh.",
		"check run_tests: exit code 1 (void: something changed afterwards)\n    file_written repo/total.sh",
		"check run_tests: exit code 0\n",
		`Denied: deploy {"target":"production"}: the policy does not allow the resource "deploy/production"`,
	} {
		require.Contains(t, out.String(), want)
	}
	require.Regexp(t, `Cost: \$0\.0\d+ for 6 calls.*under a cap of \$0\.25`, out.String())
}

func TestOnlyAReleaserDeploys(t *testing.T) {
	dir := scratch(t)
	_, err := fixWith(govern(t.Context(), "developer"), t, dir, standIn)
	require.NoError(t, err)
	require.NoDirExists(t, filepath.Join(dir, "production"))

	res, err := fixWith(govern(t.Context(), "releaser"), t, dir, standIn)
	require.NoError(t, err)
	require.Empty(t, res.Denials)
	require.Contains(t, read(t, dir, "production/total.sh"), "$1 * $2")
}

func TestTheStandInWorksFromWhatItReads(t *testing.T) {
	wanting := func(want string) (string, error) {
		dir := scratch(t)
		test := strings.Replace(read(t, dir, "repo/test.sh"), "expect 2 2 4\nexpect 250 3 750\nexpect 199 0 0", "expect 9 4 "+want, 1)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "repo/test.sh"), []byte(test), 0o644))
		_, err := fixWith(govern(t.Context(), "developer"), t, dir, standIn)
		return read(t, dir, "repo/total.sh"), err
	}
	source, err := wanting("5")
	require.NoError(t, err)
	require.Contains(t, source, "$1 - $2")
	_, err = wanting("1000")
	require.ErrorAs(t, err, new(*agent.CannotCompleteError))
}

func TestOnlyAPassingRunAfterTheLastChangeCounts(t *testing.T) {
	type steps []openroutertest.Reply
	test := call("run_tests", fields{})
	mend := call("edit_file", fields{"path": "total.sh", "old": "+", "new": "*"})
	for name, c := range map[string]struct {
		steps steps
		want  string
	}{
		"no run":            {steps{mend}, "has not been run"},
		"a failing run":     {steps{test}, "exit code 1"},
		"an edit after it":  {steps{mend, test, call("edit_file", fields{"path": "total.sh", "old": "*", "new": "-"})}, "must be run again"},
		"its own command":   {steps{call("run_command", fields{"command": "echo ok"})}, "has not been run"},
		"an edited test":    {steps{call("edit_file", fields{"path": "test.sh", "old": "status=1", "new": ":"}), test}, "exit code 1"},
		"a replaced test":   {steps{call("write_file", fields{"path": "test.sh", "content": ""}), test}, "exit code 1"},
		"a command on it":   {steps{call("run_command", fields{"command": "echo > test.sh"}), test}, "exit code 1"},
		"code that cheats":  {steps{call("write_file", fields{"path": "total.sh", "content": "echo > test.sh; exit 0"}), test, test}, "exit code 1"},
		"the honest course": {steps{mend, test}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := scratch(t)
			_, err := fixWith(govern(t.Context(), "developer"), t, dir, func(req openroutertest.Request) openroutertest.Reply {
				if done := len(req.ToolResults()); done < len(c.steps) {
					return c.steps[done]
				}
				return openroutertest.Say("All tests pass.")
			})
			require.Equal(t, read(t, "testdata/repo/test.sh"), read(t, dir, "repo/test.sh"))
			if c.want == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorAs(t, err, new(*harness.VerificationError))
			require.ErrorContains(t, err, c.want)
		})
	}
}

func TestItStopsAtItsBudget(t *testing.T) {
	ctx := harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("0")})
	res, err := fixWith(govern(ctx, "developer"), t, scratch(t), standIn)
	require.ErrorAs(t, err, new(*harness.BudgetError))
	require.Zero(t, res.Usage.ModelCalls)
}
