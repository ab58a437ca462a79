package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	watchInterval = 50 * time.Millisecond
	// maxBlind is how many looks in a row may fail. Some do, while the sandbox is
	// being built or torn down.
	maxBlind = 200
	// clockTick is the unit of times in /proc.
	clockTick = 10 * time.Millisecond
)

// watch returns nil once the command has ended, or else why it must be stopped. The
// kernel limits each process by itself; this limits their sum.
func watch(ctx context.Context, initPID int, limits Limits, ended <-chan struct{}) error {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for blind := 0; ; {
		select {
		case <-ended:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		switch used, err := measure(initPID); {
		case err != nil:
			if blind++; blind > maxBlind {
				return fmt.Errorf("its memory and processor time cannot be measured: %w", err)
			}
		case used.memory > limits.MaxMemoryBytes:
			return errMemory
		case used.cpu > limits.MaxCPU:
			return errCPU
		default:
			blind = 0
		}
	}
}

type usage struct {
	memory int64
	cpu    time.Duration
}

// measure adds up the processes in the sandbox's own /proc.
func measure(initPID int) (used usage, err error) {
	proc, err := os.OpenRoot(fmt.Sprintf("/proc/%d/root/proc", initPID))
	if err != nil {
		return used, err
	}
	defer proc.Close()
	if _, err := proc.Readlink("self"); err == nil { // only the host's /proc knows the reader
		return used, errors.New("the sandbox has not been built")
	}
	pids, err := numbersIn(proc, ".")
	// Parents come first as a rule, so a child that is reaped meanwhile does not count twice.
	for _, pid := range pids {
		used.cpu += cpuOf(proc, pid)
		used.memory += memoryOf(proc, pid)
	}
	return used, err
}

func numbersIn(proc *os.Root, name string) ([]string, error) {
	dir, err := proc.Open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	return slices.DeleteFunc(names, func(name string) bool { return name[0] < '0' || name[0] > '9' }), err
}

// cpuOf includes the children that the process has reaped.
func cpuOf(proc *os.Root, pid string) (cpu time.Duration) {
	data, _ := proc.ReadFile(pid + "/stat") // a process that has gone uses nothing
	const utime, cstime = 11, 14            // among the fields after the name, which may hold anything
	if fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:])); len(fields) > cstime {
		for _, field := range fields[utime : cstime+1] {
			ticks, _ := strconv.ParseInt(field, 10, 64)
			cpu += time.Duration(ticks) * clockTick
		}
	}
	return cpu
}

// memoryOf leaves out the pages of files, which the kernel can take back.
func memoryOf(proc *os.Root, pid string) (size int64) {
	// Any living thread shows the process's memory, but the first may have ended.
	threads, _ := numbersIn(proc, pid+"/task")
	for _, thread := range threads {
		status, _ := proc.ReadFile(pid + "/task/" + thread + "/status")
		for line := range strings.Lines(string(status)) {
			if key, value, _ := strings.Cut(line, ":"); key == "RssAnon" || key == "RssShmem" || key == "VmSwap" {
				kib, _ := strconv.ParseInt(strings.Trim(value, " \tkB\n"), 10, 64)
				size += kib << 10
			}
		}
		if size > 0 {
			break
		}
	}
	return size
}
