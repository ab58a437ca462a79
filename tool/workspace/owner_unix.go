//go:build unix

package workspace

import (
	"io/fs"
	"os"
	"syscall"
)

// giveTo hands something new to the owner of like. Otherwise a process that runs
// as root would take each file that it writes away from the folder's user.
func giveTo(like fs.FileInfo, chown func(uid, gid int) error) {
	if owner, ok := like.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		_ = chown(int(owner.Uid), int(owner.Gid)) // not every file system has owners
	}
}
