package sqlstore

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/run"
)

func TestOpenRefusesWhatIsNeitherPathNorURL(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dsn := range []string{"", " ", ":memory:", "file:runs.db?mode=ro", "sqlite:runs.db", "mysql://u:secret@db/x",
		" postgres://u:secret@db/x", "postgres:/u:secret@db/x", "host=db password=secret"} {
		_, err := Open(t.Context(), dsn)
		require.EqualError(t, err, "sqlstore: name the store by a plain file path, such as runs.db, or by a postgres:// URL", dsn)
	}
	_, err := Open(t.Context(), "runs.db", WithMaxConnections(0))
	require.ErrorContains(t, err, "at least one")
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestReopeningAndClosing(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		ctx, cancel := context.WithCancel(t.Context())
		s, err := Open(ctx, dsn, WithMaxConnections(1))
		require.NoError(t, err)
		cancel()
		require.NoError(t, s.Commit(t.Context(), starting("r")), "the context bounds only the opening")
		require.NoError(t, s.Close())
		require.NoError(t, s.Close())

		err = s.Commit(t.Context(), starting("late"))
		require.ErrorContains(t, err, "closed")
		require.NotErrorIs(t, err, ErrOutcomeUnknown)
		_, err = s.Run(t.Context(), "r")
		require.ErrorContains(t, err, "closed")

		s = open(t, dsn)
		require.NoError(t, s.Commit(t.Context(), run.Batch{Lease: lease("r")}))
		format, err := s.dialect.format(t.Context(), s.db)
		require.NoError(t, err)
		require.Equal(t, 1, format)
	})
}

func TestMigration(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		require.NoError(t, open(t, dsn).Commit(t.Context(), starting("r")))
		current := migrations
		defer func() { migrations = current }()
		migrations = []string{current[0], `UPDATE agentmesh_runs SET created = 7`}
		info, err := open(t, dsn).Run(t.Context(), "r")
		require.NoError(t, err)
		require.Equal(t, timeOf(7), info.Created)

		migrations = current
		_, err = Open(t.Context(), dsn)
		require.ErrorIs(t, err, ErrNewerFormat)
		require.ErrorContains(t, err, "it has format 2, and this version reads up to format 1")
	})
}

func TestAnyBytesAreKept(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		s, ctx := open(t, dsn), t.Context()
		keys := []string{"\x00", "a", "a\x00", "a\x00b", "a\x01", "\xc3", "\xff"}
		for _, key := range keys {
			b := starting(key)
			b.Create.Error, b.Create.Pipeline, b.Create.Subject = key, key, "subject"
			b.Documents = []run.Document{{Space: "\xff\x00", Key: key, Version: 1, RunID: key, Data: []byte{}}}
			require.NoError(t, s.Commit(ctx, b))
		}
		docs, err := s.Documents(ctx, run.DocumentFilter{Space: "\xff\x00"})
		require.NoError(t, err)
		require.Len(t, docs, len(keys))
		for i, key := range keys {
			require.Equal(t, []string{key, key}, []string{docs[i].Key, docs[i].RunID})
			found, err := s.Runs(ctx, run.Filter{Pipeline: key, Subject: "subject"})
			require.NoError(t, err)
			require.Len(t, found, 1)
			require.Equal(t, []string{key, key}, []string{found[0].ID, found[0].Error})
		}
	})
}

