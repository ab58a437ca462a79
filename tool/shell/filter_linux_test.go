package shell

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestTheFilterInAnInterpreter(t *testing.T) {
	filter, err := systemCallFilter()
	require.NoError(t, err)
	raw := make([]bpf.RawInstruction, len(filter)/8)
	_, err = binary.Decode(filter, binary.NativeEndian, raw)
	require.NoError(t, err)
	program, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(program)
	require.NoError(t, err)

	native := raw[1].K
	for _, c := range []struct {
		arch, call uint32
		args       [4]uint32
		want       unix.Errno
	}{
		{native, unix.SYS_READ, [4]uint32{}, 0},
		{unix.AUDIT_ARCH_I386, unix.SYS_READ, [4]uint32{}, unix.ENOSYS},
		{native, 0x40000000 | unix.SYS_READ, [4]uint32{}, unix.ENOSYS},
		{native, unix.SYS_MEMFD_CREATE, [4]uint32{}, unix.ENOSYS},
		{native, unix.SYS_SOCKET, [4]uint32{unix.AF_INET6}, 0},
		{native, unix.SYS_SOCKET, [4]uint32{unix.AF_VSOCK}, unix.EAFNOSUPPORT},
		{native, unix.SYS_FCHMOD, [4]uint32{3, 0o1777}, 0},
		{native, unix.SYS_FCHMOD, [4]uint32{3, 0o2755}, unix.EPERM},
		{native, unix.SYS_OPENAT, [4]uint32{3: 0o4755}, unix.EPERM},
	} {
		// The interpreter reads words in network order.
		data, err := binary.Append(nil, binary.BigEndian, []uint32{c.call, c.arch, 0, 0, c.args[0], 0, c.args[1], 0, c.args[2], 0, c.args[3], 0})
		require.NoError(t, err)
		verdict, err := vm.Run(data)
		require.NoError(t, err)
		want := unix.SECCOMP_RET_ALLOW
		if c.want != 0 {
			want = unix.SECCOMP_RET_ERRNO | int(c.want)
		}
		require.Equal(t, want, verdict, "%+v", c)
	}
}
