//go:build !unix

package workspace

import "io/fs"

// giveTo has nothing to do where files have no numeric owners.
func giveTo(fs.FileInfo, func(uid, gid int) error) {}
