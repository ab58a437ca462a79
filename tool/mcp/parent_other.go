//go:build unix && !linux

package mcp

import "syscall"

// dieWithParent has no means here. The child sees its stdin close.
func dieWithParent(*syscall.SysProcAttr) {}
