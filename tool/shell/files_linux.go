package shell

import (
	"cmp"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// passOnly returns the ExtraFiles with which a child gets these files and no others.
// A descriptor that this process inherited would otherwise pass on through
// bubblewrap, and lead out of the sandbox. A nil in its place closes it.
func passOnly(files ...*os.File) ([]*os.File, error) {
	open, err := os.ReadDir("/proc/self/fd")
	const standard = 3
	count := len(files)
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name()) // all are numbers
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			count = max(count, fd+1-standard)
		}
	}
	return append(files, make([]*os.File, count-len(files))...), err
}

// openFiles opens files that are closed together, and keeps the first error.
type openFiles struct {
	files []*os.File
	err   error
}

func (o *openFiles) pipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	o.files, o.err = append(o.files, r, w), cmp.Or(o.err, err)
	return r, w
}

// holding returns a file in memory, ready to be read.
func (o *openFiles) holding(data []byte) *os.File {
	fd, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	file := os.NewFile(uintptr(fd), "sandbox")
	if err == nil {
		_, err = file.WriteAt(data, 0)
	}
	o.files, o.err = append(o.files, file), cmp.Or(o.err, err)
	return file
}

func (o *openFiles) close() {
	for _, file := range o.files {
		file.Close()
	}
}
