// Package doccheck_test keeps the manual true to the code.
package doccheck_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	repo    = os.DirFS("../..")
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	link    = regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`)
)

// read returns the files with this ending, by path.
func read(t *testing.T, ending string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(repo, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ending):
			return nil
		}
		text, err := fs.ReadFile(repo, name)
		files[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestEveryGoBlockIsFromCompiledCode(t *testing.T) {
	var code strings.Builder
	for _, text := range read(t, ".go") {
		code.WriteString(squeeze(text) + "\n")
	}
	for name, text := range read(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(code.String(), squeeze(block[1])) {
				t.Errorf("%s has a block that is in no Go file:\n%s", name, block[1])
			}
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	prose := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	for name, text := range read(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(prose.ReplaceAllString(text, ""), -1) {
			if _, err := fs.Stat(repo, path.Join(path.Dir(name), match[1])); err != nil {
				t.Errorf("%s links to %s, which is not there", name, match[1])
			}
		}
	}
}
