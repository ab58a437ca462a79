package sqlstore

import (
	"strings"
	"sync"

	"github.com/pressly/goose/v3"
)

// dialect is what differs between the two databases' SQL.
type dialect struct {
	goose goose.Dialect
	// words fills in what statements leave open in braces. {now} is the
	// database's clock, in microseconds since 1970 like every stored time.
	words *strings.Replacer
	// hasVersions counts the tables that are named versionTable.
	hasVersions string
	// lockRun makes the writes to a run take turns, where not all writes do.
	lockRun string
	// binary says that strings are stored as bytes, because the database's text
	// admits neither NUL nor invalid UTF-8.
	binary bool

	filled sync.Map
}

var sqliteDialect = &dialect{
	goose: goose.DialectSQLite3,
	words: strings.NewReplacer(
		"{now}", "(CAST(round(unixepoch('subsec') * 1000) AS INTEGER) * 1000)",
		"{string}", "TEXT",
		"{bytes}", "BLOB",
		"{serial}", "INTEGER PRIMARY KEY",
		"{clustered}", "WITHOUT ROWID",
	),
	hasVersions: `SELECT count(*) FROM sqlite_schema WHERE name = '` + versionTable + `'`,
}

var postgresDialect = &dialect{
	goose: goose.DialectPostgres,
	words: strings.NewReplacer(
		"{now}", "(extract(epoch FROM statement_timestamp()) * 1000000)::bigint",
		"{string}", "BYTEA",
		"{bytes}", "BYTEA",
		"{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY",
		"{clustered}", "",
	),
	hasVersions: `SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = '` + versionTable + `'`,
	// The table's number keeps apart the stores in one database.
	lockRun: `SELECT pg_advisory_xact_lock('agentmesh_runs'::regclass::oid::int, $1)`,
	binary:  true,
}

// fill returns a constant statement in this dialect.
func (d *dialect) fill(statement string) string {
	filled, ok := d.filled.Load(statement)
	if !ok {
		filled = d.words.Replace(statement)
		d.filled.Store(statement, filled)
	}
	return filled.(string)
}

// bind converts a statement's arguments in place.
func (d *dialect) bind(args []any) []any {
	if d.binary {
		for i, arg := range args {
			if text, ok := arg.(string); ok {
				args[i] = []byte(text)
			}
		}
	}
	return args
}
