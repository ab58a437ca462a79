// Package site remembers the line of a user's program that declared something,
// so that an error found later can point at it.
package site

import (
	"fmt"
	"path"
	"runtime"
)

// Site is a line of code. The zero value is an unknown one.
type Site struct{ pc uintptr }

// OfCaller returns the line that called the function which calls OfCaller.
func OfCaller() Site {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	return Site{pc[0]}
}

// String returns a place such as "main.go:41".
func (s Site) String() string {
	if s.pc == 0 {
		return "unknown line"
	}
	frame := s.frame()
	return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
}

// Func returns the function that the line is in, such as "main.NewIndex".
func (s Site) Func() string { return path.Base(s.frame().Function) }

func (s Site) frame() runtime.Frame {
	frame, _ := runtime.CallersFrames([]uintptr{s.pc}).Next()
	return frame
}
