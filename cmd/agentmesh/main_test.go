package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

// asProgram makes the test binary the command, for tests that need a process.
const asProgram = "AGENTMESH_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

// desk is an empty working folder with a store of its own, and no key.
type desk struct {
	*testing.T
	store string
}

func newDesk(t *testing.T) *desk {
	d := &desk{t, filepath.Join(t.TempDir(), "runs.db")}
	t.Chdir(t.TempDir())
	t.Setenv("AGENTMESH_STORE", d.store)
	for _, name := range []string{"OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "AGENTMESH_MODEL", "NO_COLOR"} {
		t.Setenv(name, "")
	}
	return d
}

// service stands where OpenRouter would.
func (d *desk) service(opts ...openroutertest.Option) *openroutertest.Server {
	srv := openroutertest.Start(d, opts...)
	d.Setenv("OPENROUTER_BASE_URL", srv.Config().BaseURL)
	d.Setenv("OPENROUTER_API_KEY", srv.Config().APIKey)
	return srv
}

func (d *desk) write(path, text string) {
	require.NoError(d, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(d, os.WriteFile(path, []byte(text), 0o600))
}

type printed struct{ out, err string }

func (d *desk) do(want exitCode, args ...string) printed {
	d.Helper()
	return d.pipe(strings.NewReader(""), want, args...)
}

func (d *desk) pipe(in io.Reader, want exitCode, args ...string) printed {
	d.Helper()
	var out, err strings.Builder
	code := execute(d.Context(), newConsole(in, &out, &err), args)
	require.Equal(d, want, code, "%q\nstdout: %s\nstderr: %s", args, &out, &err)
	return printed{out.String(), err.String()}
}

func decoded[T any](d *desk, want exitCode, args ...string) (value T) {
	d.Helper()
	require.NoError(d, json.Unmarshal([]byte(d.do(want, append(args, "--json")...).out), &value))
	return value
}

const (
	echoFile  = "name: echo\nagents:\n  say: {text: '{{ input }}'}\n"
	agentFile = "name: one\nagents:\n  say: {agent: {role: Speaker}}\n"
	hostile   = "a\x1b]0;title\a\x1b[2J\r\u009b\u202ez"
)

func requireHarmless(t require.TestingT, text string) {
	require.False(t, strings.ContainsAny(text, "\x1b\a\r\u009b\u202e"), "%q", text)
}

func TestUsage(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", echoFile)
	for _, args := range [][]string{
		{"rnu"}, {"completion", "csh"}, {"runs", "lst"}, {"run"}, {"run", "none.yaml"}, {"run", "w.yaml", "--max-cost", "-1"}, {"run", "w.yaml", "--max-cost", "1,50"},
		{"run", "w.yaml", "--model", "gpt"}, {"run", "w.yaml", "--allow-read", "none"}, {"run", "w.yaml", "--type", "T"},
		{"run", "w.yaml", "x", "-i", "w.yaml"}, {"graph", "w.yaml", "--format", "svg"}, {"runs", "prune", "--older-than", "week"},
		{hostile}, {"run", hostile},
	} {
		p := d.do(exitUsage, args...)
		require.Empty(t, p.out)
		require.NotEmpty(t, p.err)
		requireHarmless(t, p.err)
	}
	require.NoFileExists(t, d.store)
	require.Contains(t, d.do(exitOK, "--version").out, "agentmesh version ")
	require.Contains(t, d.do(exitOK, "completion", "bash").out, "__start_agentmesh")
}

func TestAFolderIsNoWorkflow(t *testing.T) {
	d := newDesk(t)
	d.do(exitOK, "init", "review")
	require.Contains(t, d.do(exitUsage, "run", "review", "--offline").err, filepath.Join("review", "workflow.yaml"))
}
