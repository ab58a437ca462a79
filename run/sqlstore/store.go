package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentmesh/agentmesh/run"
)

// What a [Store] reports beside the errors of package run. Match them with errors.Is.
var (
	// ErrNewerFormat refuses a store that a later version has written.
	ErrNewerFormat = errors.New("it was written by a newer version of agentmesh")
	// ErrNotAStore refuses a file that holds something else.
	ErrNotAStore = errors.New("it is not an agentmesh store")
	// ErrOutcomeUnknown reports a write that the database was given and did not
	// answer. All of it or none of it is stored. After any other error, none is.
	ErrOutcomeUnknown = errors.New("the outcome of the write is unknown")
)

// Store is a [run.Store] in an SQL database. It is safe for concurrent use.
type Store struct {
	db      *sql.DB // for reading
	dialect *dialect
	writer  writer
}

var _ run.Store = (*Store)(nil)

// Option changes how [Open] opens a store.
type Option func(*settings)

type settings struct {
	unsynced    bool
	connections int
}

// WithoutSync lets a commit return before it is on disk. It still survives the
// death of the process. If the machine or the PostgreSQL server crashes, the last
// commits may be lost, and a resumed run then repeats their effects.
func WithoutSync() Option { return func(s *settings) { s.unsynced = true } }

// WithMaxConnections limits the connections to PostgreSQL, or those that read
// an SQLite file. The default is 16.
func WithMaxConnections(n int) Option { return func(s *settings) { s.connections = n } }

var (
	postgresURL = regexp.MustCompile(`^postgres(ql)?://`)
	// Taken for a path, these would quietly make a file with an odd name, and
	// perhaps with a password in it.
	otherDSN = regexp.MustCompile(`(?i)^$|://|^(:memory:|file:|sqlite3?:|postgres(ql)?:)|(^|\s)(host|dbname|password)\s*=`)
)

// Open opens the store that dsn names, and creates it if there is none. A
// postgres:// or postgresql:// URL means PostgreSQL, and anything else is the
// path of an SQLite file. Several processes may open one store, also at once.
//
// A store that is refused, with [ErrNewerFormat] or [ErrNotAStore], is left as
// it was. ctx bounds only the opening.
func Open(ctx context.Context, dsn string, options ...Option) (*Store, error) {
	set := settings{connections: 16}
	for _, option := range options {
		option(&set)
	}
	var (
		store *Store
		err   error
	)
	switch {
	case set.connections < 1:
		return nil, fmt.Errorf("sqlstore: WithMaxConnections(%d): at least one is needed", set.connections)
	case postgresURL.MatchString(dsn):
		if store, err = openPostgres(ctx, dsn, set); err != nil {
			return nil, fmt.Errorf("sqlstore: open PostgreSQL: %w", err)
		}
	case otherDSN.MatchString(strings.TrimSpace(dsn)):
		return nil, errors.New("sqlstore: name the store by a plain file path, such as runs.db, or by a postgres:// URL")
	default:
		if store, err = openSQLite(ctx, dsn, set); err != nil {
			return nil, fmt.Errorf("sqlstore: open %s: %w", dsn, err)
		}
	}
	return store, nil
}

// Close closes the store, after which every call fails. Leases are left to run
// out. Closing twice does no harm.
func (s *Store) Close() error {
	// Readers go first, so that SQLite's writer is the last to leave and folds
	// the log into the file.
	return errors.Join(s.db.Close(), s.writer.close())
}

func limitPool(db *sql.DB, connections int) *sql.DB {
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}
