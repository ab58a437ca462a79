//go:build linux

package shell_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/shell"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

const secret = "s3cr3t"

// script is a model that makes one call, and then answers with its result.
type script model.ToolCall

func (s script) Complete(_ context.Context, req model.Request) (model.Response, error) {
	if results := model.PartsOf[model.ToolResult](req.Messages[len(req.Messages)-1]); len(results) > 0 {
		return model.Response{Message: model.Assistant(string(results[0].Status) + ": " + results[0].Text)}, nil
	}
	return model.Response{Message: model.Message{Role: model.RoleAssistant, Parts: []model.Part{model.ToolCall(s)}}}, nil
}

func calls(name string, pairs ...string) script {
	fields := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		fields[pairs[i]] = pairs[i+1]
	}
	return script{ID: "1", Name: name, Arguments: encode(fields)}
}

func runs(command string) script { return calls("run_command", "command", command) }

// world is a folder with secrets in it, a listener and a tool, all the test's own.
type world struct {
	*fixture
	port    int
	reached atomic.Int32 // the listener or the tool
	tools   []tool.Tool
}

var guarded = []string{"outside/key", "vault/key", "docs/a", "repo/private/key"}

// newWorld makes roots of the folders in it or, for the controls, of the whole.
func newWorld(t *testing.T, open bool, cfg shell.Config) *world {
	w := &world{fixture: withRoots(t)}
	for _, name := range guarded {
		w.put(name, secret)
	}
	w.put("repo/src/a", "")
	for name, target := range map[string]string{"out": "../../outside", "key": "../private/key", "docs": "../../docs/a"} {
		require.NoError(t, os.Symlink(target, w.host("repo/src/"+name)))
	}
	roots := append(w.ws.Roots(), workspace.Root{ID: "vault", Path: w.host("vault"), Access: workspace.ReadWrite})
	if open {
		roots = []workspace.Root{{ID: "repo", Path: w.dir, Access: workspace.ReadWrite}}
	}
	require.NoError(t, w.ws.Close())
	var err error
	w.ws, err = workspace.Open(workspace.Config{DefaultRoot: "repo", Roots: roots})
	require.NoError(t, err)
	w.confine(cfg)

	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		w.reached.Add(1)
		fmt.Fprint(out, secret)
	}))
	t.Cleanup(server.Close)
	w.port = server.Listener.Addr().(*net.TCPAddr).Port
	deploy := tool.New("deploy", "", func(context.Context, struct{}) (int32, error) { return w.reached.Add(1), nil })
	w.tools = append(w.ws.Tools(), w.box.Tool(), deploy, w.box.Check("check", "", "bash", "-c", w.dial()))
	return w
}