func TestLimits(t *testing.T) {
	// PostgreSQL compresses what it indexes, so the longest must be noise.
	noise := func(n int) string {
		var text []byte
		for x := uint32(n); len(text) < n; {
			x = x*1664525 + 1013904223
			text = append(text, byte(x>>24))
		}
		return string(text)
	}
	name, key := noise(maxName), noise(maxKey)
	longest := func() run.Batch {
		b := starting(name)
		b.Lease.Path, b.Create.Pipeline, b.Create.Subject = key, name, name
		b.Create.Error = strings.Repeat("🙂", maxError)
		b.Documents = []run.Document{{Space: name, Key: key, RunID: name, Version: 1, Open: true, Due: time.Now(), Data: []byte{}}}
		return b
	}
	onBoth(t, func(t *testing.T, dsn string) {
		s := open(t, dsn)
		for want, spoil := range map[string]func(b *run.Batch){
			`the run id .* has 513 bytes, and may have at most 512`: func(b *run.Batch) { b.Lease.RunID, b.Create = name+"x", nil },
			`the lease's path .* has 1025 bytes`:                    func(b *run.Batch) { b.Lease.Path += "x" },
			`the subject .* has 513 bytes`:                          func(b *run.Batch) { b.Create.Subject += "x" },
			`the document's key .* has 1025 bytes`:                  func(b *run.Batch) { b.Documents[0].Key += "x" },
			`status "done" is none of`:                              func(b *run.Batch) { b.Progress = &run.Progress{Status: "done"} },
			`"other" cannot be created under the lease of another`:  func(b *run.Batch) { b.Create.ID = "other" },
			`needs a run id and a token`:                            func(b *run.Batch) { b.Lease.Token = "" },
		} {
			b := longest()
			spoil(&b)
			require.Regexp(t, want, s.Commit(t.Context(), b))
		}
		require.NoError(t, s.Commit(t.Context(), longest()))
		info, err := s.Run(t.Context(), name)
		require.NoError(t, err)
		require.Len(t, info.Error, maxError-1)
		require.True(t, utf8.ValidString(info.Error) && strings.HasSuffix(info.Error, "🙂..."))
	})
}

func TestWhatTheContractLeavesOpen(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		s, ctx := open(t, dsn), t.Context()
		require.NoError(t, s.Commit(ctx, run.Batch{}))
		for range 2 {
			require.NoError(t, s.Commit(ctx, run.Batch{Lease: lease("r"), Acquire: true}), "acquiring can be repeated")
		}
		require.ErrorIs(t, s.Commit(ctx, run.Batch{Lease: lease("r"), Entries: []run.Entry{{}}}), run.ErrNotFound)
		err := s.Commit(ctx, run.Batch{Lease: lease("r"), Documents: []run.Document{{Space: "budget", Key: "acme", Version: 2}}})
		require.EqualError(t, err, `commit to run "r": document "acme" in "budget": somebody else has changed it meanwhile`)
	})
}

func TestPruneGoesOnBeyondAPage(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		s := open(t, dsn, WithoutSync())
		populate(t, s, 2*prunePage+100)
		n, err := s.Prune(t.Context(), time.Now())
		require.NoError(t, err)
		require.Equal(t, prunePage+50, n)
		left, err := s.Runs(t.Context(), run.Filter{Limit: 1000})
		require.NoError(t, err)
		require.Len(t, left, prunePage+50)
	})
}

// SQLite has no statistics here, so it plans for a small store as for a large one.
func TestQueriesUseTheirIndexes(t *testing.T) {
	s := open(t, newFile(t))
	uses := func(index, query string, args ...any) {
		t.Helper()
		lines, err := collect(t.Context(), s, scanPlan, `EXPLAIN QUERY PLAN `+query, args...)
		require.NoError(t, err)
		plan := fmt.Sprint(lines)
		require.Contains(t, plan, index, query)
		require.NotContains(t, plan, "SCAN agentmesh_", query)
	}
	for name, index := range map[string]string{
		"all": "runs_status", "deep": "runs_status (status=? AND (created,id)<", "period": "runs_status (status=? AND created>",
		"pipeline": "runs_pipeline", "subject": "runs_subject", "due": "documents_due", "due-in": "documents_due",
	} {
		query, args := runsQuery(runFilters[name])
		uses(index, query, args...)
	}
	for name, index := range map[string]string{
		"documents": "(space=? AND key>?)", "open": "documents_open", "of-run": "documents_run", "open-of-run": "documents_run",
	} {
		query, args := documentsQuery(documentFilters[name])
		uses(index, query, args...)
	}
	uses("runs_ended", selectPrunable, 1)
	p := plan{dialect: s.dialect}
	p.do(pruneRun, 1, "r")
	p.deleteParts("r")
	for _, step := range p.steps {
		uses("id=?)", step.statement, step.args...)
	}
}
