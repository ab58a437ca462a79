package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// jobVariable holds the job of a child. Unlike a flag, it also suits a test binary.
const jobVariable = "AGENTMESH_BENCH_JOB"

// job is what a child process does. One field is set.
type job struct {
	// Dialogue, Burst and Bulky have it serve that workload, and report its address.
	Dialogue *remote
	Burst    *burst
	Bulky    *bulky
	// Weigh has it report a figure.
	Weigh *weighing
}

// spawn runs this program again to do j, and waits for its report. The child
// ends when f is closed, or when this process dies.
func spawn(f *fixture, j job, report any) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(j)
	if err != nil {
		return err
	}
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), jobVariable+"="+string(encoded))
	cmd.Stderr = os.Stderr
	lifeline, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	f.onClose(func() error { return errors.Join(lifeline.Close(), cmd.Wait()) })
	if err := json.NewDecoder(out).Decode(report); err != nil {
		return fmt.Errorf("the child process gave no report: %w", err)
	}
	return nil
}

// actAsChild returns only if this process was not started by spawn.
func actAsChild() {
	encoded := os.Getenv(jobVariable)
	if encoded == "" {
		return
	}
	go func() {
		if err := do(encoded); err != nil {
			fatal(err)
		}
	}()
	// However the parent ends, the system closes its end of the pipe.
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func do(encoded string) error {
	var j job
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		return err
	}
	report := json.NewEncoder(os.Stdout).Encode
	switch {
	case j.Dialogue != nil:
		return report(serve(j.Dialogue.handler(), j.Dialogue.HTTP2))
	case j.Burst != nil:
		return report(serve(j.Burst.handler(), false))
	case j.Bulky != nil:
		return report(serve(j.Bulky.handler(), false))
	case j.Weigh != nil:
		fig, err := j.Weigh.here()
		if err != nil {
			return err
		}
		return report(fig)
	default:
		return fmt.Errorf("%s names no job", jobVariable)
	}
}
