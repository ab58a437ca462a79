package plain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRead(t *testing.T) {
	for _, saved := range []string{"é\r\n", "\uFEFFé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\r\x00\n"} {
		text, err := Read(strings.NewReader(saved), 1)
		require.NoError(t, err)
		require.Equal(t, "é\r\n", text)
	}
	for _, saved := range []string{"caf\xe9", "a\x00b\x00", "%PDF-1.7"} {
		_, err := Read(strings.NewReader(saved), 1)
		require.ErrorIs(t, err, errNotText)
	}
	_, err := Read(strings.NewReader(strings.Repeat("a", 1<<20+1)), 1)
	require.EqualError(t, err, "it is larger than 1 MB")
}

func TestControlCodesDoNotPass(t *testing.T) {
	const text = "a\x1b[2J\r\u009b\u202e\x9b\n\t語"
	require.Equal(t, "a[2J\uFFFD\n\t語", Clean(text))
	require.Equal(t, "a[2J\uFFFD 語", Line(text))
	require.Equal(t, `a\u001b[2J\u000d\u009b\u202e`+"\uFFFD\n\t語", Escape(text))
}
