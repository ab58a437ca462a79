package workspace_test

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

var small = workspace.Config{MaxOutputBytes: 1024, MaxFileBytes: 2000}

func TestRead(t *testing.T) {
	f := withFiles(t, map[string]string{"docs/a": "1\n2\n3\n", "repo/bin": "a\x00b"})
	for content, want := range map[string]string{
		"": "[The file is empty.]", "a\nb": "a\nb", "\uFEFFa\r\nb\r\n": "a\nb\n", "caf\xe9\n": "caf\uFFFD\n",
	} {
		f.put("repo/a", content)
		require.Equal(t, want, f.ok("read_file", args{"path": "a"}))
	}
	require.Equal(t, "2\n[Lines 2 to 2. There is more: continue with offset 3.]\n", f.ok("read_file", args{"root": "docs", "path": "a", "offset": 2, "limit": 1}))
	require.Equal(t, "3\n", f.ok("read_file", args{"root": "docs", "path": "a", "offset": 3, "limit": 1}))
	f.fails("read_file", args{"root": "docs", "path": "a", "offset": 4}, "docs/a: it ends at line 3")
	f.fails("read_file", args{"path": "bin"}, "binary")
	f.fails("read_file", args{"path": "."}, "it is a folder")
	f.fails("read_file", args{"path": "x/y"}, "repo/x/y: no such file")
	f.fails("read_file", args{"path": "a/y"}, "a folder was expected")
	f.fails("read_file", args{"root": "x", "path": "a"}, `there is no root "x". The roots are: repo, docs (read-only).`)
}

// pages follows a tool's notes to the end, and joins what it returned.
func (f *fixture) pages(name string, a args) (all string) {
	note := regexp.MustCompile(`\[.*continue with (\w+) (\d+)\.\]\n$`)
	for {
		text := f.ok(name, a)
		require.LessOrEqual(f, len(text), small.MaxOutputBytes)
		more := note.FindStringSubmatch(text)
		if more == nil {
			return all + text
		}
		all += strings.TrimSuffix(text, more[0])
		a[more[1]], _ = strconv.Atoi(more[2])
	}
}

func TestPagesAddUpToTheWhole(t *testing.T) {
	f := setUp(t, small, nil)
	var names strings.Builder
	for i := range 200 {
		fmt.Fprintf(&names, "many/file%03d\n", i)
		f.put(fmt.Sprintf("repo/many/file%03d", i), "")
	}
	f.put("repo/big", names.String())
	require.Equal(t, names.String(), f.pages("read_file", args{"path": "big"}))
	require.Equal(t, names.String(), f.pages("list_files", args{"path": "many"}))

	f.put("repo/wide", "a\n"+strings.Repeat("é", 50_000)+"\nz\n")
	require.Regexp(t, `^a\né{384} \[the rest of this line is left out\]\nz\n$`, f.pages("read_file", args{"path": "wide"}))
}

func TestListAndSearch(t *testing.T) {
	f := withFiles(t, map[string]string{
		"repo/a.go": "\uFEFFone\r\ntwo\r\n", "repo/src/b.go": "Two\n", "repo/src/c.txt": "two", "repo/.git/d": "two", "repo/bin": "two\x00",
	})
	f.link("repo/loop", ".")
	require.Equal(t, ".git/\na.go\nbin\nloop@\nsrc/\n", f.ok("list_files", args{}))
	require.Equal(t, ".git/\na.go\nbin\nloop@\nsrc/\nsrc/b.go\nsrc/c.txt\n", f.ok("list_files", args{"recursive": true}))
	require.Equal(t, "[There is nothing to list.]\n", f.ok("list_files", args{"root": "docs"}))
	f.put("docs/two\nlines", "")
	require.Equal(t, `"two\nlines"`+"\n", f.ok("list_files", args{"root": "docs"}))

	for want, a := range map[string]args{
		"a.go:2:two\nsrc/c.txt:1:two\n": {"pattern": "^two$"},
		"a.go:1:one\n":                  {"pattern": "^one", "path": "a.go"},
		"a.go:2:two\nsrc/b.go:1:Two\n":  {"pattern": "(?i)two", "glob": "*.go"},
		"src/b.go:1:Two\n":              {"pattern": "(?i)two", "glob": "src/**/*.go"},
		"[No line matches.]\n":          {"pattern": "three"},
	} {
		require.Equal(t, want, f.ok("search_files", a))
	}
	f.fails("search_files", args{"pattern": "("}, "missing closing )")
	f.fails("search_files", args{"pattern": "a", "glob": "["}, "malformed")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, arguments := range map[string]string{"list_files": `{}`, "search_files": `{"pattern":"a"}`, "read_file": `{"path":"a.go"}`} {
		_, err := f.tools[name].Call(cancelled, tool.Call{Arguments: arguments})
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestSearchSaysWhatItLeftOut(t *testing.T) {
	f := setUp(t, small, map[string]string{
		"repo/huge": strings.Repeat("hit\n", 501), "repo/many": strings.Repeat("hit\n", 500),
		"docs/wide": strings.Repeat("a", 900) + "hit" + strings.Repeat("b", 900),
	})
	text := f.ok("search_files", args{"pattern": "hit"})
	require.LessOrEqual(t, len(text), small.MaxOutputBytes)
	require.Regexp(t, `^(many:\d+:hit\n)+\[There are more matches.*\]\n\[Left out as too large or unreadable: 1\.\]\n$`, text)
	require.Regexp(t, `^wide:1:…a{100}hitb{197}…\n$`, f.ok("search_files", args{"root": "docs", "pattern": "hit"}))
}
