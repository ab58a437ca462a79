package shell

import (
	"encoding/binary"
	"fmt"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// absentCalls fail as on a kernel without them, which programs are ready for.
var absentCalls = []uint32{
	// These hold memory that no process is charged with.
	unix.SYS_MEMFD_CREATE, unix.SYS_SHMGET, unix.SYS_MSGGET, unix.SYS_SEMGET, sysMemfdSecret,
	// The host's keyring is inherited through every namespace.
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	// These make files with a mode that the filter cannot see.
	unix.SYS_OPENAT2, unix.SYS_IO_URING_SETUP,
}

const sysMemfdSecret = 447 // which package unix lacks on some processors

// modeCall is a system call that sets a file's mode, and which argument that is.
type modeCall struct{ number, argument uint32 }

// systemCallFilter returns a seccomp program. Beside the absent calls it refuses
// unusual sockets, and the set-user-ID and set-group-ID bits: a program left in a
// root with one of them would lend its owner's rights to any user of the host.
func systemCallFilter() ([]byte, error) {
	modeCalls := []modeCall{{unix.SYS_FCHMOD, 1}, {unix.SYS_FCHMODAT, 2}, {unix.SYS_FCHMODAT2, 2}, {unix.SYS_OPENAT, 3}, {unix.SYS_MKNODAT, 2}}
	var arch uint32
	switch runtime.GOARCH {
	case "amd64":
		const open, creat, chmod, mknod = 2, 85, 90, 133
		arch, modeCalls = unix.AUDIT_ARCH_X86_64, append(modeCalls, modeCall{open, 2}, modeCall{creat, 1}, modeCall{chmod, 1}, modeCall{mknod, 1})
	case "arm64":
		arch = unix.AUDIT_ARCH_AARCH64
	default:
		return nil, fmt.Errorf("there is no system call filter for %s; use an amd64 or arm64 host", runtime.GOARCH)
	}

	const numberAt, archAt, argumentsAt, x32 = 0, 4, 16, 0x40000000 // see seccomp(2)
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	absent := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	program := []bpf.Instruction{
		// The 32-bit conventions have other numbers, and would get round all the rest.
		bpf.LoadAbsolute{Off: archAt, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: arch, SkipTrue: 1}, absent,
		bpf.LoadAbsolute{Off: numberAt, Size: 4}, bpf.JumpIf{Cond: bpf.JumpLessThan, Val: x32, SkipTrue: 1}, absent,
	}
	for _, number := range absentCalls {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: number, SkipFalse: 1}, absent)
	}
	// Other families, such as AF_VSOCK, are not all held by a network namespace.
	families := []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	program = append(program,
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_SOCKET, SkipFalse: uint8(2*len(families) + 2)},
		bpf.LoadAbsolute{Off: argumentsAt, Size: 4})
	for _, family := range families {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: family, SkipFalse: 1}, allow)
	}
	program = append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)})
	for _, call := range modeCalls {
		program = append(program,
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: call.number, SkipFalse: 4},
			bpf.LoadAbsolute{Off: argumentsAt + 8*call.argument, Size: 4},
			bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: unix.S_ISUID | unix.S_ISGID, SkipFalse: 1},
			bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
			allow)
	}
	raw, err := bpf.Assemble(append(program, allow))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}
