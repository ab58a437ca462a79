package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func invoke(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Setenv("OPENROUTER_API_KEY", "")
	var out, progress strings.Builder
	code = command(t.Context(), args, &out, &progress)
	return code, out.String(), progress.String()
}

func TestTheSampleSurvivesTheDocumentThatFails(t *testing.T) {
	t.Chdir("../..")
	code, stdout, stderr := invoke(t)
	require.Zero(t, code, stderr)
	require.Contains(t, stderr, "[4/4]")
	require.Contains(t, stdout, "a local stand-in answers")
	require.Regexp(t, `ferry\.md +\d+ +\$0\.0\d+ +The winter ferry leaves at seven and at noon\.\n`, stdout)
	require.Regexp(t, `logo\.png +0 +\$0 +FAILED: it is not UTF-8 text\n`, stdout)

	costs := regexp.MustCompile(`\$([\d.]+)`).FindAllStringSubmatch(stdout, -1)
	require.Len(t, costs, 5)
	var sum model.Usage
	for _, c := range costs[:4] {
		sum = sum.Add(model.Usage{Cost: model.MustUSD(c[1])})
	}
	require.Equal(t, costs[4][1], sum.Cost.String())
}

func TestAFolderWithNothingToSummariseIsAFailure(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, ".env"), []byte("Not for a model."), 0o600))
	code, _, stderr := invoke(t, folder)
	require.Equal(t, demo.ExitFailed, code)
	require.Contains(t, stderr, "it has 0 documents")

	for name, text := range map[string]string{"empty": "\n", "long": strings.Repeat("x", maxBytes+1)} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	code, stdout, stderr := invoke(t, folder)
	require.Equal(t, demo.ExitFailed, code)
	require.Regexp(t, `(?s)FAILED: it is empty.*FAILED: it is longer than 200000 bytes.*2 failed`, stdout)
	require.Contains(t, stderr, "every document failed")

	code, _, _ = invoke(t, "--help")
	require.Equal(t, demo.ExitUsage, code)
}
