package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func execute(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Setenv("OPENROUTER_API_KEY", "")
	var out, errs strings.Builder
	return command(t.Context(), args, &out, &errs), out.String(), errs.String()
}

func TestTheAnswerCitesItsSource(t *testing.T) {
	for question, want := range map[string][2]string{
		"How long do I steep sencha?": {"one minute at 70 degrees. [1]", "[1] brewing.md:5"},
		"Do gift cards expire?":       {"never expire. [1]", "[1] shop.txt:5"},
	} {
		code, stdout, stderr := execute(t, question, "testdata/tea")
		require.Zero(t, code, stderr)
		require.Contains(t, stdout, "a local stand-in answers")
		require.Contains(t, stdout, want[0])
		require.Contains(t, stdout, want[1])
		require.Regexp(t, `\$0\.0\d+ for 4 calls`, stdout)
	}
}

func TestAPassageIsFoundInTheLastOfSeveralBatches(t *testing.T) {
	var text strings.Builder
	for i := range 2 * batchSize {
		fmt.Fprintf(&text, "Shelf %d holds crates.\n\n", i)
	}
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "stock.txt"), []byte(text.String()+"The ladder is behind the door."), 0o600))
	_, stdout, _ := execute(t, "Where is the ladder?", folder)
	require.Contains(t, stdout, fmt.Sprintf("[1] stock.txt:%d", 4*batchSize+1))
	require.Contains(t, stdout, "for 6 calls")
}

func TestBadInputIsExplained(t *testing.T) {
	code, _, stderr := execute(t)
	require.Equal(t, demo.ExitUsage, code)
	require.Contains(t, stderr, "usage:")

	code, _, stderr = execute(t, "Why?", t.TempDir())
	require.Equal(t, demo.ExitFailed, code)
	require.Contains(t, stderr, "has no text")
}
