package sqlstore

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/run"
)

func TestMain(m *testing.M) {
	if job := os.Getenv("SQLSTORE_TEST_JOB"); job != "" {
		os.Exit(child(job, os.Getenv("SQLSTORE_TEST_DSN")))
	}
	goleak.VerifyTestMain(m)
}

var databases = []struct {
	name   string
	newDSN func(testing.TB) string
}{{"SQLite", newFile}, {"PostgreSQL", testenv.Postgres}}

func newFile(tb testing.TB) string { return filepath.Join(tb.TempDir(), "runs.db") }

func onBoth(t *testing.T, test func(t *testing.T, dsn string)) {
	for _, db := range databases {
		t.Run(db.name, func(t *testing.T) { test(t, db.newDSN(t)) })
	}
}

func open(tb testing.TB, dsn string, options ...Option) *Store {
	tb.Helper()
	store, err := Open(tb.Context(), dsn, options...)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, store.Close()) })
	return store
}

func lease(id string) run.Lease { return run.Lease{RunID: id, Token: "token", TTL: time.Hour} }

func starting(id string) run.Batch {
	return run.Batch{Lease: lease(id), Acquire: true, Create: &run.Info{ID: id, Pipeline: "p", Status: run.Running}}
}

// execute writes past the store's interface.
func execute(tb testing.TB, s *Store, statement string) {
	tb.Helper()
	require.NoError(tb, s.writer.write(tb.Context(), []step{{statement: s.dialect.words.Replace(statement)}}))
}

func scanPlan(rows *sql.Rows) (line string, err error) {
	err = rows.Scan(new(int), new(int), new(int), &line)
	return line, err
}
