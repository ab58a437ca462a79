//go:build unix

package mcp

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives the child a process group, by which all that it starts is ended with it. That
// also keeps a terminal's Ctrl-C from it, so that a run can finish the call that it is making.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
}

func interrupt(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) } // it may have ended

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) } // the group may be empty
