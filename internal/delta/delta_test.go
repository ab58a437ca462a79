package delta

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func stored(t *testing.T, base, target string) int {
	data, err := json.Marshal(Diff([]byte(base), []byte(target)))
	require.NoError(t, err)
	var ops []Op
	require.NoError(t, json.Unmarshal(data, &ops))
	got, err := Apply([]byte(base), ops)
	require.NoError(t, err)
	require.Equal(t, target, string(got))
	return len(data)
}

func TestSmallChangesToALargeStateAreSmall(t *testing.T) {
	state := func(n, from int) string {
		var a, b []string
		for i := from; i < n; i++ {
			a, b = append(a, fmt.Sprint("größe ", i)), append(b, "the same line")
		}
		return fmt.Sprintf(`{"Count":%d,"A":%q,"Turn":%d,"B":%q}`, n, a, n*7, b)
	}
	require.Less(t, stored(t, state(9999, 0), state(10000, 0)), 250)
	require.Less(t, stored(t, state(5000, 0), state(5001, 100)), 250)
}

func TestAChangeThatDoesNotFitIsRefused(t *testing.T) {
	_, err := Apply([]byte("abc"), []Op{{From: 2, Len: 2}})
	require.Error(t, err)
}

func FuzzRoundTrip(f *testing.F) {
	long := strings.Repeat("añ€😀", 20)
	f.Add(long, "x", "é", 7)
	f.Add(long+"é", "", "è", 0)
	f.Add("", "", "", 0)
	f.Fuzz(func(t *testing.T, shared, before, after string, cut int) {
		runes := []rune(shared)
		at := int(uint(cut) % uint(len(runes)+1))
		base, target := string(runes[:at])+before+shared, shared+after+string(runes[at:])
		if utf8.ValidString(target) {
			stored(t, base, target)
		}
	})
}
