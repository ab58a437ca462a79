package workspace_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

func TestWrite(t *testing.T) {
	f := setUp(t, small, map[string]string{"repo/locked": "x"})
	res, err := f.call("write_file", args{"path": "new/./deep/a", "content": "hello"})
	require.NoError(t, err)
	require.Equal(t, "hello", f.get("repo/new/deep/a"))
	require.Equal(t, []run.Evidence{{
		Kind: workspace.EvidenceWritten, Subject: "repo/new/deep/a",
		Fields: map[string]string{"bytes": "5", "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte("hello")))},
	}}, res.Evidence)

	require.NoError(t, os.Chmod(f.host("repo/locked"), 0o444))
	f.fails("write_file", args{"path": "locked", "content": ""}, "the file is read-only")
	f.fails("write_file", args{"root": "docs", "path": "a", "content": ""}, `the root "docs" is read-only`)
	f.fails("write_file", args{"path": "new", "content": ""}, "it is a folder")
	f.fails("write_file", args{"path": "other/", "content": ""}, "it is a folder")
	f.fails("write_file", args{"path": strings.Repeat("n", 300), "content": ""}, "too long")
	f.fails("write_file", args{"path": "a", "content": strings.Repeat("x", 2001)}, "the limit is 2000 bytes")
	require.Equal(t, "locked\nnew/\nnew/deep/\nnew/deep/a\n", f.ok("list_files", args{"recursive": true}))
}

func TestAWriteIsAtomicAndKeepsTheMode(t *testing.T) {
	f := withFiles(t, map[string]string{"repo/a": "old"})
	require.NoError(t, os.Chmod(f.host("repo/a"), 0o772))
	reader, err := os.Open(f.host("repo/a"))
	require.NoError(t, err)
	defer reader.Close()

	f.ok("write_file", args{"path": "a", "content": "new"})
	f.ok("edit_file", args{"path": "a", "old": "new", "new": "newer"})
	seen, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.Equal(t, "old", string(seen))
	info, err := os.Stat(f.host("repo/a"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o772), info.Mode())
}

func TestEdit(t *testing.T) {
	f := setUp(t, small, nil)
	for _, c := range []struct {
		content, old, new string
		all               bool
		want, err         string
	}{
		{content: "a b c", old: "b", new: "", want: "a  c"},
		{content: "a b a", old: "a", new: "aa", all: true, want: "aa b aa"},
		{content: "\uFEFFa\r\nb\r\nc\r\n", old: "a\nb", new: "x\ny", want: "\uFEFFx\r\ny\r\nc\r\n"},
		{content: "a\r\nb\r\n", old: "a\r\n", new: "x\r\n", want: "x\r\nb\r\n"},
		{content: "a\nb\r\nc\r\r\nb\n", old: "b", new: "x", all: true, want: "a\nx\r\nc\r\r\nx\n"},
		{content: "caf\xe9 a1", old: "1", new: "2", want: "caf\xe9 a2"},
		{content: "a b a", old: "a", err: "more than once"},
		{content: "aaa", old: "aa", err: "more than once"},
		{content: "a", old: "b", all: true, err: "not in it"},
		{content: "a", old: "", err: "invalid arguments"},
		{content: "a\x00", old: "a", err: "binary"},
		{content: strings.Repeat("a", 1500), old: "a", new: "aa", all: true, err: "too large"},
		{content: strings.Repeat("a", 2000) + "b", old: "b", err: "too large"},
	} {
		f.put("repo/a", c.content)
		a := args{"path": "a", "old": c.old, "new": c.new, "all": c.all}
		if c.err != "" {
			f.fails("edit_file", a, c.err)
			c.want = c.content
		} else {
			f.ok("edit_file", a)
		}
		require.Equal(t, c.want, f.get("repo/a"))
	}
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	const editors = 32
	f := withFiles(t, map[string]string{"repo/a": "end"})
	f.link("repo/b", "a")
	var group errgroup.Group
	for i := range editors {
		group.Go(func() error {
			if _, err := f.call("read_file", args{"path": "a"}); err != nil {
				return err
			}
			_, err := f.call("edit_file", args{"path": []string{"a", "b"}[i%2], "old": "end", "new": "x end"})
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Equal(t, strings.Repeat("x ", editors)+"end", f.get("repo/a"))
}
