package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	maxPathBytes = 4096
	maxDepth     = 64
	maxLinks     = 40 // as in Linux
)

var (
	errOutside   = errors.New("it leads out of the root; give a path relative to the root")
	errChanged   = errors.New("it was replaced while it was being opened; try again")
	errFolder    = errors.New("it is a folder")
	errNotFolder = errors.New("a folder was expected where there is a file")
	errSpecial   = errors.New("it is not a regular file")
)

// place is a file or folder, which need not exist, with no link on the way to it.
type place struct {
	root  *root
	parts []string // none for the root itself
}

func (p place) resource() string { return path.Join(p.root.ID, path.Join(p.parts...)) }

func (w *Workspace) locate(id, name string) (place, error) {
	at := slices.IndexFunc(w.roots, func(r *root) bool { return id == "" || r.ID == id })
	switch {
	case at < 0:
		return place{}, fmt.Errorf("there is no root %.64q. %s", id, w.describeRoots())
	case len(name) > maxPathBytes || strings.ContainsRune(name, 0):
		return place{}, errors.New("the path is too long, or has a NUL in it")
	}
	parts, err := resolve(w.roots[at].dir, name)
	if err != nil {
		return place{}, fmt.Errorf("path %q: %w", name, withoutPath(err))
	}
	return place{w.roots[at], parts}, nil
}

// resolve follows the links in name as the kernel would, dangling ones included.
func resolve(dir *os.Root, name string) (done []string, err error) {
	todo, err := split(name)
	for links := 0; err == nil && len(todo) > 0; {
		part := todo[0]
		todo = todo[1:]
		switch {
		case part == "" || part == ".":
			continue
		case part == ".." && len(done) > 0:
			done = done[:len(done)-1]
			continue
		case !filepath.IsLocal(part):
			return nil, errOutside
		case len(done) == maxDepth:
			return nil, fmt.Errorf("it is more than %d folders deep", maxDepth)
		}
		// What cannot be looked at is reported on opening it, once policy has had its say.
		target, notLink := dir.Readlink(path.Join(path.Join(done...), part))
		if notLink != nil {
			done = append(done, part)
			continue
		}
		if links++; links > maxLinks {
			return nil, errors.New("it has too many links, or a loop of them")
		}
		var more []string
		more, err = split(target)
		todo = append(more, todo...)
	}
	return done, err
}

func split(name string) ([]string, error) {
	if name = filepath.ToSlash(name); path.IsAbs(name) || filepath.VolumeName(name) != "" {
		return nil, errOutside
	}
	return strings.Split(name, "/"), nil
}

// openParent opens the folder that holds p, making it if create is set, and
// returns the name of p in it. It goes step by step because os.Root would follow
// a link that has been put in the way since policy allowed p.
func (p place) openParent(create bool) (dir *os.Root, name string, err error) {
	if dir, err = p.root.dir.OpenRoot("."); err != nil || len(p.parts) == 0 {
		return dir, ".", err
	}
	last := len(p.parts) - 1
	for _, part := range p.parts[:last] {
		parent := dir
		if create {
			err = makeFolder(parent, part)
		}
		if err == nil {
			dir, err = openFolder(parent, part)
		}
		if parent.Close(); err != nil {
			return nil, "", err
		}
	}
	return dir, p.parts[last], nil
}

func makeFolder(parent *os.Root, name string) error {
	switch err := parent.Mkdir(name, 0o777); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	if like, err := parent.Stat("."); err == nil {
		giveTo(like, func(uid, gid int) error { return parent.Lchown(name, uid, gid) })
	}
	return nil
}

// openFolder follows no link.
func openFolder(parent *os.Root, name string) (*os.Root, error) {
	seen, err := parent.Lstat(name)
	if err != nil || !seen.IsDir() {
		return nil, cmp.Or(err, errNotFolder)
	}
	dir, err := parent.OpenRoot(name + "/.") // the dot keeps it from waiting on a FIFO
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(seen, opened) {
		dir.Close()
		return nil, cmp.Or(err, errChanged)
	}
	return dir, nil
}

// statRegular describes a regular file, and refuses anything else.
func statRegular(dir *os.Root, name string) (fs.FileInfo, error) {
	info, err := dir.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errFolder
	case !info.Mode().IsRegular():
		return nil, errSpecial
	}
	return info, nil
}

// openRegular follows no link, and never waits on a FIFO or a device.
func openRegular(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	const attempts = 16 // an atomic write can come between the look and the opening
	for range attempts {
		seen, err := statRegular(dir, name)
		if err != nil {
			return nil, nil, err
		}
		file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, nil, err
		}
		if opened, err := file.Stat(); err == nil && opened.Mode().IsRegular() && os.SameFile(seen, opened) {
			return file, opened, nil
		}
		file.Close()
	}
	return nil, nil, errChanged
}
