//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

// process is the command as a child, whose stderr or terminal the test reads.
type process struct {
	*desk
	cmd  *exec.Cmd
	from io.Reader
	seen string
	read int // how much of seen has been matched
}

func (d *desk) process(args ...string) *process {
	self, err := os.Executable()
	require.NoError(d, err)
	p := &process{desk: d, cmd: exec.CommandContext(d.Context(), self, args...)}
	p.cmd.Env = append(os.Environ(), asProgram+"=1", "TERM=xterm", "GORACE=atexit_sleep_ms=0")
	return p
}

func (d *desk) spawn(args ...string) *process { return d.process(args...).start() }

func (p *process) start() *process {
	var err error
	p.from, err = p.cmd.StderrPipe()
	require.NoError(p, err)
	require.NoError(p, p.cmd.Start())
	return p
}

func (d *desk) atTerminal(args ...string) (p *process, typeIn func(string)) {
	p = d.process(args...)
	terminal, err := pty.StartWithSize(p.cmd, &pty.Winsize{Cols: 80, Rows: 24})
	require.NoError(d, err)
	d.Cleanup(func() { _ = terminal.Close() })
	p.from = terminal
	return p, func(keys string) {
		_, err := terminal.WriteString(keys)
		require.NoError(d, err)
	}
}

// await reads on until text has come.
func (p *process) await(text string) {
	p.Helper()
	for buf := make([]byte, 4096); !strings.Contains(p.seen[p.read:], text); {
		n, err := p.from.Read(buf)
		p.seen += string(buf[:n])
		require.NoError(p, err, "waiting for %q in %q", text, p.seen)
	}
	p.read += strings.Index(p.seen[p.read:], text) + len(text)
}

func (p *process) end(want exitCode) string {
	p.Helper()
	rest, _ := io.ReadAll(p.from) // a terminal ends with an error
	_ = p.cmd.Wait()
	require.EqualValues(p, want, p.cmd.ProcessState.ExitCode(), "%s%s", p.seen, rest)
	return p.seen + string(rest)
}

func TestAnInterruptedRunPaysForNoFinishedCallTwice(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			d := newDesk(t)
			d.do(exitOK, "init", "review")
			srv, stalled := d.service(), make(chan struct{})
			var merges atomic.Int32
			srv.Handle(func(req openroutertest.Request) openroutertest.Reply {
				if strings.Contains(req.SystemText(), "Editor") && merges.Add(1) == 1 {
					close(stalled)
					return openroutertest.Fail(openroutertest.Silence{})
				}
				return openroutertest.Say(`{"decision":"revise","reason":"r","changes":[]}`)
			})
			p := d.spawn("run", "review/workflow.yaml", "Ship it.")
			<-stalled
			require.NoError(t, p.cmd.Process.Signal(signal))
			resume := regexp.MustCompile(`agentmesh (runs resume \w+)`).FindStringSubmatch(p.end(exitInterrupted))
			require.Equal(t, run.Suspended, decoded[[]summary](d, exitOK, "runs", "list")[0].Status)

			require.NoError(t, os.RemoveAll("review"))
			t.Chdir(t.TempDir())
			out, err := d.process(strings.Fields(resume[1])...).cmd.Output()
			require.NoError(t, err)
			require.Contains(t, string(out), `"revise"`)
			require.Len(t, srv.Requests(), 5+1, "only the call that was in flight is made again")
		})
	}
}

func TestASecondSignalEndsAProcessThatIsStuck(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", echoFile)
	d.write("in.txt", strings.Repeat("more than a pipe holds\n", 50_000))
	p := d.process("run", "w.yaml", "-i", "in.txt")
	_, err := p.cmd.StdoutPipe() // which nobody reads
	require.NoError(t, err)
	p.start()
	p.await("Completed")
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGINT))
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
	require.Contains(t, p.end(exitInterrupted), "stopped at once")
}

func TestTheDefaultStoreIsPrivate(t *testing.T) {
	d := newDesk(t)
	state := t.TempDir()
	t.Setenv("AGENTMESH_STORE", "")
	t.Setenv("XDG_STATE_HOME", state)
	d.write("w.yaml", echoFile)
	d.spawn("run", "w.yaml", "hi").end(exitOK)
	info, err := os.Stat(filepath.Join(state, "agentmesh"))
	require.NoError(t, err)
	require.EqualValues(t, 0o700, info.Mode().Perm())
}

func TestATerminalIsAsked(t *testing.T) {
	d := newDesk(t)
	t.Setenv("NO_COLOR", "1")
	d.write("w.yaml", `
name: "n\e[2J"
agents:
  "who\u202e": {ask: 'Who, for {{ input }}?'}
  gate: {dependsOn: ["who\u202e"], approval: 'Go on?', text: '{{ input }} {{ outputs["who\u202e"] }}'}
`)
	p, typeIn := d.atTerminal("run", "w.yaml", hostile)
	p.await("Your answer")
	typeIn("Ada\n")
	p.await("Approve?")
	typeIn("\n")
	p.await("Approve?")
	typeIn("y\n")
	screen := p.end(exitOK)
	require.Contains(t, screen, "z Ada\r\n")
	require.Greater(t, strings.LastIndex(screen, "\x1b[?25h"), strings.LastIndex(screen, "\x1b[?25l"))
	own := regexp.MustCompile("\x1b\\[(\\?\\d+[hl]\r?|\\d*A|K|J)|\r+\n")
	requireHarmless(t, own.ReplaceAllString(screen, ""))

	id := decoded[[]summary](d, exitOK, "runs", "list")[0].RunID
	p, _ = d.atTerminal("runs", "show", id)
	requireHarmless(t, strings.ReplaceAll(p.end(exitOK), "\r\n", "\n"))
}

func TestATerminalSettlesAWriteThatWasCutOff(t *testing.T) {
	d := newDesk(t)
	for keys, want := range map[string]harness.Decision{"d\nreceipt 7\n": {Answer: []byte(`"receipt 7"`)}, "again\n": {Approved: true}, "F\n": {}} {
		s := &session{console: newConsole(strings.NewReader(keys), io.Discard, io.Discard)}
		got, err := s.askAbout(d.Context(), harness.Pause{Kind: harness.PauseUnknown})
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestLeavingAPrompt(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", "name: w\nagents: {gate: {approval: 'Go?', text: x}}\n")
	for keys, want := range map[string]exitCode{"l\n": exitPaused, "\x04": exitPaused, "\x03": exitInterrupted, "n\n": exitFailed} {
		p, typeIn := d.atTerminal("run", "w.yaml")
		p.await("Approve?")
		typeIn(keys)
		require.Equal(t, want != exitFailed, strings.Contains(p.end(want), "runs approve"), "%q", keys)
	}
	p, _ := d.atTerminal("run", "w.yaml", "--no-prompt")
	p.end(exitPaused)
}

func TestWhatIsTypedAheadApprovesNothing(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", "agents: {a: {approval: 'First?', text: x}, b: {dependsOn: a, approval: 'Second?', text: x}}\n")
	p, typeIn := d.atTerminal("run", "w.yaml")
	p.await("Approve?")
	typeIn("y\ny\n")
	p.await("Approve?")
	typeIn("l\n")
	p.end(exitPaused)
}

func TestARunOutlivesTheReaderOfItsProgress(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", echoFile)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer writer.Close()
	p := d.process("run", "w.yaml", "hi")
	p.cmd.Stderr = writer
	out, err := p.cmd.Output()
	require.NoError(t, err)
	require.Equal(t, "hi", string(out))
}
