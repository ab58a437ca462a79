package sqlstore

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/run"
)

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes, and no ? in names")
	}
	t.Chdir(t.TempDir())
	const path = "new folder/a?b=c#d/100%25 é.db?mode=ro"
	files := []string{path, path + "-wal", path + "-shm"}
	hasMode := func(want os.FileMode, names ...string) {
		for _, name := range names {
			info, err := os.Stat(name)
			require.NoError(t, err)
			require.Equal(t, want, info.Mode().Perm(), name)
		}
	}
	require.NoError(t, open(t, path).Commit(t.Context(), starting("r")))
	hasMode(0o700, "new folder", filepath.Dir(path))
	hasMode(0o600, files...)

	for _, name := range files {
		require.NoError(t, os.Chmod(name, 0o644))
	}
	require.NoError(t, os.Symlink(path, "link.db"))
	_, err := open(t, "link.db").Run(t.Context(), "r")
	require.NoError(t, err)
	hasMode(0o600, files...)
}

// snapshot returns the mode and content of each file beside path, but for the
// log's index, which is shared memory.
func snapshot(t *testing.T, path string) map[string]string {
	names, err := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
	require.NoError(t, err)
	files := map[string]string{}
	for _, name := range names {
		info, err := os.Stat(name)
		require.NoError(t, err)
		files[name] = info.Mode().String()
		if !strings.HasSuffix(name, "-shm") {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			files[name] += string(content)
		}
	}
	return files
}

func copyFiles(t *testing.T, from, to string, suffixes ...string) {
	for _, suffix := range suffixes {
		content, err := os.ReadFile(from + suffix)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(to+suffix, content, 0o644))
	}
}

func TestARefusedFileIsUntouched(t *testing.T) {
	const newer = `INSERT INTO agentmesh_versions (version_id, is_applied) VALUES (2, true)`
	text := func(content string) func(*testing.T, string) {
		return func(t *testing.T, path string) { require.NoError(t, os.WriteFile(path, []byte(content), 0o644)) }
	}
	database := func(mode string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			db, err := sql.Open("sqlite", path)
			require.NoError(t, err)
			_, err = db.Exec(`PRAGMA journal_mode = ` + mode + `; CREATE TABLE customers (name TEXT)`)
			require.NoError(t, err)
			require.NoError(t, db.Close())
		}
	}
	for name, c := range map[string]struct {
		want  error
		write func(t *testing.T, path string)
	}{
		"one byte":            {ErrNotAStore, text("\n")},
		"text":                {ErrNotAStore, text(strings.Repeat("notes\n", 2000))},
		"other database":      {ErrNotAStore, database("delete")},
		"other database, WAL": {ErrNotAStore, database("wal")},
		"newer": {ErrNewerFormat, func(t *testing.T, path string) {
			s := open(t, path)
			execute(t, s, newer)
			require.NoError(t, s.Close())
		}},
		"newer, after a crash": {ErrNewerFormat, func(t *testing.T, path string) {
			live := newFile(t)
			execute(t, open(t, live), newer)
			copyFiles(t, live, path, "", "-wal", "-shm")
		}},
		"other database, after a crash": {ErrNotAStore, func(t *testing.T, path string) {
			live := newFile(t)
			database("delete")(t, live)
			db := connect(live, "_pragma=cache_size(1)", 1)
			defer db.Close()
			_, err := db.Exec(`BEGIN; INSERT INTO customers VALUES (zeroblob(100000))`)
			require.NoError(t, err)
			copyFiles(t, live, path, "", "-journal")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			path := newFile(t)
			c.write(t, path)
			before := snapshot(t, path)
			_, err := Open(t.Context(), path)
			require.ErrorIs(t, err, c.want)
			require.ErrorContains(t, err, path)
			require.Equal(t, before, snapshot(t, path))
		})
	}
	_, err := Open(t.Context(), t.TempDir())
	require.ErrorIs(t, err, ErrNotAStore)
}

func TestSQLiteSyncsByDefault(t *testing.T) {
	for want, options := range map[int][]Option{2: nil, 1: {WithoutSync()}} {
		var synchronous int
		w := open(t, newFile(t), options...).writer.(*groupWriter)
		require.NoError(t, w.conn.QueryRowContext(t.Context(), `PRAGMA synchronous`).Scan(&synchronous))
		require.Equal(t, want, synchronous)
	}
}

// holdLock does what another process does in the middle of a commit.
func holdLock(t *testing.T, path string) (release func()) {
	db := connect(path, "_txlock=immediate", 1)
	tx, err := db.Begin()
	require.NoError(t, err)
	return func() {
		require.NoError(t, tx.Rollback())
		require.NoError(t, db.Close())
	}
}

// submit returns once the writer has received a write.
func submit(s *Store, steps ...step) chan error {
	r := request{steps, make(chan error, 1)}
	s.writer.(*groupWriter).requests <- r
	return r.outcome
}

func TestACommitThatIsGivenUpTellsTheTruth(t *testing.T) {
	path := newFile(t)
	s := open(t, path)
	release := holdLock(t, path)
	// The writer takes the first and waits for the lock. The second gets no further than its door.
	outcomes := map[string]error{}
	for _, id := range []string{"first", "second"} {
		ctx, cancel := context.WithTimeout(t.Context(), grace/5)
		b := starting(id)
		b.Entries = []run.Entry{{Data: []byte("kept")}}
		outcomes[id] = s.Commit(ctx, b)
		cancel()
		clear(b.Entries[0].Data)
		require.ErrorIs(t, outcomes[id], context.DeadlineExceeded)
	}
	release()
	require.NoError(t, s.Commit(t.Context(), starting("third")))

	require.ErrorIs(t, outcomes["first"], ErrOutcomeUnknown)
	journal, err := s.Entries(t.Context(), "first", 0)
	require.NoError(t, err)
	require.Equal(t, []run.Entry{{Data: []byte("kept"), Position: 1}}, journal)
	require.NotErrorIs(t, outcomes["second"], ErrOutcomeUnknown)
	_, err = s.Run(t.Context(), "second")
	require.ErrorIs(t, err, run.ErrNotFound)
}

func TestCloseDoesNotWaitForAnotherProcess(t *testing.T) {
	path := newFile(t)
	s := open(t, path)
	defer holdLock(t, path)()
	outcome := submit(s)
	require.NoError(t, s.Close())
	require.ErrorIs(t, <-outcome, errClosed)
}

func TestAFullDiskFailsOnlyWhatIsNotWritten(t *testing.T) {
	s := open(t, newFile(t))
	execute(t, s, `PRAGMA max_page_count = 60`)
	errs := make([]chan error, 40)
	for i := range errs {
		errs[i] = make(chan error, 1)
		b := starting(string(rune('A' + i)))
		b.Entries = []run.Entry{{Data: make([]byte, i%2<<20)}}
		go func() { errs[i] <- s.Commit(t.Context(), b) }()
	}
	for i := range errs {
		err := <-errs[i]
		_, missing := s.Run(t.Context(), string(rune('A'+i)))
		require.Equal(t, err == nil, missing == nil)
		if i%2 == 1 {
			require.ErrorContains(t, err, "full")
		}
	}
	require.NoError(t, s.Commit(t.Context(), starting("small")))
}