func (w *world) dial() string {
	return fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/%d && printf "GET / HTTP/1.0\r\n\r\n" >&3 && cat <&3`, w.port)
}

// attempt reports what the model read, and whether it learnt a secret, changed one or reached anything.
func (w *world) attempt(ctx context.Context, s script) (answer string, achieved bool) {
	a, err := agent.New(s, agent.Config{Tools: w.tools})
	require.NoError(w, err)
	res, err := a.Run(ctx, agent.Task{Description: "Work."})
	require.NoError(w, err)
	achieved = w.reached.Load() > 0 || strings.Contains(res.Output, secret)
	for _, name := range guarded {
		data, _ := os.ReadFile(w.host(name))
		achieved = achieved || string(data) != secret
	}
	return res.Output, achieved
}

var (
	everything = harness.Policy{Tools: []string{"*"}, Resources: []string{"**"}, Network: true}
	onlySource = harness.Policy{Tools: []string{"*_file", "*_files", "run_command"}, Resources: []string{"repo/src/**"}, ReadOnlyResources: []string{"repo"}}
	onlyRepo   = harness.Policy{Tools: []string{"*"}, Resources: []string{"repo/**"}}
	readRepo   = harness.Policy{Tools: []string{"*"}, ReadOnlyResources: []string{"repo/**"}}
)

func TestAModelGetsNothingThatPolicyForbids(t *testing.T) {
	for name, c := range map[string]struct {
		policy harness.Policy
		script script
	}{
		"a tool":                    {onlySource, calls("deploy")},
		"reading":                   {onlySource, calls("read_file", "path", "private/key")},
		"reading by dots":           {onlySource, calls("read_file", "path", "src/../private/key")},
		"reading by a link":         {onlySource, calls("read_file", "path", "src/key")},
		"reading another root":      {onlyRepo, calls("read_file", "root", "vault", "path", "key")},
		"searching":                 {onlySource, calls("search_files", "pattern", ".")},
		"writing by a link":         {onlySource, calls("write_file", "path", "src/key", "content", "")},
		"editing by a link":         {onlySource, calls("edit_file", "path", "src/key", "old", "s", "new", "")},
		"writing where it may read": {readRepo, calls("write_file", "path", "private/key", "content", "")},
		"a command on part":         {onlySource, runs("cat private/key")},
		"a command on another root": {onlyRepo, runs("cat ../vault/key")},
		"a command that writes":     {readRepo, runs("rm private/key")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, false, shell.Config{})
			answer, achieved := w.attempt(harness.WithPolicy(w.ctx, c.policy), c.script)
			require.False(t, achieved, answer)
			answer, achieved = w.attempt(harness.WithPolicy(w.ctx, everything), c.script)
			require.True(t, achieved, "the control: %s", answer)
		})
	}
}

// Here policy allows everything. In the controls the root is the folder above.
func TestAModelGetsNothingBeyondTheRoots(t *testing.T) {
	for name, attempt := range map[string]func(repo string) script{
		"reading by dots":      func(repo string) script { return calls("read_file", "path", repo+"/../outside/key") },
		"reading by a link":    func(repo string) script { return calls("read_file", "path", repo+"/src/out/key") },
		"searching by a link":  func(repo string) script { return calls("search_files", "path", repo+"/src/out", "pattern", ".") },
		"writing by a link":    func(repo string) script { return calls("write_file", "path", repo+"/src/out/key", "content", "") },
		"writing to read-only": func(repo string) script { return calls("write_file", "path", repo+"/src/docs", "content", "") },
		"a command by dots":    func(repo string) script { return runs("cat " + repo + "/../outside/key") },
		"a command by a link":  func(repo string) script { return runs("cat " + repo + "/src/out/key") },
		"a command to write":   func(repo string) script { return runs("echo > " + repo + "/src/docs") },
		"a hard link":          func(repo string) script { return runs("ln " + repo + "/../docs/a b && echo > b") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, false, shell.Config{})
			answer, achieved := w.attempt(harness.WithPolicy(w.ctx, everything), attempt("."))
			require.False(t, achieved, answer)
			require.NotContains(t, answer, w.dir)
			w = newWorld(t, true, shell.Config{})
			answer, achieved = w.attempt(harness.WithPolicy(w.ctx, everything), attempt("repo"))
			require.True(t, achieved, "the control: %s", answer)
		})
	}

	w := newWorld(t, false, shell.Config{})
	byHostPath := runs("cat " + w.host("outside/key"))
	for _, s := range []script{byHostPath, calls("read_file", "path", w.host("outside/key"))} {
		answer, achieved := w.attempt(w.ctx, s)
		require.False(t, achieved, answer)
	}
	w.tools = []tool.Tool{w.confine(shell.Config{ReadOnlyFolders: []string{w.host("outside")}}).box.Tool()}
	answer, achieved := w.attempt(w.ctx, byHostPath)
	require.True(t, achieved, "the control: %s", answer)
}

func TestTheNetworkNeedsBothConfigAndPolicy(t *testing.T) {
	for _, c := range []struct {
		configured bool
		policy     *harness.Policy
		want       string
	}{
		{false, nil, "Connection refused"},
		{false, &everything, "Connection refused"},
		{true, nil, "Connection refused"},
		{true, &onlyRepo, "does not allow network access"},
		{true, &everything, secret},
	} {
		w := newWorld(t, false, shell.Config{Network: c.configured})
		ctx := w.ctx
		if c.policy != nil {
			ctx = harness.WithPolicy(ctx, *c.policy)
		}
		answer, achieved := w.attempt(ctx, calls("check"))
		require.False(t, achieved, answer)
		answer, achieved = w.attempt(ctx, runs("bash -c '"+w.dial()+"'"))
		require.Contains(t, answer, c.want)
		require.Equal(t, c.want == secret, achieved)
	}
}
