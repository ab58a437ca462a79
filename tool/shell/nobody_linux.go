package shell

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// The kernel exempts root from the limit on processes, even inside a user
// namespace. So a host that runs as root starts bubblewrap as nobody, and shows it
// each folder through an ID-mapped mount, in which the files of the folder's owner
// are nobody's. On disk, no owner changes.
const nobody = 65534

var errAsRoot = errors.New("run the program as an ordinary user; as root it needs CAP_SYS_ADMIN, and writable roots " +
	"on a file system with ID-mapped mounts, such as ext4, XFS or Btrfs")

// stageForNobody moves this thread into a mount namespace of its own, mounts the
// folders there where nobody can reach them, and changes their sources to match.
func stageForNobody(mounts []mount) error {
	if err := stage(mounts); err != nil {
		return fmt.Errorf("%w; %w", err, errAsRoot)
	}
	return nil
}

func stage(mounts []mount) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	// From here on, nothing that is mounted shows on the host.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	trees := make([]int, len(mounts))
	for i, m := range mounts {
		tree, err := unix.OpenTree(unix.AT_FDCWD, m.source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return &os.PathError{Op: "open_tree", Path: m.source, Err: err}
		}
		defer unix.Close(tree)
		// Unmapped, a read-only folder still shows what everyone may read.
		if err := mapOwner(tree); err != nil && m.writable {
			return &os.PathError{Op: "map the owner of", Path: m.source, Err: err}
		}
		trees[i] = tree
	}
	// Only now, since the folders may be in /tmp themselves.
	if err := unix.Mount("tmpfs", "/tmp", "tmpfs", 0, "mode=755"); err != nil {
		return os.NewSyscallError("mount", err)
	}
	for i, tree := range trees {
		mounts[i].source = fmt.Sprint("/tmp/", i)
		if err := os.Mkdir(mounts[i].source, 0o755); err != nil {
			return err
		}
		if err := unix.MoveMount(tree, "", unix.AT_FDCWD, mounts[i].source, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return os.NewSyscallError("move_mount", err)
		}
	}
	return nil
}

// mapOwner makes the owner of a detached mount appear as nobody.
func mapOwner(tree int) error {
	var owner unix.Stat_t
	if err := unix.Fstat(tree, &owner); err != nil {
		return err
	}
	// The kernel takes the mapping from a user namespace, and only a process can make one.
	holder := exec.Command("/bin/cat")
	holder.Env = []string{}
	holder.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: int(owner.Uid), HostID: nobody, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: int(owner.Gid), HostID: nobody, Size: 1}},
		Setpgid:     true,
	}
	input, err := holder.StdinPipe()
	if err == nil {
		err = holder.Start()
	}
	if err != nil {
		return err
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
	input.Close()
	_ = holder.Wait() // it has served, however it ends
	if err != nil {
		return err
	}
	defer namespace.Close()
	return unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE,
		&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd())})
}
