package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
)

const askingFile = `
name: asking
agents:
  who: {ask: 'Who, for {{ input }}?'}
  gate: {approval: 'Go on?', agent: {role: R}}
  both: {dependsOn: [who, gate], text: 'Hello, {{ outputs.who }}'}
`

func (d *desk) openStore() *sqlstore.Store {
	store, err := sqlstore.Open(d.Context(), d.store)
	require.NoError(d, err)
	d.Cleanup(func() { require.NoError(d, store.Close()) })
	return store
}

func pauseAt(r report, node string) string {
	for _, p := range r.Pauses {
		if strings.HasSuffix(placeOf(p), "/"+node) {
			return p.ID[:8]
		}
	}
	return "none"
}

func TestAPausedRunOutlivesItsFile(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { outliveFile(newDesk(t)) })
	t.Run("PostgreSQL", func(t *testing.T) {
		d := newDesk(t)
		d.store = testenv.Postgres(t)
		t.Setenv("AGENTMESH_STORE", d.store)
		outliveFile(d)
	})
}

func outliveFile(d *desk) {
	d.write("w.yaml", askingFile)
	r := decoded[report](d, exitPaused, "run", "w.yaml", "x", "--offline")
	require.Equal(d, run.Paused, r.Status)
	id, who, gate := r.RunID[:6], pauseAt(r, "who"), pauseAt(r, "gate")
	require.NoError(d, os.Remove("w.yaml"))
	d.Chdir(d.TempDir())
	srv := d.service()

	paused := d.do(exitPaused, "runs", "resume", id).err
	require.Regexp(d, `runs approve \w+ \w+ --answer TEXT`, paused)
	require.Contains(d, paused, "gate: paused")
	require.NotContains(d, paused, "(approval)")
	require.Contains(d, d.do(exitUsage, "runs", "approve", id).err, "--all")
	require.Contains(d, d.do(exitUsage, "runs", "approve", id, "--all").err, "--answer")
	d.do(exitUsage, "runs", "approve", id, gate, "--answer", "no")
	require.Contains(d, d.do(exitOK, "runs", "approve", id, gate, "--by", "ada").err, "runs resume "+id)
	require.Equal(d, `Hello, "42"`, d.do(exitOK, "runs", "approve", id, who, "--answer", `"42"`, "--resume").out)
	require.Empty(d, srv.Requests(), "it began offline")
	require.Contains(d, d.do(exitOK, "runs", "show", id).out, "approved by ada")
	d.do(exitUsage, "runs", "deny", id)

	require.Equal(d, "Deleted 0 runs.\n", d.do(exitOK, "runs", "prune").out)
	require.Equal(d, "Deleted 1 run.\n", d.do(exitOK, "runs", "prune", "--older-than", "0").out)
	_, err := d.openStore().Document(d.Context(), recipeSpace, r.RunID)
	require.ErrorIs(d, err, run.ErrNotFound)
}

func TestARealRunNeverGoesOnOffline(t *testing.T) {
	d := newDesk(t)
	srv := d.service()
	srv.Script(openroutertest.Fail(openroutertest.HTTPError{Status: 400}), openroutertest.Say("second try"))
	d.write("w.yaml", agentFile)
	id := decoded[report](d, exitFailed, "run", "w.yaml", "hi").RunID
	d.do(exitUsage, "runs", "resume", id, "--offline")
	t.Setenv("OPENROUTER_API_KEY", "")
	d.do(exitSetup, "runs", "resume", id)
	t.Setenv("OPENROUTER_API_KEY", srv.Config().APIKey)
	require.Equal(t, "second try", d.do(exitOK, "runs", "resume", id).out)
	t.Setenv("OPENROUTER_API_KEY", "")
	require.Equal(t, "second try", d.do(exitOK, "runs", "resume", id).out)
}

func TestALoopBesideAPauseResumes(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", "name: w\nagents: {a: {ask: 'Who?'}, b: {text: y, loop: {maxPasses: 2}}}\n")
	id := decoded[report](d, exitPaused, "run", "w.yaml").RunID
	require.Equal(t, "## a\n\nAda\n\n## b\n\ny\n", d.do(exitOK, "runs", "approve", id, "--answer", "Ada", "--resume").out)
}

