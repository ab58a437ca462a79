package watch

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWatchLastsUntilItIsDoneOrDropped(t *testing.T) {
	var heard []int
	kept := For("key", func(n int) bool { heard = append(heard, n); return n == 2 })
	For("key", func(int) bool { panic("nothing refers to this one") })
	runtime.GC()
	for n := range 4 {
		Tell("key", n)
	}
	runtime.KeepAlive(kept)
	require.Equal(t, []int{0, 1, 2}, heard)
	for left := 1; left > 0; runtime.GC() {
		mu.Lock()
		left = len(watches)
		mu.Unlock()
	}
}
