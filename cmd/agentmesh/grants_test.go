package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func (d *desk) link(target, path string) {
	if err := os.Symlink(target, path); err != nil {
		d.Skip("this system makes no links:", err)
	}
}

func TestAFileNamesOthersOnlyWhereItMayRead(t *testing.T) {
	d := newDesk(t)
	far := realPath(t.TempDir())
	secret := filepath.Join(far, "secret.yaml")
	d.write(secret, "hunter2: x")
	d.write(filepath.Join(far, "sub", "agent.yaml"), "role: R")
	d.link(secret, "link.yaml")
	d.link(filepath.Join(far, "sub"), "sub")
	d.write("inner.yaml", "agents: {a: {agentFile: '"+secret+"'}}")
	for _, file := range []string{
		"agents: {a: {agentFile: '" + secret + "'}}",
		"agents: {a: {agentFile: '" + filepath.Join(far, "none.yaml") + "'}}",
		"agents: {a: {agentFile: '" + realPath(".") + "/sub/../secret.yaml'}}",
		"agents: {a: {agent: {delegates: [{agentFile: link.yaml}]}}}",
		"agents: {a: {workflowFile: link.yaml}}",
		"agents: {a: {workflowFile: inner.yaml}}",
		"{workspaceFile: link.yaml, agents: {a: {text: x}}}",
	} {
		d.write("w.yaml", file)
		for _, command := range []string{"validate", "graph", "export", "run"} {
			p := d.do(exitNotGranted, command, "w.yaml")
			require.Contains(t, p.err, "--allow-read "+shellWord(far))
			require.NotContains(t, p.out+p.err, "hunter2")
		}
	}

	d.write("w.yaml", "agents: {a: {agentFile: sub/agent.yaml}}")
	require.Contains(t, d.do(exitOK, "validate", "w.yaml", "--allow-read", far).out, "needs --allow-read ")
	d.do(exitOK, "run", "w.yaml", "hi", "--offline", "--allow-read", far)

	d.write(".env", "PASSWORD=hunter2")
	d.write("w.yaml", "agents: {a: {agentFile: .env}}")
	require.NotContains(t, d.do(exitInvalid, "validate", "w.yaml").err, "hunter2")
}

func TestAGrantDoesNotFollowALaterLink(t *testing.T) {
	d := newDesk(t)
	require.NoError(t, os.Mkdir("out", 0o700))
	d.write("w.yaml", writerFile)
	id := decoded[report](d, exitPaused, "run", "w.yaml", "x", "--allow-write", "out").RunID
	require.NoError(t, os.Remove("out"))
	d.link(t.TempDir(), "out")
	d.do(exitSetup, "runs", "approve", id, "--resume")
	require.NoFileExists(t, "out/note.txt")
}

func TestAFileCannotWriteToItsStore(t *testing.T) {
	d := newDesk(t)
	require.NoError(t, os.Mkdir("out", 0o700))
	d.write("w.yaml", writerFile)
	require.Contains(t, d.do(exitNotGranted, "run", "w.yaml", "x", "--allow-write", ".", "--store", "out/new/runs.db").err, "--store")
	d.do(exitPaused, "run", "w.yaml", "x", "--allow-write", ".", "--store", "runs.db")
}

func TestSearchingNeedsTheNetwork(t *testing.T) {
	d := newDesk(t)
	for _, agent := range []string{"model: 'a/b:online'", "options: {serverTools: [{type: 'openrouter:web_search'}]}"} {
		d.write("w.yaml", "agents: {a: {agent: {"+agent+"}}}")
		require.Contains(t, d.do(exitOK, "validate", "w.yaml").out, "needs --allow-network")
	}
	d.write("w.yaml", agentFile)
	require.Contains(t, d.do(exitNotGranted, "run", "w.yaml", "hi", "--offline", "--model", "a/b:online").err, "--allow-network")
	d.do(exitOK, "run", "w.yaml", "hi", "--offline", "--model", "a/b:online", "--allow-network")
}