func TestTheCapHoldsAfterAResume(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", "name: w\nagents: {gate: {approval: 'Go?', agent: {role: R}}}\n")
	id := decoded[report](d, exitPaused, "run", "w.yaml", "x", "--offline", "--max-cost", "0").RunID
	d.do(exitBudget, "runs", "approve", id, "--resume", "--max-cost", "5")
}

func TestToolApprovals(t *testing.T) {
	d := newDesk(t)
	require.NoError(t, os.Mkdir("out", 0o700))
	d.write("w.yaml", writerFile)
	note, _ := filepath.Abs("out/note.txt")
	denied := decoded[report](d, exitPaused, "run", "w.yaml", "no", "--allow-write", "out").RunID
	approved := decoded[report](d, exitPaused, "run", "w.yaml", "yes\u202e", "--allow-write", "out").RunID
	t.Chdir(t.TempDir())

	require.Contains(t, d.do(exitFailed, "runs", "deny", denied, "--reason", "not today", "--resume").err, "not today")
	require.NoFileExists(t, note)
	require.Contains(t, d.do(exitOK, "runs", "show", approved).out, `yes\u202e`)
	require.True(t, decoded[[]harness.Pause](d, exitOK, "runs", "approve", approved)[0].Decision.Approved)
	d.do(exitOK, "runs", "resume", approved)
	require.FileExists(t, note)
}

// foreignRuns are those of a Go program, whose payment is cut off the first time.
type foreignRuns struct {
	*mesh.Pipeline[string]
	interrupt context.CancelCauseFunc
}

func newForeignRuns(d *desk) *foreignRuns {
	f, g := &foreignRuns{}, mesh.NewGraph[string]()
	pay := tool.New("pay", "Pays.", func(ctx context.Context, _ struct{}) (string, error) {
		f.interrupt(run.ErrSuspended)
		return "paid again", ctx.Err()
	})
	g.AddFunc("pay", func(ctx context.Context, _ string) (string, error) {
		res, err := harness.CallTool(ctx, pay, tool.Call{Arguments: "{}"})
		return res.Text, err
	})
	g.AddEdge(mesh.Start, "pay")
	g.AddEdge("pay", mesh.End)
	var err error
	f.Pipeline, err = g.Compile("payments", mesh.WithStore(d.openStore()))
	require.NoError(d, err)
	return f
}

func (f *foreignRuns) pause(d *desk, id string) {
	var ctx context.Context
	ctx, f.interrupt = context.WithCancelCause(d.Context())
	_, err := f.Run(ctx, "", mesh.WithRunID(id))
	require.ErrorIs(d, err, run.ErrSuspended)
	_, err = f.Resume(d.Context(), id)
	require.ErrorIs(d, err, run.ErrPaused)
}

func TestRunsOfAGoProgramWithUnknownOutcomes(t *testing.T) {
	d := newDesk(t)
	f := newForeignRuns(d)
	for _, id := range []string{"pay-1", "pay-10", "pay-2"} {
		f.pause(d, id)
	}
	require.Contains(t, d.do(exitUsage, "runs", "show", "pay").err, "several")
	require.Contains(t, d.do(exitUsage, "runs", "show", "x").err, "not found")
	require.Contains(t, d.do(exitOK, "runs", "show", "pay-1").out, "may have taken effect")
	require.Contains(t, d.do(exitUsage, "runs", "resume", "pay-1").err, "a Go program")
	d.do(exitUsage, "runs", "approve", "pay-1", "--again", "--resume")
	require.Contains(t, d.do(exitUsage, "runs", "approve", "pay-1").err, "--again")
	require.Len(t, decoded[[]summary](d, exitOK, "runs", "list", "--status", "paused", "--limit", "2"), 2)
	require.Regexp(t, "^pay-10\tpayments, paused\npay-1\t.*\n:", d.do(exitOK, "__complete", "runs", "approve", "pay-1").out)

	d.do(exitOK, "runs", "approve", "pay-1", "--again")
	d.do(exitOK, "runs", "approve", "pay-10", "--answer", "receipt 7")
	d.do(exitOK, "runs", "deny", "pay-2")
	for id, want := range map[string]string{"pay-1": "paid again", "pay-10": "receipt 7", "pay-2": ""} {
		res, err := f.Resume(t.Context(), id)
		require.Equal(t, want, res.State)
		require.Equal(t, want == "", err != nil)
		require.False(t, errors.Is(err, run.ErrPaused))
	}
	d.do(exitUsage, "runs", "prune", "pay-2", "none")
	require.Equal(t, "Deleted 2 runs.\n", d.do(exitOK, "runs", "prune", "pay-2", "pay-1", "pay-2").out)
}

