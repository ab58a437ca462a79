package shell

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/tool/workspace"
)

// Config says what commands get beside the roots. Every field is optional.
type Config struct {
	// ReadOnlyFolders are further folders of the host, such as a toolchain's.
	// Commands find them at the same absolute paths, whatever the policy.
	ReadOnlyFolders []string
	// Env is the whole environment of a command. The model can read it.
	Env map[string]string
	// Network makes [Sandbox.Tool] declare tool.Network. A command then shares the
	// host's network, loopback included, if a policy grants network access.
	Network bool
	Limits
}

// Limits bound one command with all that it starts. Zero means the default.
type Limits struct {
	// Timeout is by the clock. The default is two minutes.
	Timeout time.Duration
	// MaxCPU is processor time. The default is five minutes.
	MaxCPU time.Duration
	// MaxMemoryBytes defaults to 2 GiB. The kernel holds each process to it, and to
	// MaxCPU; the sums over all processes are checked 20 times a second.
	MaxMemoryBytes int64
	// MaxProcesses counts threads too. The default is 256.
	MaxProcesses int
	// MaxOutputBytes is how much output is kept: its start and its end. The default
	// is 32 KiB.
	MaxOutputBytes int
	// MaxTmpBytes is the size of /tmp, and again of /dev/shm. Both are in memory,
	// beside MaxMemoryBytes. The default is 512 MiB.
	MaxTmpBytes int64
	// MaxFileBytes is the most that a file can grow to. The default is 1 GiB.
	MaxFileBytes int64
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Timeout:        cmp.Or(l.Timeout, 2*time.Minute),
		MaxCPU:         cmp.Or(l.MaxCPU, 5*time.Minute),
		MaxMemoryBytes: cmp.Or(l.MaxMemoryBytes, 2<<30),
		MaxProcesses:   cmp.Or(l.MaxProcesses, 256),
		MaxOutputBytes: cmp.Or(l.MaxOutputBytes, 32<<10),
		MaxTmpBytes:    cmp.Or(l.MaxTmpBytes, 512<<20),
		MaxFileBytes:   cmp.Or(l.MaxFileBytes, 1<<30),
	}
}

func (c Config) validate() (err error) {
	l := c.Limits
	if min(l.Timeout, l.MaxCPU) < 0 || min(l.MaxMemoryBytes, l.MaxTmpBytes, l.MaxFileBytes) < 0 || min(l.MaxProcesses, l.MaxOutputBytes) < 0 {
		err = errors.New("a limit is negative; leave it zero for the default")
	}
	for name, value := range c.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			err = errors.Join(err, fmt.Errorf("variable %q: a name is not empty and has no =, and neither it nor its value has a NUL", name))
		}
	}
	return err
}

// folder is one of the host's, at source, that commands see at target.
type folder struct{ source, target string }

// ownFolders are those that the sandbox makes for itself.
var ownFolders = []string{"/workspace", "/proc", "/dev"}

func resolveFolders(paths []string, roots []workspace.Root) (folders []folder, err error) {
	for _, path := range paths {
		f, err := resolveFolder(path, roots)
		if err != nil {
			return nil, fmt.Errorf("read-only folder %q: %w", path, err)
		}
		folders = append(folders, f)
	}
	return folders, nil
}

func resolveFolder(path string, roots []workspace.Root) (f folder, err error) {
	if !filepath.IsAbs(path) {
		return f, errors.New("the path is not absolute")
	}
	f.target = filepath.Clean(path)
	if f.source, err = filepath.EvalSymlinks(path); err != nil {
		return f, err
	}
	if info, err := os.Stat(f.source); err != nil || !info.IsDir() {
		return f, cmp.Or(err, errors.New("it is not a folder"))
	}
	taken := func(own string) bool { return within(own, f.target) || within(own, f.source) }
	if within(f.target, "/tmp") || slices.ContainsFunc(ownFolders, taken) {
		return f, errors.New("the sandbox has its own /tmp, /workspace, /proc and /dev")
	}
	for _, r := range roots {
		if within(r.Path, f.source) {
			return f, fmt.Errorf("it is in the root %q, and would show that whatever the policy", r.ID)
		}
	}
	return f, nil
}

// within reports whether inner is outer, or lies below it.
func within(outer, inner string) bool {
	rel, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(rel)
}
