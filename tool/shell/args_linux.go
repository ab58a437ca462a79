package shell

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/agentmesh/agentmesh/tool/workspace"
)

var (
	systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}
	// Of /etc, only what programs need to start, and to reach a network.
	systemFiles  = []string{"/etc/alternatives", "/etc/ld.so.cache"}
	networkFiles = []string{"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust"}
)

// mount is a folder of the user's choosing.
type mount struct {
	folder
	writable bool
}

func (s *Sandbox) mounts(j job) (mounts []mount) {
	for _, f := range s.folders {
		mounts = append(mounts, mount{folder: f})
	}
	for _, r := range j.roots {
		mounts = append(mounts, mount{folder{r.Path, mountPoint(r)}, r.Access == workspace.ReadWrite})
	}
	return mounts
}

// options returns what bubblewrap is to build. Nothing in it comes from a model.
func (s *Sandbox) options(j job, mounts []mount) []string {
	args := []string{
		// --unshare-all would go on without a user namespace. One of the command's own
		// would let it mount a file system of any size.
		"--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL",
		"--die-with-parent", "--new-session", "--hostname", "sandbox", "--clearenv",
	}
	add := func(more ...string) { args = append(args, more...) }
	for _, name := range slices.Sorted(maps.Keys(s.env)) {
		add("--setenv", name, s.env[name])
	}

	shown := slices.Clone(s.folders)
	for _, path := range systemFolders {
		if target, err := os.Readlink(path); err == nil {
			add("--symlink", target, path)
		} else {
			add("--ro-bind-try", path, path)
			shown = append(shown, folder{path, path})
		}
	}
	files := systemFiles
	if j.network {
		add("--share-net")
		files = slices.Concat(files, networkFiles)
	}
	for _, path := range files {
		add("--ro-bind-try", path, path)
	}

	size := strconv.FormatInt(j.limits.MaxTmpBytes, 10)
	add("--proc", "/proc", "--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm", "--size", size, "--tmpfs", "/tmp")
	for _, m := range mounts {
		if m.writable {
			add("--bind", m.source, m.target)
		} else {
			add("--ro-bind", m.source, m.target)
		}
	}
	// A root such as /usr/src/app must not show through /usr, where no policy governs it.
	for _, r := range s.roots {
		for _, f := range shown {
			if rel, err := filepath.Rel(f.source, r.Path); err == nil && filepath.IsLocal(rel) {
				add("--tmpfs", filepath.Join(f.target, rel), "--remount-ro", filepath.Join(f.target, rel))
			}
		}
	}
	// Both are in memory, with no limit on their size.
	add("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", mountPoint(j.roots[0]))
	return args
}

// commandLine returns what runs inside. The limits are set there, so that only the
// sandbox's own processes count.
func (s *Sandbox) commandLine(j job) []string {
	l := j.limits
	return append([]string{
		s.jail.prlimit, "--core=0",
		fmt.Sprint("--nproc=", uint64(l.MaxProcesses)+1), // one is bubblewrap's init
		// A second late, so that as a rule the watch comes first and names the limit.
		fmt.Sprint("--cpu=", int64(math.Ceil(l.MaxCPU.Seconds()))+1),
		// Not the address space, of which Go, Java and Node reserve far more than they use.
		fmt.Sprint("--data=", l.MaxMemoryBytes),
		fmt.Sprint("--fsize=", l.MaxFileBytes),
		"--",
	}, j.argv...)
}
