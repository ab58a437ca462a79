package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// busyTimeout is how long SQLite waits for another process to finish writing.
const busyTimeout = 30 * time.Second

func openSQLite(ctx context.Context, path string, set settings) (*Store, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path, err := createFile(path)
	if err != nil {
		return nil, err
	}
	if err := retry(ctx, func() error { return inspect(ctx, path) }); err != nil {
		return nil, err
	}
	if err := makePrivate(path); err != nil {
		return nil, err
	}
	// On macOS, only fullfsync reaches the disk. Savepoints are kept in the temp_store.
	durability := "&_pragma=synchronous(full)&_pragma=fullfsync(on)"
	if set.unsynced {
		durability = "&_pragma=synchronous(normal)"
	}
	writing := connect(path, "mode=rw&_txlock=immediate&_pragma=temp_store(memory)&_pragma=journal_size_limit(67108864)"+durability, 1)
	w, err := startWriter(ctx, writing)
	if err != nil {
		return nil, errors.Join(err, writing.Close())
	}
	return &Store{connect(path, "mode=rw&_pragma=query_only(on)", set.connections), sqliteDialect, w}, nil
}

func connect(path, query string, connections int) *sql.DB {
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: fmt.Sprintf("_pragma=busy_timeout(%d)&%s", busyTimeout.Milliseconds(), query),
	}
	db, _ := sql.Open("sqlite", uri.String()) // fails only for an unknown driver
	return limitPool(db, connections)
}

// creating keeps a new file from SQLite until it is closed here. Closing a file
// drops every lock that the process has on it.
var creating sync.Mutex

// createFile makes the file if it is missing, since SQLite would make it
// readable by all. It returns the real path, beside which SQLite puts its log.
func createFile(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	creating.Lock()
	defer creating.Unlock()
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		var file *os.File
		if file, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
			err = file.Close()
		}
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// makePrivate covers a file that was copied or made by hand. SQLite gives the
// files that it adds the mode of the main one.
func makePrivate(path string) error {
	for _, name := range []string{path, path + "-wal", path + "-shm"} {
		info, err := os.Stat(name)
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			err = os.Chmod(name, 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("make it private: %w", err)
		}
	}
	return nil
}

// inspect refuses a file that is neither empty nor a store that we can read,
// and changes nothing.
func inspect(ctx context.Context, path string) error {
	const (
		smallestDatabase = 512 // SQLite would take a file of one byte for an empty one
		pageSize         = 4096
	)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%w: name a file, such as runs.db", ErrNotAStore)
	case info.Size() > 0 && info.Size() < smallestDatabase:
		return ErrNotAStore
	}
	// A connection that may write applies a log that it finds to the file, and
	// one that may not leaves behind a log that it has made. A store has a
	// rollback journal only while its first page is written.
	mode := "mode=rw&_pragma=query_only(on)"
	if exists(path+"-wal") || info.Size() > pageSize && exists(path+"-journal") {
		mode = "mode=ro"
	}
	db := connect(path, mode, 1)
	defer db.Close()

	var foreign bool
	err = db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM sqlite_schema) AND (`+sqliteDialect.hasVersions+`) = 0`).Scan(&foreign)
	if code := sqliteCode(err); foreign || code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_READONLY_ROLLBACK {
		return ErrNotAStore
	}
	if err == nil {
		_, err = sqliteDialect.format(ctx, db)
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sqliteCode(err error) int {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		return cause.Code()
	}
	return 0
}
