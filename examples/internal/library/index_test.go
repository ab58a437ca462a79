package library

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(dir, tree))
	return dir
}

func find(t *testing.T, dir, query string) []Hit {
	t.Helper()
	index, err := Open(t.Context(), dir)
	require.NoError(t, err)
	hits, err := index.Find(t.Context(), query)
	require.NoError(t, err)
	return hits
}

func TestFindPrefersMoreAndRarerWords(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"a.md":     "Tea, tea, tea and more tea.\n\nThe price of tea.\n\nHow is it?",
		"sub/b.md": "Intro.\n\n\n# Oolong\n\nThis tea is priced by weight.\n",
	})
	require.Equal(t, []Hit{
		{"sub/b.md", 4, "# Oolong\n\nThis tea is priced by weight."},
		{"a.md", 3, "The price of tea."},
		{"a.md", 1, "Tea, tea, tea and more tea."},
	}, find(t, dir, "How is oolong tea priced?"))
	require.Empty(t, find(t, dir, "How is the coffee?"))
}

func TestFindReadsFilesAsPeopleSaveThem(t *testing.T) {
	for name, c := range map[string]struct{ file, query, want string }{
		"BOM and CRLF": {"\ufeff\r\n\r\none\r\ntwo\r\n", "one", "one\ntwo"},
		"CR":           {"x\r\rone\r", "one", "one"},
		"UTF-16":       {"\xff\xfe\n\x00\n\x00t\x00\xe9\x00", "té", "té"},
		"accents":      {"x\n\ncafé", "CAFE", "café"},
		"decomposed":   {"x\n\ncafe\u0301", "café", "cafe\u0301"},
		"German":       {"x\n\nDie Straße", "STRASSE", "Die Straße"},
		"Russian":      {"x\n\nЧай стоит рубль", "Сколько стоит чай?", "Чай стоит рубль"},
		"Hindi":        {"x\n\nचाय गरम है", "चाय", "चाय गरम है"},
		"Japanese":     {"大阪は雨です\n\n東京の人口は多い", "東京の人口？", "東京の人口は多い"},
		"one Han":      {"x\n\n我喜欢喝茶", "茶", "我喜欢喝茶"},
		"mixed":        {"x\n\n使用Go语言", "go", "使用Go语言"},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, []Hit{{"f", 3, c.want}}, find(t, folderOf(t, map[string]string{"f": c.file}), c.query))
		})
	}
}

func TestOpenLeavesOutWhatIsNotTheFoldersText(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"ok.txt": "tea", ".env": "tea", ".git/config": "tea", "image": "tea\x00",
		"huge.txt": strings.Repeat("tea ", maxFileMB<<20/4+1),
	})
	outside := folderOf(t, map[string]string{"private.txt": "tea"})
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "folder")))
	require.NoError(t, os.Symlink(filepath.Join(outside, "private.txt"), filepath.Join(dir, "file")))
	require.NoError(t, os.Symlink(".env", filepath.Join(dir, "unhidden")))

	require.Equal(t, []Hit{{"ok.txt", 1, "tea"}}, find(t, dir, "tea"))
	index, err := Open(t.Context(), dir)
	require.NoError(t, err)
	require.Equal(t, []int{1, 5}, []int{index.Files, len(index.Skipped)})
}

func TestTextThatIsNotValidIsNamedAndNotGuessedAt(t *testing.T) {
	const complaint = `"old.txt": it is not text; save it as UTF-8`
	for _, text := range []string{"caf\xe9 au lait", "caf\xe9", "\ufeffcaf\xe9 au lait", "t\x00e\x00a\x00"} {
		index, err := Open(t.Context(), folderOf(t, map[string]string{"old.txt": text, "new.txt": "tea"}))
		require.NoError(t, err)
		require.EqualError(t, errors.Join(index.Skipped...), complaint, "%q", text)

		_, err = Open(t.Context(), folderOf(t, map[string]string{"old.txt": text}))
		require.ErrorContains(t, err, complaint)
	}
}

func TestOpenRefusesAFolderWithNothingToSearch(t *testing.T) {
	dir := folderOf(t, map[string]string{"blank.txt": " \n"})
	_, err := Open(t.Context(), dir)
	require.ErrorContains(t, err, "it has no text")
	_, err = Open(t.Context(), filepath.Join(dir, "gone"))
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = Open(t.Context(), filepath.Join(dir, "blank.txt"))
	require.ErrorContains(t, err, "not a directory")
}

func TestOutputIsBoundedAndLongLinesStaySearchable(t *testing.T) {
	dir := folderOf(t, map[string]string{"f": "\n" + strings.Repeat("绿茶", 5000) + " needle"})
	hits := find(t, dir, "绿茶")
	require.Len(t, hits, maxHits)
	for _, hit := range hits {
		require.LessOrEqual(t, len(hit.Text), maxPassageBytes)
		require.True(t, utf8.ValidString(hit.Text))
	}
	require.Equal(t, 2, find(t, dir, "needle")[0].Line)
}

func TestMissing(t *testing.T) {
	require.Equal(t, []string{"Coffee"}, Missing("Are the entries on Coffee priced?", "An entry has a price."))
}