func TestARecipeOfALaterVersionIsRefused(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", askingFile)
	id := decoded[report](d, exitPaused, "run", "w.yaml", "x", "--offline").RunID
	later := run.Document{Space: recipeSpace, Key: id, RunID: id, Version: 2, Data: []byte(`{"version":2,"workflow":{}}`)}
	require.NoError(t, d.openStore().Commit(t.Context(), run.Batch{Documents: []run.Document{later}}))
	require.Contains(t, d.do(exitSetup, "runs", "resume", id).err, "upgrade")
	d.do(exitOK, "runs", "list")

	later.Version, later.Data = 3, []byte(`{`)
	require.NoError(t, d.openStore().Commit(t.Context(), run.Batch{Documents: []run.Document{later}}))
	require.Contains(t, d.do(exitSetup, "runs", "resume", id).err, "cannot be read")
	d.do(exitOK, "runs", "list")
}

func TestStoreFlag(t *testing.T) {
	d := newDesk(t)
	d.do(exitSetup, "runs", "list", "--store", "typo.db")
	require.NoFileExists(t, "typo.db")
	place := storeFlag{"postgres://ada:secret@db/runs?password=secret"}
	require.Equal(t, "agentmesh runs resume 1 --store postgres://ada@db/runs", place.command("resume", "1"))
}

func TestTheCapOfAResumeIsForTheWholeRun(t *testing.T) {
	d := newDesk(t)
	srv := d.service()
	srv.Handle(func(openroutertest.Request) openroutertest.Reply {
		return openroutertest.Reply{Text: "x", Cost: model.MustUSD("0.003")}
	})
	d.write("w.yaml", `
x-agent: &a {options: {maxTokens: 1000}}
agents:
  a: {agent: *a}
  b: {agent: *a, dependsOn: a, approval: 'Go?'}
  c: {agent: *a, dependsOn: b, approval: 'Go?'}
`)
	id := decoded[report](d, exitPaused, "run", "w.yaml", "x").RunID
	d.do(exitUsage, "runs", "approve", id, "--max-cost", "0.0075")
	d.do(exitPaused, "runs", "approve", id, "--resume", "--max-cost", "0.0075")
	require.Contains(t, d.do(exitBudget, "runs", "approve", id, "--resume").err, "runs show")
	require.Regexp(t, `Max cost +0.0075`, d.do(exitOK, "runs", "show", id).out)
	require.Equal(t, "0.006", srv.Billed().Cost.String())
	d.do(exitOK, "runs", "resume", id, "--max-cost", "1")
	require.Len(t, srv.Requests(), 3)
	require.Equal(t, statusRefused, decoded[report](d, exitUsage, "runs", "approve", id, "--resume").Status)
}

func TestARecipeOfVersion1KeepsItsMeaning(t *testing.T) {
	const stored = `{"version":1,"file":"/w.yaml","workflow":"name: w","types":{"T":{}},"model":"a/b",` +
		`"grants":{"read":["/r"],"write":["/w"],"shell":true,"network":true},"offline":true,"max_cost":"2","later_cost":"1"}`
	var r recipe
	require.NoError(t, json.Unmarshal([]byte(stored), &r))
	require.Equal(t, recipe{
		Version: 1, File: "/w.yaml", Workflow: "name: w", Types: types{"T": []byte("{}")}, Model: "a/b", Offline: true,
		Grants:  grants{Read: []string{"/r"}, Write: []string{"/w"}, Shell: true, Network: true},
		MaxCost: model.MustUSD("2"), LaterCost: model.MustUSD("1"),
	}, r)
}
