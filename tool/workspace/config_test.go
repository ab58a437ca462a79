package workspace_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

func TestParseConfig(t *testing.T) {
	const good = `{"version": 1, "defaultRootId": "out", "roots": [
		{"id": "in", "path": "/srv/in", "access": "readOnly"},
		{"id": "out", "path": "/srv/out", "access": "readWrite"}]}`
	cfg, err := workspace.ParseConfig([]byte(good))
	require.NoError(t, err)
	require.Equal(t, workspace.Config{DefaultRoot: "out", Roots: []workspace.Root{
		{ID: "in", Path: "/srv/in", Access: workspace.ReadOnly}, {ID: "out", Path: "/srv/out", Access: workspace.ReadWrite},
	}}, cfg)

	for _, c := range [][3]string{
		{`"version": 1,`, ``, `"version" must be 1`},
		{`"version": 1`, `"version": 2`, `"version" must be 1`},
		{`"version": 1`, `"version": "1"`, `unmarshal JSON string into Go int within "/version"`},
		{`"roots"`, `"folders"`, `unknown object member name "folders"`},
		{`, "access": "readOnly"`, ``, `root "in": its access is ""`},
		{`"readOnly"`, `"readonly"`, `its access is "readonly"`},
		{`"readOnly"`, `"readOnly", "access": "readWrite"`, `duplicate object member name "access" within "/roots/0"`},
		{`"access"`, `"ACCESS"`, `unknown object member name "ACCESS" within "/roots/0"`},
		{`/srv/in`, `in`, `not absolute`},
		{`"id": "in"`, `"id": "out"`, `two roots have the id "out"`},
		{`"id": "in"`, `"id": "a/*"`, `an id has`},
		{`"defaultRootId": "out",`, ``, `name one as the default`},
		{`"defaultRootId": "out"`, `"defaultRootId": "x"`, `"x" is not among`},
		{`]}`, `]}{}`, `invalid character '{' after top-level value`},
		{`]}`, `]`, `unexpected EOF`},
		{good, `null`, `not a JSON object`},
		{good, `{"version": 1}`, `no roots`},
	} {
		_, err := workspace.ParseConfig([]byte(strings.Replace(good, c[0], c[1], 1)))
		require.ErrorContains(t, err, c[2])
	}
}

func TestOpenRefusesRootsThatOverlapOrAreNoFolders(t *testing.T) {
	f := withFiles(t, map[string]string{"repo/sub/a": "", "repo2/a": ""})
	f.link("alias", "repo/sub")
	open := func(a, b string) error {
		ws, err := workspace.Open(workspace.Config{DefaultRoot: "a", Roots: []workspace.Root{
			{ID: "a", Path: f.host(a), Access: workspace.ReadWrite}, {ID: "b", Path: f.host(b), Access: workspace.ReadOnly},
		}})
		if err != nil {
			return err
		}
		return ws.Close()
	}
	for _, pair := range [][2]string{{"repo", "repo"}, {"repo", "repo/sub"}, {"repo/sub", "repo"}, {"repo", "alias"}, {"alias", "repo"}} {
		require.ErrorContains(t, open(pair[0], pair[1]), `overlaps root "a"`)
	}
	require.NoError(t, open("repo", "repo2"))
	require.ErrorIs(t, open("repo", "missing"), os.ErrNotExist)
	require.ErrorContains(t, open("repo", "repo2/a"), "not a folder")
}

func TestToolsDeclareWhatTheyDo(t *testing.T) {
	got := map[string][2]bool{}
	for name, each := range withFiles(t, nil).tools {
		got[name] = [2]bool{each.Spec().Does().Has(tool.Write), each.Spec().Idempotent}
	}
	require.Equal(t, map[string][2]bool{
		"read_file": {false, true}, "list_files": {false, true}, "search_files": {false, true},
		"write_file": {true, true}, "edit_file": {true, false},
	}, got)

	ws, err := workspace.Open(workspace.Config{Roots: []workspace.Root{{ID: "a", Path: t.TempDir(), Access: workspace.ReadOnly}}})
	require.NoError(t, err)
	defer ws.Close()
	require.Len(t, ws.Tools(), 3)
}
