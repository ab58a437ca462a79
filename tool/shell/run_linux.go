package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const exitKilled = 128 + int(unix.SIGKILL)

// run returns once every process of the job has gone.
func (s *Sandbox) run(ctx context.Context, j job) (out outcome, err error) {
	if err := ctx.Err(); err != nil {
		return out, err
	}
	onOwnThread(func() {
		mounts := s.mounts(j)
		if s.jail.asNobody {
			if err = stageForNobody(mounts); err != nil {
				return
			}
		}
		out, err = s.launch(ctx, j, mounts)
	})
	return out, err
}

// onOwnThread runs work on a thread that ends with it. Bubblewrap dies with the
// thread that started it, and a mount namespace belongs to a thread too.
func onOwnThread(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			work()
			return
		}
		// The main thread cannot end. Held here, it is not the one that comes next.
		defer runtime.UnlockOSThread()
		onOwnThread(work)
	}()
	<-done
}

func (s *Sandbox) launch(ctx context.Context, j job, mounts []mount) (outcome, error) {
	var files openFiles
	defer files.close()
	// In a file, the variables' values stay out of the host's list of processes.
	options := files.holding([]byte(strings.Join(s.options(j, mounts), "\x00") + "\x00"))
	filter := files.holding(s.jail.filter)
	status, statusEnd := files.pipe()
	blockEnd, unblock := files.pipe()
	passed, err := passOnly(options, filter, statusEnd, blockEnd)
	if err = cmp.Or(files.err, err); err != nil {
		return outcome{}, err
	}

	text := &output{limit: j.limits.MaxOutputBytes}
	cmd := exec.Command(s.jail.bwrap, append([]string{"--args", "3", "--seccomp", "4", "--json-status-fd", "5", "--block-fd", "6", "--"}, s.commandLine(j)...)...)
	cmd.ExtraFiles = passed
	cmd.Env = []string{} // a command can read that of bubblewrap's init
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", text, text
	// In a group of its own, it is spared the terminal's Ctrl-C, and ends through ctx.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if s.jail.asNobody {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	if err := cmd.Start(); err != nil {
		return outcome{}, err
	}
	statusEnd.Close()

	exitCode, stop := supervise(ctx, j.limits, status, unblock, func() { _ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) })
	waitErr := cmd.Wait()
	if reached, ok := errors.AsType[limitError](stop); ok {
		return outcome{text.String(), exitKilled, reached}, nil
	}
	if stop != nil || exitCode == nil {
		return outcome{}, cmp.Or(stop, fmt.Errorf("%s (%w)", strings.TrimSpace(text.String()), cmp.Or(waitErr, io.ErrUnexpectedEOF)))
	}
	return outcome{output: text.String(), exitCode: *exitCode}, nil
}

// supervise follows bubblewrap's reports until the sandbox is empty. It returns
// the exit code, if the command started, and why it was stopped, if it was.
func supervise(ctx context.Context, limits Limits, status io.Reader, unblock io.Closer, killBubblewrap func()) (exitCode *int, stop error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Timeout, errTime)
	defer cancel()
	started, ended := make(chan int, 1), make(chan struct{})
	var code *int
	go func() {
		defer close(ended)
		for reports := json.NewDecoder(status); code == nil; {
			var report struct {
				Init     int  `json:"child-pid"`
				ExitCode *int `json:"exit-code"`
			}
			if reports.Decode(&report) != nil {
				return
			}
			if code = report.ExitCode; report.Init != 0 {
				started <- report.Init
			}
		}
	}()

	select {
	case <-ended:
	case <-ctx.Done():
		stop = context.Cause(ctx)
	case pid := <-started:
		// The command waits until there is a handle with which to end it.
		if handle, err := unix.PidfdOpen(pid, 0); err == nil {
			unblock.Close()
			stop = watch(ctx, pid, limits, ended)
			killAll(handle)
		} else if !errors.Is(err, unix.ESRCH) { // if it has gone, bubblewrap says why
			stop = os.NewSyscallError("pidfd_open", err)
		}
	}
	if stop != nil {
		killBubblewrap()
	}
	<-ended
	return code, stop
}

// killAll kills the sandbox's init, waits for it, and closes the handle. The kernel
// lets an init end only after every other process of its namespace.
func killAll(handle int) {
	defer unix.Close(handle)
	_ = unix.PidfdSendSignal(handle, unix.SIGKILL, nil, 0) // it may have ended by itself
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
