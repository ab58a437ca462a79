//go:build unix

package main

import "golang.org/x/sys/unix"

// dropTypedAhead discards the lines that wait in a terminal. Unlike tcflush, select is
// the same call on every Unix.
func dropTypedAhead(terminal uintptr) {
	fd, line := int(terminal), make([]byte, 4096)
	for {
		var waiting unix.FdSet
		waiting.Set(fd)
		n, err := unix.Select(fd+1, &waiting, nil, nil, &unix.Timeval{})
		if n > 0 {
			n, err = unix.Read(fd, line)
		}
		if n <= 0 && err != unix.EINTR {
			return
		}
	}
}
