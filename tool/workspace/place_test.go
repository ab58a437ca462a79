//go:build unix

package workspace_test

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/tool"
)

// everyTool returns a call of each tool on the path.
func everyTool(path string) map[string]args {
	return map[string]args{
		"read_file": {"path": path}, "list_files": {"path": path}, "search_files": {"path": path, "pattern": "."},
		"write_file": {"path": path, "content": "x"}, "edit_file": {"path": path, "old": "secret", "new": "x"},
	}
}

func TestNoPathLeadsOutOfARoot(t *testing.T) {
	f := withFiles(t, map[string]string{"secret": "secret"})
	f.link("repo/up", "..")
	f.link("repo/absolute", f.host("secret"))
	f.link("repo/dangling", "../new")
	f.link("repo/loop", "loop")
	for path, want := range map[string]string{
		"../secret": "leads out", "a/../../secret": "leads out", "/secret": "leads out", "up/secret": "leads out",
		"absolute": "leads out", "dangling": "leads out", "loop": "loop of them", "a\x00": "NUL", strings.Repeat("a/", 65): "folders deep",
	} {
		for name, a := range everyTool(path) {
			f.fails(name, a, want)
		}
	}
	require.Equal(t, "[No line matches.]\n", f.ok("search_files", args{"pattern": "secret"}))
	require.Equal(t, "secret", f.get("secret"))
	require.NoFileExists(t, f.host("new"))
}

func TestAPolicySeesThroughLinks(t *testing.T) {
	f := withFiles(t, map[string]string{"repo/src/a": "open", "repo/private/key": "secret", "repo/private/notes/n": "note"})
	f.link("repo/src/file", "../private/key")
	f.link("repo/src/folder", "../private/notes")
	f.link("repo/src/dangling", "../private/new")
	require.Equal(t, "secret", f.ok("read_file", args{"path": "src/folder/../key"}))

	f.ctx = harness.WithPolicy(f.ctx, harness.Policy{
		Tools: []string{"*"}, Resources: []string{"repo/src/**"}, ReadOnlyResources: []string{"repo", "repo/private/notes/*"},
	})
	for path, resource := range map[string]string{"src/file": "key", "src/folder/../key": "key", "src/dangling": "new", "src/../private/key": "key"} {
		for name, a := range everyTool(path) {
			f.fails(name, a, `does not allow the resource "repo/private/`+resource+`"`)
		}
	}
	f.fails("write_file", args{"path": "src/folder/n", "content": ""}, "only reading")
	require.Equal(t, "private/notes/n\nsrc/\nsrc/a\nsrc/dangling@\nsrc/file@\nsrc/folder@\n", f.ok("list_files", args{"recursive": true}))
	require.Equal(t, "private/notes/n:1:note\nsrc/a:1:open\n", f.ok("search_files", args{"pattern": "."}))
}

func TestALinkMadeDuringApprovalGainsNothing(t *testing.T) {
	f := withFiles(t, map[string]string{"repo/key": "secret"})
	f.ctx = harness.WithPolicy(f.ctx, harness.Policy{Tools: []string{"*"}, Resources: []string{"repo/a"}, Approve: tool.Write})
	f.ctx = harness.WithApprover(f.ctx, func(context.Context, harness.Approval) (harness.Decision, error) {
		f.link("repo/a", "key")
		return harness.Decision{Approved: true}, nil
	})
	f.fails("write_file", args{"path": "a", "content": "x"}, `does not allow this on "repo/key"`)
	require.Equal(t, "secret", f.get("repo/key"))
}

func TestNothingWaitsOnAFIFO(t *testing.T) {
	f := withFiles(t, nil)
	require.NoError(t, syscall.Mkfifo(f.host("repo/pipe"), 0o644))
	for _, name := range []string{"read_file", "write_file", "edit_file"} {
		f.fails(name, everyTool("pipe")[name], "not a regular file")
	}
	for name, a := range everyTool("pipe/a") {
		f.fails(name, a, "a folder was expected")
	}
	require.Equal(t, "pipe\n", f.ok("list_files", args{"path": "pipe"}))
	require.Equal(t, "[No line matches.]\n", f.ok("search_files", args{"pattern": "."}))
}

func TestWhatIsWrittenBelongsToTheFoldersOwner(t *testing.T) {
	f := withFiles(t, nil)
	owner := os.Geteuid()
	if owner == 0 {
		owner = 4321
		require.NoError(t, os.Chown(f.host("repo"), owner, owner))
	}
	f.ok("write_file", args{"path": "new/a", "content": ""})
	info, err := os.Stat(f.host("repo/new/a"))
	require.NoError(t, err)
	require.EqualValues(t, owner, info.Sys().(*syscall.Stat_t).Uid)
}
