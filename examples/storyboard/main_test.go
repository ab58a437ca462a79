package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestARestartBuysNothingTwice(t *testing.T) {
	t.Setenv("OPENROUTER_API_KEY", "")
	t.Setenv("TMPDIR", t.TempDir())
	var stdout, stderr strings.Builder
	require.Zero(t, command(t.Context(), []string{"a", "lighthouse"}, &stdout, &stderr), stderr.String())

	first, second, _ := strings.Cut(stdout.String(), "== Second start")
	require.Regexp(t, `(?s)a local stand-in answers.*bought  chat.*bought  image.*bought  video.*polled  running.*1 of unknown cost`, first)
	require.NotContains(t, second, "bought")
	require.Equal(t, 1, strings.Count(second, "settled google/veo-3.1-lite: $0.2\n"))

	end := regexp.MustCompile(`Clip: (.*)\nThe run's bill: (\S+) for 3 calls.*\nThe stand-in's: (\S+) for 1 chat, 1 picture and 1 video`).FindStringSubmatch(second)
	require.NotNil(t, end, second)
	require.Equal(t, end[3], end[2])
	clip, err := os.ReadFile(end[1])
	require.NoError(t, err)
	require.Contains(t, string(clip), "a lighthouse")

	require.Equal(t, demo.ExitUsage, command(t.Context(), []string{"--help"}, &stdout, &stderr))
}

// impatient is a user who presses Ctrl-C at the first poll.
type impatient struct {
	strings.Builder
	interrupt func()
}

func (u *impatient) Write(line []byte) (int, error) {
	if strings.HasPrefix(string(line), "polled") {
		u.interrupt()
	}
	return u.Builder.Write(line)
}

func TestTheSameCommandGoesOnAfterCtrlC(t *testing.T) {
	t.Setenv("OPENROUTER_API_KEY", "")
	dir := filepath.Join(t.TempDir(), "board")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first := &impatient{interrupt: interrupt}
	var second, stderr strings.Builder
	require.Equal(t, demo.ExitInterrupted, command(ctx, []string{"-dir", dir}, first, &stderr), stderr.String())
	require.Contains(t, first.String(), "bought  video")
	require.Contains(t, stderr.String(), "run it again with -dir")

	require.Zero(t, command(t.Context(), []string{"-dir", dir}, &second, &stderr), stderr.String())
	require.NotContains(t, second.String(), "bought")
	require.Regexp(t, `(?s)settled google/veo-3.1-lite: \$0.2\n.*bill: \$\S+ for 3 calls`, second.String())
	require.FileExists(t, filepath.Join(dir, "clip.mp4"))
}
