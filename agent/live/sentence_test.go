package live

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// split feeds text in pieces of a size.
func split(text string, size int) (all []string) {
	var s splitter
	for piece := range slices.Chunk([]byte(text), size) {
		all = append(all, s.add(string(piece))...)
	}
	return append(all, s.rest()...)
}

func TestSentences(t *testing.T) {
	for _, want := range [][]string{
		{"It costs $3.50, e.g. today. ", "Really? ", `"Yes!" `, "Fine"},
		{"你好。", "今天好吗？", "好"},
		{"नमस्ते। ", "ठीक है।"},
		{"- one\n", "- two"},
	} {
		for _, size := range []int{1, 2, 7, 1000} {
			require.Equal(t, want, split(strings.Join(want, ""), size), size)
		}
	}
}

func FuzzSentencesAreTheTextInShortPieces(f *testing.F) {
	f.Add("One. Two", uint8(3))
	f.Add(strings.Repeat("word ", 300), uint8(50))
	f.Add(strings.Repeat("好", 300), uint8(200))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		all := split(text, int(size)+1)
		require.Equal(t, text, strings.Join(all, ""))
		for _, sentence := range all {
			require.LessOrEqual(t, len(sentence), longest+utf8.UTFMax)
			require.True(t, utf8.ValidString(sentence) || !utf8.ValidString(text))
		}
	})
}
