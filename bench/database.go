package main

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentmesh/agentmesh/run/sqlstore"
)

// postgresVariable names a server on which schemas may be created, as it does for
// the tests of agentmesh.
const postgresVariable = "AGENTMESH_TEST_POSTGRES"

func openStore(f *fixture, dsn string, options ...sqlstore.Option) (*sqlstore.Store, error) {
	store, err := sqlstore.Open(f.ctx, dsn, options...)
	if err == nil {
		f.onClose(store.Close)
	}
	return store, err
}

// unsyncedStore is for work with many commits in a row. Waiting for the disk at each
// would hide how the rest grows.
func unsyncedStore(f *fixture) (*sqlstore.Store, error) {
	path, err := databasePath(f)
	if err != nil {
		return nil, err
	}
	return openStore(f, path, sqlstore.WithoutSync())
}

func databasePath(f *fixture) (string, error) {
	dir, err := scratchFolder(f)
	return filepath.Join(dir, "runs.db"), err
}

func scratchFolder(f *fixture) (string, error) {
	dir, err := os.MkdirTemp("", "agentmesh-bench-")
	if err == nil {
		f.onClose(func() error { return os.RemoveAll(dir) })
	}
	return dir, err
}

// postgresSchema returns the URL of a new schema, which is dropped when f is closed.
func postgresSchema(f *fixture) (string, error) {
	server := os.Getenv(postgresVariable)
	address, err := url.Parse(server)
	if err != nil {
		return "", errors.New(postgresVariable + " is not a URL") // err would quote the password
	}
	db, err := sql.Open("pgx", server) // sqlstore registers the driver
	if err != nil {
		return "", err
	}
	f.onClose(db.Close)
	schema := "bench_" + strings.ToLower(rand.Text())
	if _, err := db.ExecContext(f.ctx, "CREATE SCHEMA "+schema); err != nil {
		return "", err
	}
	f.onClose(func() error {
		_, err := db.Exec("DROP SCHEMA " + schema + " CASCADE")
		return err
	})
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // PostgreSQL's URLs have no + for a space
	return address.String(), nil
}
